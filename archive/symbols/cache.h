// Keeps batches of names between commands, under XDG_CACHE_HOME/opar. An entry is replaced as a
// whole and carries a checksum, so commands may share the folder, and anything in it may be damaged
// or deleted at any time. Failures only cost time, and are not reported.
#pragma once

#include <glib.h>

#include "base/limits.h"

#define CACHE_MAX_SIZE (256 * MIB)
#define CACHE_MAX_ENTRY_SIZE (32 * MIB)

/** Returns what this build of opar stored under @key, a SHA-256 in hex, or NULL. */
GBytes *cache_read(const char *key);

/** Stores @older, which may be NULL and is dropped if there is no room for it, and then @newer. */
void cache_write(const char *key, GBytes *older, GBytes *newer);

/** Deletes the entries that were used longest ago, until at most @size bytes are left. */
void cache_trim(uint64_t size);
