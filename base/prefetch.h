// Starts to fetch memory that will be read in an order that no prefetcher guesses.
#pragma once

#include <stddef.h>

#define CACHE_LINE_SIZE 64

/** Any address will do, mapped or not. */
static inline void prefetch(const void *start, size_t size)
{
	for (size_t i = 0; i < size; i += CACHE_LINE_SIZE)
		__builtin_prefetch((const char *)start + i);
}
