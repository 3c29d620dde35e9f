// Usage: paced IDLE_THREADS SECONDS
//
// Divides its time between two functions by the clock, and prints by how many per cent
// interruptions have made it take longer. A fixed amount of work would tell neither: the speed of a
// small loop changes by half from one run to the next, and not for all loops alike.
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#define FRAME __attribute__((noinline))
#define SECOND 1000000000L
#define LEAST_STALL 2000 // nanoseconds; more than a system call takes

static long last_reading, running, stalled;

static long read_clock(clockid_t clock)
{
	struct timespec time;
	clock_gettime(clock, &time);
	return time.tv_sec * SECOND + time.tv_nsec;
}

static void spin(long nanoseconds)
{
	for (long end = running + nanoseconds; running < end;) {
		long step = read_clock(CLOCK_MONOTONIC) - last_reading;
		last_reading += step;
		*(step > LEAST_STALL ? &stalled : &running) += step;
	}
}

FRAME static void first(void)
{
	spin(100000);
}

FRAME static void second(void)
{
	spin(300000);
}

/** The scheduler likes to switch at this call. */
FRAME static void enter_kernel(void)
{
	read_clock(CLOCK_THREAD_CPUTIME_ID);
}

static void *rest(void *unused)
{
	pause();
	return NULL;
}

int main(int argc, char **argv)
{
	if (argc != 3)
		return EXIT_FAILURE;
	pthread_t thread;
	for (long i = strtol(argv[1], NULL, 10); i > 0; i--)
		if (pthread_create(&thread, NULL, rest, NULL))
			return EXIT_FAILURE;
	usleep(200000); // for the recorder's start, which is not the cost of sampling
	last_reading = read_clock(CLOCK_MONOTONIC);
	for (long end = strtol(argv[2], NULL, 10) * SECOND; running < end;) {
		first();
		second();
		enter_kernel();
	}
	printf("%f\n", 100 * (double)stalled / (double)running);
	return EXIT_SUCCESS;
}
