// Where the bytes of one blob are: in memory, in a local file, or in an archive's members.
// For use within archive/; the other layers have archive/model/blobs.h.
#pragma once

#include <nettle/sha2.h>

#include "archive/container/member.h"
#include "archive/model/blobs.h"

struct content {
	char sha256[SHA256_HEX_SIZE];
	uint64_t size;

	GBytes *bytes;

	int fd;
	GArray *part_crcs; // of uint32_t: shows whether the file is still what was hashed

	struct member_home *home;
	GArray *places;	   // of struct member_place
	GPtrArray *spares; // of struct content: other archives' copies, for parts that are damaged
};

/** An empty file has one part too. */
static inline uint32_t content_nr_parts(uint64_t size)
{
	return MAX(1, (size + BLOB_PART_SIZE - 1) / BLOB_PART_SIZE);
}

/** Hashes the regular file @fd, and keeps a descriptor of its own. */
struct content *content_of_file(int fd, GError **error);
struct content *content_of_bytes(GBytes *bytes);
struct content *content_of_members(struct member_home *home, const char *sha256, uint64_t size,
				   GArray *places);
struct content *content_ref(struct content *content);
void content_unref(struct content *content);
typedef struct content Content;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Content, content_unref)

GBytes *content_read_part(const struct content *content, uint32_t part, GError **error);

/** Checks that the bytes have the SHA-256 that is claimed. */
bool content_verify(const struct content *content, GError **error);

/** Adds the blob row alone. */
uint32_t content_add_row(const struct content *content, struct profile *profile);

/** Makes @content the bytes of @blob, or a spare if it has some. A damaged copy never wins. */
void content_attach(struct content *content, struct profile *profile, uint32_t blob);

/** Adds the blob row with its bytes. */
uint32_t content_add(struct content *content, struct profile *profile);

/** The bytes of @blob, or NULL. */
struct content *content_find(const struct profile *profile, uint32_t blob);

void sha256_finish_hex(struct sha256_ctx *hash, char hex[SHA256_HEX_SIZE]);
