// The members of an archive: their names and their compression.
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#define MEMBER_HEADER "opar.json"
#define MEMBER_MANIFEST "manifest.json.zst"
#define MEMBER_CHUNK_FORMAT "segments/%06u/%06u.zst" // the segment, and the chunk within it
#define MEMBER_PART_FORMAT "files/%s/%06u.zst"	     // the SHA-256, and the part

#define MEMBER_FILES_LEVEL 2 // of compression

/** Whether @name has the form of one of those. */
bool member_is_name(const char *name);

/** @breaks (of size_t, or NULL) are offsets at which the data changes its nature. */
GBytes *member_compress(const void *data, size_t size, int level, const GArray *breaks);

/** Fails with ERROR_LIMIT if it would be larger than @max_size, and otherwise ERROR_INVALID. */
GBytes *member_expand(GBytes *compressed, size_t max_size, GError **error);
