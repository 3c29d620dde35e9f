// Reads the clock in a loop, on a shallow stack, and prints how many microseconds a typical
// interruption took. Under a profiler nearly all of those are samples. Unlike a slowdown, this
// does not drown in the machine's changes of speed.
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define NR_STALLS 3000
#define LEAST_STALL 1000 // nanoseconds
#define DEPTH 10
#define FRAME_SIZE 200

static long stalls[NR_STALLS];

static long now(void)
{
	struct timespec time;
	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1000000000 + time.tv_nsec;
}

static void collect(void)
{
	long before = now();
	for (int count = 0; count < NR_STALLS;) {
		long after = now();
		if (after - before > LEAST_STALL)
			stalls[count++] = after - before;
		before = after;
	}
}

__attribute__((noinline)) static int descend(int levels)
{
	volatile char pad[FRAME_SIZE];
	pad[0] = 1;
	if (levels)
		descend(levels - 1);
	else
		collect();
	return pad[0];
}

static int compare(const void *a, const void *b)
{
	return (*(const long *)a > *(const long *)b) - (*(const long *)a < *(const long *)b);
}

int main(void)
{
	descend(DEPTH);
	qsort(stalls, NR_STALLS, sizeof(*stalls), compare);
	size_t middle = NR_STALLS / 2;
	printf("%.3f\n", (double)stalls[middle] / 1000);
	return 0;
}
