// The members of an archive: their names, their compression, and reading one back from its place.
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#include "archive/container/input.h"

#define MEMBER_HEADER "opar.json"
#define MEMBER_MANIFEST "manifest.json.zst"
#define MEMBER_CHUNK_FORMAT "segments/%06u/%06u.zst" // the segment, and the chunk within it
#define MEMBER_PART_FORMAT "files/%s/%06u.zst"	     // the SHA-256, and the part

/** Whether @name has the form of one of those. */
bool member_is_name(const char *name);

/** @breaks (of size_t, or NULL) are offsets at which the data changes its nature. */
GBytes *member_compress(const void *data, size_t size, int level, const GArray *breaks);

/** Fails with ERROR_LIMIT if it would be larger than @max_size, and otherwise ERROR_INVALID. */
GBytes *member_expand(GBytes *compressed, size_t max_size, GError **error);

/** An archive or unpacked folder that can be read again later. Reference-counted. */
struct member_home;

/** Holds no descriptor if the input has a path, so that thousands may be loaded at once. */
struct member_home *member_home_new(const struct input *input, GError **error);
struct member_home *member_home_ref(struct member_home *home);
void member_home_unref(struct member_home *home);
typedef struct member_home MemberHome;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MemberHome, member_home_unref)

const char *member_home_name(const struct member_home *home);

struct member_place {
	uint64_t offset; // in the tar; unused in a folder
	uint64_t size;
};

/** Returns the member's bytes as they are stored. */
GBytes *member_read(const struct member_home *home, const char *name, struct member_place place,
		    GError **error);

/** The size to which the member says that it expands, or 0 if it is damaged. */
uint64_t member_expanded_size(const struct member_home *home, const char *name,
			      struct member_place place);

/** The checksum that the member announces for its content, or 0 if it cannot be read. */
uint32_t member_checksum(const struct member_home *home, const char *name,
			 struct member_place place);

/** Reads and expands. */
GBytes *member_load(const struct member_home *home, const char *name, struct member_place place,
		    size_t max_size, GError **error);
