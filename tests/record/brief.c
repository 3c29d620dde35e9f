// Usage: brief processes|threads COUNT
// Runs so many tasks in turn, each for less than a sampling period, and prints the milliseconds of
// CPU time that all took.
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define LIFE_NS 300000

static volatile unsigned long sink;

__attribute__((noinline)) static void *live_briefly(void *unused)
{
	struct timespec used = { 0 };
	while (!used.tv_sec && used.tv_nsec < LIFE_NS) {
		for (unsigned long i = 0; i < 20000; i++)
			sink += i;
		clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
	}
	return NULL;
}

static long microseconds(int who)
{
	struct rusage usage;
	getrusage(who, &usage);
	return (usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * 1000000 + usage.ru_utime.tv_usec +
	       usage.ru_stime.tv_usec;
}

int main(int argc, char **argv)
{
	if (argc != 3)
		return 2;
	long before = microseconds(RUSAGE_SELF) + microseconds(RUSAGE_CHILDREN);
	for (long left = strtol(argv[2], NULL, 10); left > 0; left--) {
		pthread_t thread;
		if (strcmp(argv[1], "threads") == 0) {
			if (pthread_create(&thread, NULL, live_briefly, NULL))
				return 1;
			pthread_join(thread, NULL);
		} else if (fork() == 0) {
			live_briefly(NULL);
			_exit(0);
		} else {
			wait(NULL);
		}
	}
	printf("%ld\n",
	       (microseconds(RUSAGE_SELF) + microseconds(RUSAGE_CHILDREN) - before) / 1000);
	return 0;
}
