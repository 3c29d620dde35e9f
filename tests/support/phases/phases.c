// Usage: phases PARSE RENDER STORE
// Spends so many milliseconds of CPU time in parse(), then in render(), then in store() on a thread
// called "writer". parse() and store() have the loop of mix.h inlined; render() has its own.
#include <pthread.h>
#include <stdlib.h>
#include <time.h>

#include "mix.h"

#define ROUNDS 100000

static volatile unsigned state;

__attribute__((noinline)) static void parse(void)
{
	mix(&state, ROUNDS); // parse's call
}

__attribute__((noinline)) static void render(void)
{
	for (int i = 0; i < ROUNDS; i++)
		state = state * 31 + i;
}

__attribute__((noinline)) static void store(void)
{
	mix(&state, ROUNDS + 1);
}

static long microseconds_used(void)
{
	struct timespec used;
	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
	return used.tv_sec * 1000000 + used.tv_nsec / 1000;
}

__attribute__((noinline)) static void repeat(void (*work)(void), const char *milliseconds)
{
	long end = microseconds_used() + 1000 * atol(milliseconds);
	while (microseconds_used() < end)
		work(); // the indirect call
}

static void *writer(void *milliseconds)
{
	pthread_setname_np(pthread_self(), "writer");
	repeat(store, milliseconds);
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_t thread;
	if (argc != 4)
		return 2;
	repeat(parse, argv[1]);
	repeat(render, argv[2]);
	return pthread_create(&thread, NULL, writer, argv[3]) || pthread_join(thread, NULL);
}
