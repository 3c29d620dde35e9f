// The two JSON members: the header, which says what the file is, and the manifest, which lists
// what was written and so marks the archive as finished.
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#include "archive/model/profile.h"

/** One that @grows is of a store's piece that may be read before it has an end. */
GBytes *header_encode(bool grows);
bool header_says_growing(GBytes *text);

/** Fails with ERROR_UNSUPPORTED for a newer version, and otherwise ERROR_INVALID. */
bool header_decode(GBytes *text, unsigned *version, bool *has_unknown_keys, GError **error);

struct manifest {
	char *header_sha256; // the header is the one member without a checksum of its own
	GArray *nr_chunks;   // of uint32_t, for each segment
	bool inputs_incomplete;
	bool has_unknown_keys;
	GHashTable *files; // only for writing: an index for people with tar and zstd
	size_t names_size; // of those files
};

void manifest_init(struct manifest *manifest);
void manifest_clear(struct manifest *manifest);

char *manifest_hash_header(GBytes *header);
void manifest_add_link(struct manifest *manifest, const struct profile *profile,
		       const struct link *link);
GBytes *manifest_encode(const struct manifest *manifest);
bool manifest_decode(struct manifest *manifest, GBytes *text, GError **error);
