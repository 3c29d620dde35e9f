// Spends its time on stacks whose ends are hard to find, or far away. The argument picks the kind.
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>
#ifdef __GLIBC__
#include <ucontext.h>
#endif

#define FRAME __attribute__((noinline, used))
#define FRAME_SIZE 4000
#define NR_FIBERS 8
#define FIBER_SIZE (256 << 10)

static volatile long sink;
static int depth;
static long milliseconds = 200;

static long used_milliseconds(void)
{
	struct timespec now;
	clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
	return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static int is_busy(void)
{
	return used_milliseconds() < milliseconds;
}

/** Takes about a hundred times as long as the way down, on which each frame misses the caches. */
FRAME static void spin(void)
{
	for (int i = 0; i < 1000000 + 40000 * depth; i++)
		sink++;
}

FRAME static void doze(void)
{
	for (int i = 0; i < 20; i++)
		usleep(5000);
	milliseconds = 0;
}

FRAME static void interrupt(void)
{
	(void)raise(SIGUSR1);
	sink++;
}

static void (*at_bottom)(void) = spin;

FRAME static void descend(int levels)
{
	volatile char pad[FRAME_SIZE];
	pad[0] = 1;
	if (levels > 1)
		descend(levels - 1);
	else
		at_bottom();
	sink += pad[0];
}

FRAME static void *work(void *unused)
{
	while (is_busy())
		descend(depth);
	return NULL;
}

FRAME static void on_signal(int number)
{
	spin();
	sink++;
}

/** The pages of the array are never touched, so the kernel has none for them. */
FRAME static void above_hole(void)
{
	char unused[200 << 10];
	__asm__ volatile("" : : "r"(unused) : "memory");
	work(NULL);
	sink++;
}

#ifdef __GLIBC__
static ucontext_t scheduler, fibers[NR_FIBERS];

FRAME static void in_fiber(int number)
{
	for (;;) {
		descend(depth);
		swapcontext(&fibers[number], &scheduler);
	}
}

static void run_fibers(void)
{
	for (int i = 0; i < NR_FIBERS; i++) {
		getcontext(&fibers[i]);
		fibers[i].uc_stack =
			(stack_t){ .ss_sp = malloc(FIBER_SIZE), .ss_size = FIBER_SIZE };
		makecontext(&fibers[i], (void (*)(void))in_fiber, 1, i);
	}
	for (int i = 0; is_busy(); i++)
		swapcontext(&scheduler, &fibers[i % NR_FIBERS]);
}
#endif

// Usage: KIND DEPTH [MILLISECONDS]
int main(int argc, char **argv)
{
	static char signal_stack[1 << 16];
	sigaltstack(&(stack_t){ .ss_sp = signal_stack, .ss_size = sizeof(signal_stack) }, NULL);
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = on_signal, .sa_flags = SA_ONSTACK },
		  NULL);
	const char *kind = argv[1];
	depth = (int)strtol(argv[2], NULL, 10);
	milliseconds = argc > 3 ? strtol(argv[3], NULL, 10) : milliseconds;
	milliseconds += used_milliseconds(); // under emulation, getting here may take as long
	if (!strcmp(kind, "signal"))
		at_bottom = interrupt;
	if (!strcmp(kind, "wait"))
		at_bottom = doze;

	pthread_t thread;
	pthread_attr_t roomy;
	pthread_attr_init(&roomy);
	pthread_attr_setstacksize(&roomy, 4 << 20);
	if (!strcmp(kind, "thread") && !pthread_create(&thread, &roomy, work, NULL))
		pthread_join(thread, NULL);
	if (!strcmp(kind, "hole"))
		above_hole();
#ifdef __GLIBC__
	if (!strcmp(kind, "fiber"))
		run_fibers();
#endif
	work(NULL);
	return 0;
}
