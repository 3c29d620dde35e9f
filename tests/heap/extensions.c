// Uses the functions of jemalloc or tcmalloc if it finds them, and says which it found.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define FRAME __attribute__((noinline)) static
#define WEAK __attribute__((weak))
#define MB 1000000
#define ZEROED 0x40

WEAK void *mallocx(size_t size, int flags);
WEAK void *rallocx(void *block, size_t size, int flags);
WEAK size_t xallocx(void *block, size_t size, size_t extra, int flags);
WEAK void dallocx(void *block, int flags);
WEAK void sdallocx(void *block, size_t size, int flags);
WEAK void *tc_malloc(size_t size);
WEAK void *tc_new(size_t size);
WEAK void tc_free(void *block);
WEAK void tc_delete_sized(void *block, size_t size);

static void *volatile kept;
static void (*volatile release)(void *, int) = dallocx;

FRAME void *by_malloc(void)
{
	return kept = malloc(9 * MB);
}

FRAME void by_mallocx(void)
{
	kept = mallocx(1 * MB, ZEROED);
}

FRAME void by_rallocx(void *block)
{
	kept = rallocx(block, 2 * MB, 0);
}

FRAME void by_xallocx(void *block)
{
	if (xallocx(block, 3 * MB, 0, 0) < 3 * MB || xallocx(block, (size_t)1 << 62, 0, 0) > 9 * MB)
		exit(9);
}

FRAME void by_tc_malloc(void)
{
	kept = tc_malloc(4 * MB);
}

FRAME void *by_tc_new(void)
{
	return kept = tc_new(5 * MB);
}

int main(int argc, char **argv)
{
	// For a recorder that attaches.
	if (argc > 1 && !close(creat("ready", 0644)))
		while (access("go", F_OK))
			usleep(5000);
	void (*looked_up)(void *, size_t, int) = dlsym(RTLD_DEFAULT, "sdallocx");
	printf("%d%d%d%d\n", !!mallocx, !!sdallocx, !!looked_up, !!tc_malloc);
	if (mallocx && sdallocx && looked_up) {
		by_mallocx();
		by_rallocx(by_malloc());
		by_xallocx(by_malloc());
		void *blocks[] = { by_malloc(), by_malloc(), by_malloc(), by_malloc() };
		dallocx(blocks[0], 0);
		release(blocks[1], 0);
		sdallocx(blocks[2], 9 * MB, 0);
		looked_up(blocks[3], 9 * MB, 0);
	} else if (tc_malloc) {
		by_tc_malloc();
		by_tc_new();
		tc_delete_sized(by_tc_new(), 5 * MB);
		tc_free(by_malloc());
	}
}
