// The addresses of the sampled blocks that have not been freed. There is no lock, so any thread may
// fork at any time.
#pragma once

#include "capture/samplers/heap/preload/system.h"

#define BLOCKS_FILTER_SIZE 65536

extern __attribute__((visibility("hidden"))) uint8_t blocks_filter[BLOCKS_FILTER_SIZE];

/** Neighbours share a line of the cache. */
static inline uint8_t *blocks_counter(uintptr_t address)
{
	return &blocks_filter[(uint16_t)((address >> 4) + (address >> 20))];
}

/** All that most calls of free() cost. */
static inline bool blocks_may_have(uintptr_t address)
{
	return __atomic_load_n(blocks_counter(address), __ATOMIC_RELAXED);
}

/** Returns false if there is no room. */
bool blocks_add(uintptr_t address);

/** Returns whether it was there. */
bool blocks_remove(uintptr_t address);
