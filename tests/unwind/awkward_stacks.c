// Spends its time under frames that are hard to unwind. The argument picks the kind.
#include <alloca.h>
#include <pthread.h>
#include <search.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define FRAME __attribute__((noinline, used))

void sample_self(void) __attribute__((weak));

static volatile long sink;

static int is_busy(void)
{
	struct timespec now;
	clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
	return now.tv_sec * 1000 + now.tv_nsec / 1000000 < 200;
}

FRAME static int compare(const void *a, const void *b)
{
	return strcmp(a, b);
}

// A search and not a sort, because the rules of the 32-bit C library's memcpy are wrong.
FRAME static void search_words(void)
{
	char words[64][8] = { [0 ... 62] = "other", "wanted" };
	size_t count = 64;
	for (int i = 0; i < 20; i++)
		sink += lfind("wanted", words, &count, sizeof(words[0]), compare) != NULL;
}

FRAME static void ask_the_time(void)
{
	struct timespec now;
	for (int i = 0; i < 20; i++)
		clock_gettime(CLOCK_MONOTONIC, &now);
	sink += now.tv_nsec;
}

// A realigned frame of variable size is described by DWARF expressions.
FRAME static void realigned(int size)
{
	volatile char aligned[64] __attribute__((aligned(64)));
	volatile char *more = alloca(size);
	aligned[0] = more[0] = 1;
	for (int i = 0; i < 200; i++) {
		search_words();
		if (!sample_self && sizeof(long) == 8) // only this vdso is at hand for the tests
			ask_the_time();
	}
	sink += aligned[0] + more[0];
}

// As in ld.so's resolver, the frame is found through a register that the callees save and reuse.
#ifdef __x86_64__
void counts_from_rbx(void (*callee)(void));
__asm__(".text\n.type counts_from_rbx, @function\ncounts_from_rbx:\n.cfi_startproc\n"
	"push %rbx\n.cfi_def_cfa_offset 16\n.cfi_offset rbx, -16\n"
	"mov %rsp, %rbx\n.cfi_def_cfa_register rbx\n"
	"sub $64, %rsp\ncall *%rdi\nmov %rbx, %rsp\n"
	"pop %rbx\n.cfi_def_cfa rsp, 8\nret\n"
	".cfi_endproc\n.size counts_from_rbx, . - counts_from_rbx");
#endif

FRAME static void on_signal(int number)
{
	realigned(100 + number);
	sink++;
}

FRAME static void descend(int depth)
{
	volatile char pad[1000];
	pad[0] = 1;
	if (depth)
		descend(depth - 1);
	else
		for (int i = 0; i < 1000000; i++)
			sink++;
	sink += pad[0];
}

FRAME static void *in_thread(void *unused)
{
	while (is_busy())
		realigned(200);
	return NULL;
}

int main(int argc, char **argv)
{
	static char other_stack[1 << 16];
	sigaltstack(&(stack_t){ .ss_sp = other_stack, .ss_size = sizeof(other_stack) }, NULL);
	int flags = strcmp(argv[1], "other-stack") ? 0 : SA_ONSTACK;
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = on_signal, .sa_flags = flags }, NULL);
	if (sample_self)
		sample_self();

	pthread_t thread;
	if (!strcmp(argv[1], "thread") && !pthread_create(&thread, NULL, in_thread, NULL))
		pthread_join(thread, NULL);
	while (is_busy()) {
		if (!strcmp(argv[1], "deep"))
			descend(80);
		else if (!strcmp(argv[1], "plain"))
			realigned(200);
#ifdef __x86_64__
		else if (!strcmp(argv[1], "rbx"))
			for (int i = 0; i < 200; i++)
				counts_from_rbx(search_words);
#endif
		else
			raise(SIGUSR1);
	}
	if (sample_self)
		_exit(0); // so that every sample is under main
	return 0;
}
