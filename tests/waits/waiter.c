// Waits in known ways. Usage: waiter MODE.
#define _GNU_SOURCE
#include <fcntl.h>
#include <linux/futex.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define FRAME __attribute__((noinline, noclone))
#define LONGEST_STEP 1000000 // nanoseconds

static pthread_mutex_t ledger_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t audit_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t queue_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t queue_filled = PTHREAD_COND_INITIALIZER;
static pthread_barrier_t both_hold_one;
static _Alignas(8) int small_locks[4];
static volatile unsigned long sink;
static int requests[2], replies[2];

static long long now(clockid_t clock)
{
	struct timespec time;
	clock_gettime(clock, &time);
	return time.tv_sec * 1000000000LL + time.tv_nsec;
}

/** A leap of the clock does not count: a host has held the machine up, and so its sampling too. */
FRAME static void compute(long long nanoseconds)
{
	for (long long last = now(CLOCK_THREAD_CPUTIME_ID); nanoseconds > 0;) {
		for (int i = 0; i < 20000; i++)
			sink++;
		long long step = now(CLOCK_THREAD_CPUTIME_ID) - last;
		last += step;
		nanoseconds -= step < LONGEST_STEP ? step : LONGEST_STEP;
	}
}

/** The nanoseconds for which this thread has waited for a CPU. */
static long long queued(void)
{
	char text[80] = "";
	int fd = open("/proc/thread-self/schedstat", O_RDONLY);
	if (read(fd, text, sizeof(text) - 1) <= 0 || close(fd))
		exit(1);
	return strtoll(strchr(text, ' '), NULL, 10);
}

static pthread_t start(void *(*run)(void *), void *argument, const char *name)
{
	pthread_t thread;
	pthread_create(&thread, NULL, run, argument);
	pthread_setname_np(thread, name);
	return thread;
}

FRAME static void take(pthread_mutex_t *one, pthread_mutex_t *other)
{
	pthread_mutex_lock(one);
	pthread_barrier_wait(&both_hold_one);
	pthread_mutex_lock(other);
	sink++;
}

/** Its frame has no fixed size. */
FRAME static void take_with_buffer(size_t size)
{
	volatile char buffer[size];
	buffer[0] = 0;
	take(&audit_lock, &ledger_lock);
	sink += buffer[0];
}

FRAME static void *audit(void *unused)
{
	take_with_buffer(100 + sink);
	sink++;
	return NULL;
}

FRAME static void transfer(void)
{
	take(&ledger_lock, &audit_lock);
	sink++;
}

FRAME static void *await_job(void *unused)
{
	pthread_mutex_lock(&queue_lock);
	for (;;)
		pthread_cond_wait(&queue_filled, &queue_lock);
}

FRAME static void *serve(void *lock)
{
	for (;; usleep(300)) {
		pthread_mutex_lock(lock);
		pthread_mutex_unlock(lock);
	}
}

FRAME static void flush_to_disk(pthread_mutex_t *lock)
{
	pthread_mutex_lock(lock);
	usleep(40000);
	pthread_mutex_unlock(lock);
	sink++;
}

static void convoy(pthread_mutex_t *lock)
{
	for (int i = 0; i < 3; i++)
		start(await_job, NULL, "pool");
	for (int i = 0; i < 4; i++)
		start(serve, lock, "server");
	for (int i = 0; i < 10; i++, usleep(5000))
		flush_to_disk(lock);
}

FRAME static void *await_turns(void *condition)
{
	for (pthread_mutex_lock(&queue_lock);;)
		pthread_cond_wait(condition, &queue_lock);
}

static void give_turns(pthread_cond_t *condition)
{
	start(await_turns, condition, "taker");
	for (int i = 0; i < 10; i++) {
		usleep(10000);
		pthread_cond_signal(condition);
	}
}

FRAME static void *await_word(void *word)
{
	sink += syscall(SYS_futex, word, FUTEX_WAIT, 0, NULL);
	return NULL;
}

/** As Rust lays out a struct of two mutexes. The first is held for @microseconds. */
FRAME static void hold_words(useconds_t microseconds)
{
	start(await_word, &small_locks[0], "first");
	start(await_word, &small_locks[2], "second");
	usleep(microseconds);
	sink += syscall(SYS_futex, &small_locks[0], FUTEX_WAKE, 1);
	usleep(50000);
}

FRAME static void *answer(void *unused)
{
	for (char byte; read(requests[0], &byte, 1) == 1 && write(replies[1], &byte, 1) == 1;)
		sink++;
	return NULL;
}

FRAME static void ask(void)
{
	char byte = 0;
	sink += write(requests[1], &byte, 1) + read(replies[0], &byte, 1);
}

FRAME static void nap(void)
{
	usleep(30000);
	sink++;
}

/** Very many short waits, and five long ones among them. */
static void chatter(void)
{
	if (pipe(requests) || pipe(replies))
		exit(1);
	start(answer, NULL, "answerer");
	for (int i = 1; i <= 30000; i++) {
		ask();
		if (i % 6000 == 0)
			nap();
	}
}

FRAME static long long nap_at_home(void)
{
	long long began = now(CLOCK_MONOTONIC);
	nap();
	return now(CLOCK_MONOTONIC) - began;
}

/** Prints its life by the kernel's own accounts, which leave out what a host has taken. */
FRAME static void live(long long work)
{
	long long before = queued();
	compute(work);
	long long waited = queued() - before;
	printf("%lld\n", work + waited + nap_at_home());
	exit(0);
}

FRAME static void work_abroad(pthread_t sleeper)
{
	compute(100000000);
	nap();
	small_locks[0] = 1;
	sink += syscall(SYS_futex, &small_locks[0], FUTEX_WAKE, 1);
	pthread_join(sleeper, NULL);
	sink++;
}

/** Moves to another @cpu, from which it wakes a thread. Prints how long it slept before. */
FRAME static void travel(int cpu)
{
	pthread_t sleeper = start(await_word, &small_locks[0], "sleeper");
	compute(50000000);
	printf("%lld\n", nap_at_home());
	cpu_set_t set = { 0 };
	CPU_SET(cpu, &set);
	sched_setaffinity(0, sizeof(set), &set);
	work_abroad(sleeper);
	exit(0);
}

static void *outspin_main(void *unused)
{
	for (;;)
		compute(150000000);
	return NULL;
}

static void *outlive_main(void *unused)
{
	usleep(200000);
	exit(0);
}

int main(int argc, char **argv)
{
	long long began = now(CLOCK_MONOTONIC);
	const char *mode = argc > 1 ? argv[1] : "";
	if (!strcmp(mode, "deadlock")) {
		pthread_barrier_init(&both_hold_one, NULL, 2);
		start(audit, NULL, "auditor");
		transfer();
	} else if (!strcmp(mode, "convoy")) {
		convoy(&ledger_lock);
	} else if (!strcmp(mode, "heap-convoy")) {
		convoy(calloc(1, sizeof(pthread_mutex_t)));
	} else if (!strcmp(mode, "heap-condition")) {
		give_turns(calloc(1, sizeof(pthread_cond_t)));
	} else if (!strcmp(mode, "words")) {
		hold_words(argc > 2 ? 1000 * atoi(argv[2]) : 100000);
	} else if (!strcmp(mode, "chatter")) {
		chatter();
	} else if (!strcmp(mode, "compute")) {
		live(150000000);
	} else if (!strcmp(mode, "travel")) {
		travel(atoi(argv[2]));
	} else if (!strcmp(mode, "outspin")) {
		start(outspin_main, NULL, "last");
		pthread_exit(NULL);
	} else if (!strcmp(mode, "outlive")) {
		start(outlive_main, NULL, "last");
		pthread_exit(NULL);
	} else if (!strcmp(mode, "spin")) {
		compute(20000000000);
	}
	printf("%lld\n", now(CLOCK_MONOTONIC) - began);
}
