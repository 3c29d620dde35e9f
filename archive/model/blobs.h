// The bytes behind a profile's blob rows. They stay where they are, in an archive or in a local
// file, until someone asks for them. Reading is safe from several threads and after fork().
#pragma once

#include "archive/model/content.h"
#include "archive/model/profile.h"

/** Adds the row with its bytes, or with a spare copy of them if it has some. */
uint32_t blob_add(struct profile *profile, struct content *content);

/** Adds the row alone. */
uint32_t blob_add_row(struct profile *profile, const struct content *content);

/** The bytes of @blob, or NULL. */
struct content *blob_content(const struct profile *profile, uint32_t blob);

/**
 * Hashes the regular file @fd and returns its blob, or 0 with @error set. The profile keeps a
 * descriptor of its own. If the file changes afterwards, saving the profile fails.
 */
uint32_t blob_add_file(struct profile *profile, int fd, GError **error);

/** Returns the blob for @bytes, to which the profile keeps a reference. */
uint32_t blob_add_bytes(struct profile *profile, GBytes *bytes);

/** Whether the bytes are at hand. A cut archive can have the row without them. */
bool blob_is_present(const struct profile *profile, uint32_t blob);

/** What to call the blob in a message: the name in its first link. */
const char *blob_name(const struct profile *profile, uint32_t blob);

/**
 * Passes the bytes to @consume in order, at most CONTENT_PART_SIZE at a time. Damage is caught by
 * zstd's checksums and the size, but the SHA-256 is taken on trust: see blob_verify().
 */
bool blob_stream(const struct profile *profile, uint32_t blob, content_part_fn consume, void *user,
		 GError **error);

/** Returns a private copy in memory as a descriptor, which the caller closes, or -1. */
int blob_open(const struct profile *profile, uint32_t blob, GError **error);

/** Returns all the bytes, or NULL. */
GBytes *blob_read(const struct profile *profile, uint32_t blob, GError **error);

/** Checks that the bytes have the SHA-256 that the row claims. */
bool blob_verify(const struct profile *profile, uint32_t blob, GError **error);
