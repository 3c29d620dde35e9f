// A program whose heap is known to the byte. Its arguments are acts, done in turn.
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <fenv.h>
#include <malloc.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <spawn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>
#ifdef __GLIBC__
#include <ucontext.h>
#endif

#define FRAME __attribute__((noinline)) static
#define MB 1000000
#define CHECK(condition) ((condition) ? (void)0 : (puts("failed: " #condition), exit(9)))

static void *volatile kept;
static volatile int sink;
static volatile size_t too_much = SIZE_MAX / 2 + 1;

// A block of a megabyte is all but sure to be sampled with --heap=4K, and then weighs its size.
// NOLINTBEGIN(bugprone-macro-parentheses): it defines a function
#define MAKER(name, ...)                                                                           \
	FRAME void *(name)(void *old)                                                              \
	{                                                                                          \
		void *block = __VA_ARGS__;                                                         \
		CHECK(block);                                                                      \
		return kept = block;                                                               \
	}
// NOLINTEND(bugprone-macro-parentheses)
MAKER(by_malloc, malloc(1 * MB))
MAKER(by_calloc, calloc(2, MB))
MAKER(by_realloc, realloc(old, 3 * MB))
MAKER(by_memalign, memalign(64, 4 * MB))
MAKER(by_aligned_alloc, aligned_alloc(64, 5 * MB))
MAKER(by_posix_memalign, posix_memalign(&old, 64, 6 * MB) ? NULL : old)
MAKER(by_valloc, valloc(7 * MB))
MAKER(before_realloc, malloc(8 * MB))
MAKER(despite_failure, malloc(9 * MB))
MAKER(from_nothing, realloc(old, 10 * MB))
MAKER(for_another, malloc(11 * MB))
MAKER(inherited, malloc(12 * MB))
MAKER(in_child, malloc(13 * MB))
MAKER(early, malloc(14 * MB))
MAKER(late, malloc(15 * MB))
MAKER(passing, malloc(16 * MB))

static void *free_there(void *block)
{
	free(block);
	by_malloc(NULL);
	sink++;
	return NULL;
}

FRAME void family(void)
{
	void *(*const makers[])(void *) = { by_calloc, by_memalign, by_aligned_alloc,
					    by_posix_memalign, by_valloc };
	for (size_t i = 0; i < sizeof(makers) / sizeof(*makers); i++) {
		free(makers[i](NULL));
		makers[i](NULL);
	}
	by_realloc(before_realloc(NULL));
	CHECK(!realloc(despite_failure(NULL), too_much) && !calloc(too_much, 4));
	from_nothing(NULL);
	pthread_t thread;
	CHECK(!pthread_create(&thread, NULL, free_there, for_another(NULL)));
	pthread_join(thread, NULL);
}

static int pause_length; // in microseconds

/** Pauses a hundred times in @count steps, since a burst would be sampled more thinly. */
static void pace(long step, long count)
{
	if (pause_length && step % (count / 100) == 0)
		usleep(pause_length);
}

#define CHURN(name, size, count)                                                                   \
	FRAME void name(void)                                                                      \
	{                                                                                          \
		for (long i = 0; i < (count); pace(i++, count))                                    \
			free(kept = malloc(size));                                                 \
	}
// Each comes to 200 MB.
CHURN(tiny, 40, 5 * MB)
CHURN(near_period, 50000, 4000)
CHURN(large, 200000, 1000)
CHURN(flood, 100000, 3 * MB)

/** A sampler with a fixed stride would see only one of the two. */
FRAME void in_step(void)
{
	for (int i = 0; i < 3000; pace(i++, 3000)) {
		free(kept = malloc(32768));
		free(kept = calloc(1, 32768));
	}
}

/** Children that went on from their parent's countdown would all be sampled, or none. */
FRAME void brood(void)
{
	for (int i = 0; i < 200; i++) {
		if (!fork()) {
			kept = malloc(30000);
			_exit(0);
		}
		wait(NULL);
	}
}

FRAME int deep(int levels)
{
	volatile char room[1000];
	room[0] = (char)levels;
	if (levels)
		return deep(levels - 1) + room[0];
	by_malloc(NULL);
	return room[0];
}

FRAME void on_fiber(void)
{
	by_calloc(NULL);
	sink++;
}

/** Its stack ends at a page that cannot be read. */
static void fiber(void)
{
#ifdef __GLIBC__
	enum {
		SIZE = 16384,
		GUARD = 65536
	};
	char *stack = mmap(NULL, SIZE + GUARD, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
			   -1, 0);
	mprotect(stack + SIZE, GUARD, PROT_NONE);
	ucontext_t here, there;
	getcontext(&there);
	there.uc_stack = (stack_t){ stack, 0, SIZE };
	there.uc_link = &here;
	makecontext(&there, on_fiber, 0);
	swapcontext(&here, &there);
#endif
}

/** Prints what a library in its process might have changed. */
static void introspect(void)
{
	for (int fd = 3; fd < 1024; fd++)
		if (fcntl(fd, F_GETFD) >= 0 && !close(fd))
			printf("descriptor %d\n", fd);
	feclearexcept(FE_ALL_EXCEPT);
	errno = EDOM;
	free(by_malloc(NULL));
	printf("errno %d, exceptions %d\n", errno, fetestexcept(FE_ALL_EXCEPT));
	kept = malloc(too_much);
	printf("errno %d, next descriptor %d\n", errno, dup(0));
	sigset_t mask;
	sigprocmask(SIG_BLOCK, NULL, &mask);
	struct sigaction action;
	for (int number = 1; number < NSIG; number++)
		if (!sigaction(number, NULL, &action))
			printf("%d%d", sigismember(&mask, number), action.sa_handler != SIG_DFL);
	printf("\nchildren %d\n", wait(NULL));
}

static void await(const char *path)
{
	while (access(path, F_OK))
		usleep(5000);
}

static void spawn(char *command)
{
	pid_t child;
	CHECK(!posix_spawnp(&child, "sh", NULL, NULL, (char *[]){ "sh", "-c", command, NULL },
			    environ));
	wait(NULL);
}

/** For its children. */
static void unshare_time(const char *seconds)
{
	CHECK(!unshare(0x80)); // CLONE_NEWTIME, which old headers lack
	int fd = open("/proc/self/timens_offsets", O_WRONLY);
	CHECK(dprintf(fd, "monotonic %s 250000000", seconds) > 0 && !close(fd));
}

int main(int argc, char **argv);

static void *take_over(void *act)
{
	exit(main(0, act));
}

int main(int argc, char **argv)
{
	void *held = NULL;
	pthread_t heir;
	for (char **act = argv + 1; *act; act++) {
#define ACT(name) if (!strcmp(*act, name))
		ACT("family") family();
		ACT("paced") pause_length = 6000;
		ACT("sizes") tiny(), near_period(), large(), in_step();
		ACT("flood") flood();
		ACT("brood") brood();
		ACT("deep") sink = deep(300);
		ACT("fiber") fiber();
		ACT("introspect") introspect();
		ACT("inherited") held = inherited(NULL);
		ACT("in_child") in_child(NULL);
		ACT("early") early(NULL);
		ACT("late") late(NULL);
		ACT("passing") held = passing(NULL);
		ACT("free") free(held);
		ACT("sleep") usleep(1000 * atoi(*++act));
		ACT("await") await(*++act);
		ACT("touch") close(creat(*++act, 0644));
		// NOLINTBEGIN(cert-env33-c): the C library's own ways are under test
		ACT("system") CHECK(!system(*++act));
		ACT("popen") CHECK(!pclose(popen(*++act, "r")));
		// NOLINTEND(cert-env33-c)
		ACT("spawn") spawn(*++act);
		ACT("exec") return execv(act[1], act + 1);
		ACT("exit") _exit(0);
		// The child does the acts up to "exit". The parent goes on after that.
		ACT("fork") if (fork()) while (strcmp(*++act, "exit") != 0);
		ACT("unshare_time") unshare_time(*++act);
		ACT("enter_time")
		CHECK(!setns(open("/proc/self/ns/time_for_children", O_RDONLY), 0));
		ACT("wait") wait(NULL);
		ACT("hand_over") pthread_create(&heir, NULL, take_over, act), pthread_exit(NULL);
	}
}
