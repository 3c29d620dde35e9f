// Where the members of an archive, its chunks and its files' parts, are read from: a tar, a
// folder into which one was unpacked, or a store.
#pragma once

#include "archive/container/input.h"
#include "archive/container/member.h"
#include "archive/model/content.h"

/** It can be read again later. Reference-counted. */
struct member_source;

/** Holds no descriptor if the input has a path, so that thousands may be loaded at once. */
struct member_source *member_source_new(const struct input *input, GError **error);

/** Takes @fd, and closes it with the source. */
void member_source_keep_open(struct member_source *source, int fd);

void member_source_unref(struct member_source *source);
typedef struct member_source MemberSource;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MemberSource, member_source_unref)

struct member_place {
	uint64_t offset; // in the tar; unused in a folder
	uint64_t size;
};

/** Returns the member's bytes as they are stored. */
GBytes *member_read(const struct member_source *source, const char *name, struct member_place place,
		    GError **error);

/** The size to which the member says that it expands, or 0 if it is damaged. */
uint64_t member_expanded_size(const struct member_source *source, const char *name,
			      struct member_place place);

/** Reads and expands. */
GBytes *member_load(const struct member_source *source, const char *name, struct member_place place,
		    size_t max_size, GError **error);

/** The stored file whose parts are at @places, of struct member_place. */
struct content *member_source_file(struct member_source *source, const char *sha256, uint64_t size,
				   GArray *places);
