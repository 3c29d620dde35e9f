// Hashes of whatever a stranger may choose: names, ids, addresses. GLib's own have no key, so a
// file can be made whose keys all collide, and then takes quadratic time to read.
//
// The key is new in every run, and so is the order of a table. Sort before that order can show.
#pragma once

#include <glib.h>
#include <stdint.h>

unsigned hash_memory(const void *bytes, size_t size);

// For g_hash_table_new(), each beside the GLib function that compares such keys.
unsigned hash_string(const void *string); // g_str_equal
unsigned hash_gbytes(const void *bytes);  // g_bytes_equal
unsigned hash_int64(const void *number);  // g_int64_equal
unsigned hash_direct(const void *number); // NULL: the number is the pointer itself

/** One of 2^@bits places in a cache, where a collision costs only a miss and so needs no secret. */
static inline uint64_t hash_slot(uint64_t key, unsigned bits)
{
	return key * 0x9e3779b97f4a7c15 >> (64 - bits);
}

/** A table that owns its keys, which are strings. @free_value may be NULL. */
GHashTable *string_map_new(GDestroyNotify free_value);

/** A set that owns its strings. */
GHashTable *string_set_new(void);

/** Returns the set's copy of @string, adding one if there is none. */
const char *string_set_keep(GHashTable *set, const char *string);
