// Usage: subject ROUNDS [leak|race]
// A program for other profilers to watch: it computes, allocates and, on request, misbehaves.
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

static volatile unsigned sink;
static void *volatile kept;

static void mix(unsigned steps)
{
	for (unsigned i = 0; i < steps; i++)
		sink = sink * 31 + i;
}

static void heavy(void)
{
	mix(3000);
	for (unsigned i = 0; i < 2000; i++)
		sink += i;
}

static unsigned descend(unsigned depth) // NOLINT(misc-no-recursion)
{
	return depth ? descend(depth - 1) + 1 : 0;
}

static void *allocate(size_t size)
{
	return calloc(1, size);
}

static void grow(void)
{
	void *large = allocate(100000), *small = allocate(20000);
	free(large);
	free(small);
}

static void leak(void)
{
	kept = allocate(16);
	*(void **)kept = allocate(1000);
	kept = allocate(8);
	for (int i = 0; i < 5; i++)
		sink = ((volatile unsigned char *)kept)[8];
}

static void *race(void *unused)
{
	sink++;
	return unused;
}

int main(int argc, char **argv)
{
	for (long left = strtol(argv[1], NULL, 10); left > 0; left--) {
		heavy();
		mix(1000);
	}
	sink = descend(4);
	grow();
	if (argc > 2 && strcmp(argv[2], "leak") == 0)
		leak();
	if (argc > 2 && strcmp(argv[2], "race") == 0) {
		pthread_t threads[2];
		for (int i = 0; i < 2; i++)
			pthread_create(&threads[i], NULL, race, NULL);
		for (int i = 0; i < 2; i++)
			pthread_join(threads[i], NULL);
	}
	return 0;
}
