// Spends its time on a stack that does not begin at _start. The argument picks the kind.
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <ucontext.h>

#define FRAME __attribute__((noipa))

void sample_self(void) __attribute__((weak));

// Boost.Context's own interface to its assembly.
void *make_fcontext(void *top, size_t size, void (*entry)(void)) __attribute__((weak));
void jump_fcontext(void *context, void *data) __attribute__((weak));

static volatile long sink;
static char stack[1 << 16] __attribute__((aligned(16)));

FRAME static void spin(void)
{
	for (int i = 0; i < 1000000; i++)
		sink++;
}

FRAME static void work(void)
{
	while (clock() < CLOCKS_PER_SEC / 7)
		spin();
	_Exit(0);
}

FRAME static void on_signal(int number)
{
	work();
}

FRAME static void *in_thread(void *unused)
{
	raise(SIGUSR1);
	return NULL;
}

int main(int argc, char **argv)
{
	if (sample_self)
		sample_self();
	pthread_t thread;
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = on_signal }, NULL);
	if (!strcmp(argv[1], "thread") && !pthread_create(&thread, NULL, in_thread, NULL))
		pthread_join(thread, NULL);
	if (!strcmp(argv[1], "boost"))
		jump_fcontext(make_fcontext(stack + sizeof(stack), sizeof(stack), work), NULL);
#ifdef __GLIBC__
	// On the thread's own stack, which is what sample_self() copies.
	char near[1 << 15];
	ucontext_t fiber;
	getcontext(&fiber);
	fiber.uc_stack = (stack_t){ .ss_sp = near, .ss_size = sizeof(near) };
	makecontext(&fiber, work, 0);
	setcontext(&fiber);
#endif
	return 1;
}
