// Holds up its recorder until the kernel's buffer overflows, and meanwhile puts one plugin in the
// place of another. With the argument "exec" it goes on as the program ./next instead, and
// with "stay" as itself. A second argument makes it work before that too, in "hot" or other code.
#include <dlfcn.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

static volatile long sink;

__attribute__((noinline)) void HOT(void)
{
	for (clock_t end = clock() + CLOCKS_PER_SEC / 5; clock() < end;)
		for (int i = 0; i < 1000000; i++)
			sink++;
}

void plugin(void)
{
	HOT();
	sink++;
}

static void resume_recorder(void)
{
	kill(getppid(), SIGCONT);
	usleep(500000);
}

static int resume(void)
{
	resume_recorder();
	plugin();
	return 0;
}

int main(int argc, char **argv)
{
	if (argc > 1 && !strcmp(argv[1], "resume"))
		return resume();
	if (argc > 2 && !strcmp(argv[2], "hot"))
		plugin();
	while (argc > 2 && clock() < CLOCKS_PER_SEC / 20)
		for (int i = 0; i < 1000000; i++)
			sink--;
	void *first = dlopen("./alpha.so", RTLD_NOW);
	usleep(100000);
	kill(getppid(), SIGSTOP);
	for (int i = 0; i < 20000; i++)
		munmap(mmap(NULL, 4096, PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 4096);
	if (argc > 1 && !strcmp(argv[1], "stay"))
		return resume();
	if (argc > 1)
		return execl("./next", "next", "resume", NULL);
	dlclose(first);
	void (*second)(void) = dlsym(dlopen("./omega.so", RTLD_NOW), "plugin");
	resume_recorder();
	second();
	HOT();
	return 0;
}
