#include "capture/samplers/timer/python_frames.h"

#include <glib.h>
#include <string.h>

#include "capture/samplers/timer/registers.h"

#define BLOCK_SIZE 4096 // within a page
#define NR_BLOCKS 64

/** A system call costs more than a block, and neighbours are often wanted. */
struct block_cache {
	pid_t tid;
	uint64_t addresses[NR_BLOCKS];
	uint8_t bytes[NR_BLOCKS][BLOCK_SIZE];
};

static bool read_cached(struct block_cache *cache, void *to, size_t size, uint64_t address)
{
	for (size_t done = 0, part; done < size; done += part, address += part) {
		uint64_t offset = address % BLOCK_SIZE, start = address - offset;
		size_t slot = start / BLOCK_SIZE % NR_BLOCKS;
		if (cache->addresses[slot] != start) {
			if (!memory_read(cache->tid, start, cache->bytes[slot], BLOCK_SIZE))
				return false;
			cache->addresses[slot] = start;
		}
		part = MIN(size - done, BLOCK_SIZE - offset);
		memcpy((uint8_t *)to + done, cache->bytes[slot] + offset, part);
	}
	return true;
}

#define PYTHON_READ(walk, to, size, address) read_cached((walk)->reader, to, size, address)
#include "capture/runtimes/python/copy.h"

size_t python_frames_copy(pid_t tid, uint64_t thread_pointer, void *out)
{
	static struct block_cache cache;
	static struct python_walk walk = { &cache };
	cache.tid = tid;
	memset(cache.addresses, 0xff, sizeof(cache.addresses));
	python_copy_begin(&walk, thread_pointer, PYTHON_RUNS_ON_X86);
	return python_copy_rest(&walk, out);
}
