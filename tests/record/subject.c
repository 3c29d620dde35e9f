// A program for the recorder's tests, which does the things that production programs do to their
// files and processes. Its arguments are steps, taken in order: see take_step(). It spends its time
// in the function HOT. Built with -shared, it is a plugin whose work() does.
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#ifndef HOT
#define HOT hot
#endif
#define FRAME __attribute__((noinline, used))

static volatile unsigned long sink;
static void *plugin;
static int has_threads;

static long thread_milliseconds(void)
{
	struct timespec now;
	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

FRAME static void HOT(long milliseconds)
{
	for (long end = thread_milliseconds() + milliseconds; thread_milliseconds() < end;)
		for (unsigned long i = 0; i < 100000; i++)
			sink += i * i;
}

void work(long milliseconds);
FRAME void work(long milliseconds)
{
	HOT(milliseconds);
	sink++;
}

/** In a plugin, this makes it a caller that has no samples of its own. */
void relay(void (*callee)(long), long milliseconds);
FRAME void relay(void (*callee)(long), long milliseconds)
{
	callee(milliseconds);
	sink++;
}

FRAME static void descend(long kilobytes) // NOLINT(misc-no-recursion)
{
	volatile char padding[1000];
	padding[0] = 1;
	if (kilobytes)
		descend(kilobytes - 1);
	else
		HOT(100);
	sink += padding[0];
}

FRAME static void *in_thread(void *text)
{
	HOT(strtol(text, NULL, 10));
	sink++;
	return NULL;
}

FRAME static void in_child(long milliseconds)
{
	HOT(milliseconds);
	_exit(0);
}

static void fork_workers(long count, long milliseconds)
{
	for (long i = 0; i < count; i++) {
		if (fork() == 0)
			in_child(milliseconds);
		wait(NULL);
	}
}

static void need(int holds, const char *step)
{
	if (holds)
		return;
	perror(step);
	exit(99);
}

/** Runs a copy of a loop in anonymous memory at a known address, as a JIT would. */
static void run_anonymous(long milliseconds)
{
#ifdef __aarch64__
	static const unsigned loop[] = { 0xf1000400, 0x54ffffe1, 0xd65f03c0 }; // subs, b.ne, ret
#else
	static const unsigned char loop[] = { 0x48, 0xff, 0xcf, 0x75, 0xfb, 0xc3 }; // dec, jnz, ret
#endif
	char *code = mmap((void *)0x10000000, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
	need(code != MAP_FAILED, "mmap");
	memcpy(code, loop, sizeof(loop));
	__builtin___clear_cache(code, code + sizeof(loop));
	for (long end = thread_milliseconds() + milliseconds; thread_milliseconds() < end;)
		((void (*)(long))code)(1000000);
}

/** Page faults are a cheap source of many samples. */
static void fault(long count)
{
	char *page = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	need(page != MAP_FAILED, "mmap");
	for (long i = 0; i < count; i++) {
		*(volatile char *)page = 1;
		madvise(page, 4096, MADV_DONTNEED);
	}
}

static void *find(const char *name)
{
	void *symbol = dlsym(plugin, name);
	need(symbol != NULL, name);
	return symbol;
}

/** Returns 0 for a step that it does not know. */
static int take_file_step(const char *step, const char *text)
{
	if (!strcmp(step, "load"))
		need((plugin = dlopen(text, RTLD_NOW)) != NULL, step);
	else if (!strcmp(step, "unlink"))
		need(!unlink(text), step);
	else if (!strcmp(step, "chroot"))
		need(!chroot(text), step);
	else if (!strcmp(step, "touch"))
		need(!close(creat(text, 0644)), step);
	else if (!strcmp(step, "await"))
		while (access(text, F_OK))
			usleep(5000);
	else
		return 0;
	return 1;
}

static void take_step(const char *step, char *text)
{
	long number = strtol(text, NULL, 10);
	pthread_t thread;
	if (!strcmp(step, "spin"))
		HOT(number);
	else if (!strcmp(step, "descend"))
		descend(number);
	else if (!strcmp(step, "anonymous"))
		run_anonymous(number);
	else if (!strcmp(step, "faults"))
		fault(number);
	else if (!strcmp(step, "plugin"))
		((void (*)(long))find("work"))(number);
	else if (!strcmp(step, "relay"))
		((void (*)(void (*)(long), long))find("relay"))(HOT, number);
	else if (!strcmp(step, "thread"))
		need(has_threads = !pthread_create(&thread, NULL, in_thread, text), step);
	else if (!strcmp(step, "child"))
		fork_workers(1, number);
	else if (!strcmp(step, "workers"))
		fork_workers(number, 3);
	else
		need(take_file_step(step, text), step);
}

int main(int argc, char **argv)
{
	for (int i = 1; i + 1 < argc; i += 2)
		take_step(argv[i], argv[i + 1]);
	if (has_threads)
		pthread_exit(NULL); // they go on without the main one
	return 0;
}
