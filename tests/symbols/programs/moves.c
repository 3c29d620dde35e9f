// Usage: moves copy|other|hold. Replaces the pages of hot() by anonymous ones, and runs it.
//        moves FILE OFFSET SIZE ENTRY. Runs the code that FILE has at OFFSET + ENTRY.
//        moves fork. Compiles a function, and has a child run it.
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define PAGE 4096
#define OWN_PAGE __attribute__((noinline, aligned(PAGE), section("moved")))

OWN_PAGE void hot(void)
{
	for (volatile int i = 0; i < 1000000; i++)
		continue;
}

OWN_PAGE void next_page(void)
{
}

__attribute__((noinline)) static int run(void (*code)(void), double seconds)
{
	for (clock_t start = clock(); clock() - start < seconds * CLOCKS_PER_SEC;)
		code();
	return 0;
}

static void *copy_hot(void *place, int flags)
{
	char bytes[PAGE];
	memcpy(bytes, hot, PAGE);
	place = mmap(place, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | flags, -1,
		     0);
	return memcpy(place, bytes, PAGE);
}

static int fork_and_run(void)
{
	void *code = copy_hot(NULL, 0);
	mprotect(code, PAGE, PROT_READ | PROT_EXEC);
	char path[64];
	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
	FILE *map = fopen(path, "w");
	fprintf(map, "%lx %x compiled\n", (unsigned long)code, PAGE);
	fclose(map);
	if (!fork())
		return run(code, 0.5);
	wait(NULL);
	return unlink(path);
}

int main(int argc, char **argv)
{
	if (argc == 5) {
		char *code = mmap(NULL, atol(argv[3]), PROT_READ | PROT_EXEC, MAP_PRIVATE,
				  open(argv[1], O_RDONLY), atol(argv[2]));
		return run((void (*)(void))(code + atol(argv[4])), 0.3);
	}
	if (!strcmp(argv[1], "fork"))
		return fork_and_run();
	char *page = copy_hot(hot, MAP_FIXED);
	page[PAGE - 1] ^= !strcmp(argv[1], "other");
	mprotect(page, PAGE, PROT_READ | PROT_EXEC);
	close(creat("moved", 0600));
	return run(hot, strcmp(argv[1], "hold") ? 0.7 : 30);
}
