// Usage: touch_pages PAGES [GATE]
// Causes a known number of page faults: PAGES in one thread, twice that in another. With a GATE
// file, the threads are started first, their ids printed, and they wait until it exists.
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

static const char *gate;

__attribute__((noinline)) static void touch(size_t nr_pages)
{
	size_t page = sysconf(_SC_PAGESIZE), size = nr_pages * page;
	char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	madvise(memory, size, MADV_NOHUGEPAGE);
	for (size_t at = 0; at < size; at += page)
		((volatile char *)memory)[at] = 1;
	munmap(memory, size);
}

static void *work(void *argument)
{
	size_t nr_pages = *(size_t *)argument;
	if (gate)
		dprintf(STDOUT_FILENO, "%zu %ld\n", nr_pages, syscall(SYS_gettid));
	// A test that failed must not leave this behind for ever.
	for (int tries = 6000; gate && tries && access(gate, F_OK) != 0; tries--)
		usleep(10000);
	touch(nr_pages);
	return NULL;
}

int main(int argc, char **argv)
{
	gate = argv[2];
	size_t nr_pages = strtoul(argv[1], NULL, 10), sizes[] = { nr_pages, 2 * nr_pages };
	pthread_t threads[2];
	for (int i = 0; i < 2; i++)
		pthread_create(&threads[i], NULL, work, &sizes[i]);
	for (int i = 0; i < 2; i++)
		pthread_join(threads[i], NULL);
	return 0;
}
