#include "base/os/memory.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/limits.h"
#include "base/os/file.h"

#define HUGE_PAGE_SIZE (2 * MIB)

void *memory_new_large(uint64_t size)
{
	size = MIN(size, SIZE_MAX); // which fails, where a size that is cut short would not
	void *block;
	if (size < HUGE_PAGE_SIZE || posix_memalign(&block, HUGE_PAGE_SIZE, size))
		return g_malloc(size);
	// Faulting in small pages takes about as long as filling them.
	madvise(block, size, MADV_HUGEPAGE);
	return block;
}

void memory_move(void *to, void *from, size_t size)
{
	size_t page = getpagesize(), step;
	for (char *part = from; size; part += step, size -= step) {
		step = MIN(size, HUGE_PAGE_SIZE - (uintptr_t)part % HUGE_PAGE_SIZE);
		to = mempcpy(to, part, step);
		size_t ragged = -(uintptr_t)part % page;
		if (step >= ragged + page)
			madvise(part + ragged, (step - ragged) / page * page, MADV_DONTNEED);
	}
}

void *memory_map_scratch(size_t size)
{
	AUTO_CLOSE int fd = fd_open_scratch(NULL);
	// A full disk must show here, and not as SIGBUS.
	if (fd < 0 || posix_fallocate(fd, 0, size))
		return NULL;
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	return memory == MAP_FAILED ? NULL : memory;
}

void memory_unmap(void *memory, size_t size)
{
	if (memory)
		munmap(memory, size);
}
