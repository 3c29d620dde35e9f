// The two JSON members: the header, which says what the file is, and the manifest, which lists
// what was written and so marks the archive as finished.
#pragma once

#include "archive/model/blobs.h"

struct header {
	unsigned version;
	bool grows; // it is of a store's piece that may be read before it has an end
	bool has_unknown_keys;
	char sha256[SHA256_HEX_SIZE];
};

GBytes *header_encode(bool grows);

/** Fails with ERROR_UNSUPPORTED for a newer version, and otherwise ERROR_INVALID. */
bool header_decode(struct header *header, GBytes *text, GError **error);

struct manifest {
	char header_sha256[SHA256_HEX_SIZE]; // the one member without a checksum of its own
	GArray *nr_chunks;		     // of uint32_t, for each segment
	bool inputs_incomplete;
	bool has_unknown_keys;
	GHashTable *files; // only for writing: an index for people with tar and zstd
	size_t names_size; // of those files
};

void manifest_init(struct manifest *manifest);
void manifest_clear(struct manifest *manifest);

void manifest_add_link(struct manifest *manifest, const struct profile *profile,
		       const struct link *link);
GBytes *manifest_encode(const struct manifest *manifest);
bool manifest_decode(struct manifest *manifest, GBytes *text, GError **error);
