// The bytes of one stored file, read a part at a time from wherever they are. Reference-counted.
#pragma once

#include <glib.h>
#include <stdbool.h>

#include "base/limits.h"

#define CONTENT_PART_SIZE (8 * MIB)
#define SHA256_HEX_SIZE 65 // with the NUL

struct content;

/** A kind of place for the bytes: memory, a local file, an archive. */
struct content_source {
	/** Returns all @size bytes of @part, or NULL. */
	GBytes *(*read_part)(const struct content *content, uint32_t part, size_t size,
			     GError **error);
	GDestroyNotify free_place;

	/**
	 * The checksum that a copy announces; NULL where we have hashed the bytes ourselves. The
	 * place of such a copy is from g_atomic_rc_box_new().
	 */
	uint32_t (*checksum)(const struct content *content, uint32_t part);
};

struct content {
	const struct content_source *source;
	void *place; // the source's own
	uint64_t size;
	char sha256[SHA256_HEX_SIZE];
	GPtrArray *spares; // of struct content: other archives' copies, for parts that are damaged
};

/** An empty file has one part too. */
static inline uint32_t content_nr_parts(uint64_t size)
{
	return MAX(1, (size + CONTENT_PART_SIZE - 1) / CONTENT_PART_SIZE);
}

/** Takes @place. */
struct content *content_new(const struct content_source *source, void *place, uint64_t size,
			    const char *sha256);

/** Hashes the regular file @fd, and keeps a descriptor of its own. */
struct content *content_of_file(int fd, GError **error);
struct content *content_of_bytes(GBytes *bytes);
struct content *content_ref(struct content *content);
void content_unref(struct content *content);
typedef struct content Content;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Content, content_unref)

typedef bool (*content_part_fn)(const void *data, size_t size, void *user, GError **error);

/** Passes the parts to @consume in order. */
bool content_stream(const struct content *content, content_part_fn consume, void *user,
		    GError **error);

/** Checks that the bytes have the SHA-256 that is claimed. */
bool content_verify(const struct content *content, GError **error);

/** Whether @offer is to replace @known. If not, it may become a spare. A damaged copy never wins.
 */
bool content_offer(struct content *known, struct content *offer);

/** Writes the SHA-256 of @data as hex. */
void sha256_hex(const void *data, size_t size, char hex[SHA256_HEX_SIZE]);
