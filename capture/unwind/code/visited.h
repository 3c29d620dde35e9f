// The addresses that one search through instructions has been at.
#pragma once

#include <stdbool.h>

#include "base/hash.h"

#define LIMIT_FOLLOWED_INSTRUCTIONS 20000

static inline GHashTable *visited_new(void)
{
	return g_hash_table_new(hash_direct, NULL);
}

static inline bool visited_is_full(GHashTable *visited)
{
	return g_hash_table_size(visited) >= LIMIT_FOLLOWED_INSTRUCTIONS;
}

/** Returns false if the search has been there, or has gone on for long enough. */
static inline bool visited_add(GHashTable *visited, uint64_t address)
{
	return !visited_is_full(visited) && g_hash_table_add(visited, GSIZE_TO_POINTER(address));
}
