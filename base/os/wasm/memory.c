// One memory of at most 4 GiB, without pages.
#include "base/os/memory.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/limits.h"
#include "base/os/file.h"
#include "base/os/wasm/host.h"
#include "base/os/wasm/mappings.h"

#define WASM_PAGE_SIZE (64 * KIB)
#define MOST_MEMORY (4 * GIB - WASM_PAGE_SIZE)
#define MOST_BLOCK_SIZE (2 * GIB - MIB)
#define GROWTH (32 * MIB)

extern char heap_base[] __asm__("__heap_base");
static GArray *mappings;

void *sbrk(intptr_t increment)
{
	static char *end = heap_base;
	uint64_t wanted = (uint64_t)(uintptr_t)end + increment;
	uint64_t size = __builtin_wasm_memory_size(0) * WASM_PAGE_SIZE;
	if (wanted > size) {
		size_t pages = (MIN(wanted + GROWTH, MOST_MEMORY) - size) / WASM_PAGE_SIZE;
		if (wanted > MOST_MEMORY || __builtin_wasm_memory_grow(0, pages) == SIZE_MAX)
			host_out_of_memory();
	}
	char *start = end;
	end += increment;
	return start;
}

void *memory_new_large(uint64_t size)
{
	if (size > MOST_BLOCK_SIZE)
		host_out_of_memory();
	return g_malloc(size);
}

void memory_move(void *to, void *from, size_t size)
{
	memcpy(to, from, size);
}

void *memory_map_scratch(size_t size)
{
	return g_try_malloc0(size);
}

void memory_unmap(void *memory, size_t size)
{
	g_free(memory);
}

const GArray *mappings_list(void)
{
	return mappings;
}

static unsigned mapping_index(const void *start)
{
	unsigned index = 0;
	while (index < mappings->len &&
	       g_array_index(mappings, struct host_span, index).start < start)
		index++;
	return index;
}

void *mmap(void *hint, size_t size, int protection, int flags, int fd, off_t offset)
{
	errno = ENOTSUP;
	if (flags & MAP_FIXED || (flags & MAP_SHARED && protection & PROT_WRITE))
		return MAP_FAILED;
	g_autofree char *memory = memory_new_large(size);
	ssize_t got = flags & MAP_ANONYMOUS ? 0 : fd_read_at(fd, memory, size, offset);
	if (got < 0 || !memory)
		return MAP_FAILED;
	memset(memory + got, 0, size - got);
	mappings = mappings ?: g_array_new(false, false, sizeof(struct host_span));
	struct host_span span = { memory, size };
	g_array_insert_val(mappings, mapping_index(memory), span);
	return g_steal_pointer(&memory);
}

int munmap(void *memory, size_t size)
{
	g_array_remove_index(mappings, mapping_index(memory));
	g_free(memory);
	return 0;
}

// GLib would call a size that size_t cannot hold an invalid argument.
typeof(g_mapped_file_new_from_fd) map_if_it_fits IN_PLACE_OF(g_mapped_file_new_from_fd);
typeof(g_mapped_file_new_from_fd) map_file ORIGINAL(g_mapped_file_new_from_fd);
GMappedFile *map_if_it_fits(int fd, gboolean writable, GError **error)
{
	struct stat status;
	if (fstat(fd, &status) == 0 && (uint64_t)status.st_size > MOST_BLOCK_SIZE)
		host_out_of_memory();
	return map_file(fd, writable, error);
}
