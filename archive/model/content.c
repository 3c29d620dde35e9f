#include "archive/model/content.h"

#include <fcntl.h>
#include <libdeflate.h>
#include <nettle/sha2.h>
#include <nettle/version.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/os/file.h"
#include "base/text.h"

#define HASH_BLOCK_SIZE (256 * KIB) // divides CONTENT_PART_SIZE
#define MAX_SPARES 8		    // each may keep a scratch copy of its whole archive

struct local_file {
	int fd;
	uint32_t crcs[]; // by part: they show whether the file is still what was hashed
};

struct content *content_new(const struct content_source *source, void *place, uint64_t size,
			    const char *sha256)
{
	struct content *content = g_atomic_rc_box_new(struct content);
	*content = (struct content){ source, place, size };
	g_strlcpy(content->sha256, sha256, sizeof(content->sha256));
	return content;
}

static void content_clear(void *data)
{
	struct content *content = data;
	content->source->free_place(content->place);
	g_clear_pointer(&content->spares, g_ptr_array_unref);
}

struct content *content_ref(struct content *content)
{
	return g_atomic_rc_box_acquire(content);
}

void content_unref(struct content *content)
{
	g_atomic_rc_box_release_full(content, content_clear);
}

static void sha256_finish_hex(struct sha256_ctx *hash, char hex[SHA256_HEX_SIZE])
{
	uint8_t digest[SHA256_DIGEST_SIZE];
#if NETTLE_VERSION_MAJOR >= 4
	sha256_digest(hash, digest);
#else
	sha256_digest(hash, sizeof(digest), digest);
#endif
	g_autofree char *text = text_hex(digest, sizeof(digest));
	g_strlcpy(hex, text, SHA256_HEX_SIZE);
}

void sha256_hex(const void *data, size_t size, char hex[SHA256_HEX_SIZE])
{
	struct sha256_ctx hash;
	sha256_init(&hash);
	if (size)
		sha256_update(&hash, size, data);
	sha256_finish_hex(&hash, hex);
}

static bool fail_changed(GError **error)
{
	return fail(error, ERROR_INVALID, "the file changed while it was being copied");
}

static bool read_exactly(int fd, void *data, size_t size, uint64_t offset, GError **error)
{
	ssize_t got = fd_read_at(fd, data, size, offset);
	if (got < 0)
		return fail_errno(error, "cannot read the file");
	return (size_t)got == size || fail_changed(error);
}

static bool hash_file(struct content *content, GError **error)
{
	struct local_file *file = content->place;
	g_autofree uint8_t *block = g_malloc(HASH_BLOCK_SIZE);
	struct sha256_ctx hash;
	sha256_init(&hash);
	for (uint64_t offset = 0; offset < content->size; offset += HASH_BLOCK_SIZE) {
		size_t size = MIN(HASH_BLOCK_SIZE, content->size - offset);
		if (!read_exactly(file->fd, block, size, offset, error))
			return false;
		sha256_update(&hash, size, block);
		uint32_t *crc = &file->crcs[offset / CONTENT_PART_SIZE];
		*crc = libdeflate_crc32(*crc, block, size);
	}
	sha256_finish_hex(&hash, content->sha256);
	return true;
}

static GBytes *read_file_part(const struct content *content, uint32_t part, size_t size,
			      GError **error)
{
	const struct local_file *file = content->place;
	g_autofree uint8_t *data = g_malloc(size + 1);
	bool is_read = read_exactly(file->fd, data, size, part * CONTENT_PART_SIZE, error) &&
		       (libdeflate_crc32(0, data, size) == file->crcs[part] || fail_changed(error));
	return is_read ? g_bytes_new_take(g_steal_pointer(&data), size) : NULL;
}

static void local_file_free(void *file)
{
	fd_clear(&((struct local_file *)file)->fd);
	g_free(file);
}

struct content *content_of_file(int fd, GError **error)
{
	static const struct content_source source = { read_file_part, local_file_free };
	struct stat status;
	AUTO_CLOSE int own = fcntl(fd, F_DUPFD_CLOEXEC, 0);
	if (own < 0 || fstat(fd, &status) != 0) {
		fail_errno(error, "cannot keep the file open");
	} else if (!S_ISREG(status.st_mode)) {
		fail(error, ERROR_INVALID, "it is not a regular file");
	} else if ((uint64_t)status.st_size > LIMIT_FILE_SIZE) {
		fail(error, ERROR_LIMIT, "the file is larger than the limit of 16 GiB");
	} else {
		struct local_file *file = g_malloc0(
			sizeof(*file) + content_nr_parts(status.st_size) * sizeof(*file->crcs));
		file->fd = fd_steal(&own);
		g_autoptr(Content) content = content_new(&source, file, status.st_size, "");
		return hash_file(content, error) ? g_steal_pointer(&content) : NULL;
	}
	return NULL;
}

static GBytes *read_bytes_part(const struct content *content, uint32_t part, size_t size,
			       GError **error)
{
	return g_bytes_new_from_bytes(content->place, part * CONTENT_PART_SIZE, size);
}

struct content *content_of_bytes(GBytes *bytes)
{
	static const struct content_source source = { read_bytes_part,
						      (GDestroyNotify)g_bytes_unref };
	struct content *content =
		content_new(&source, g_bytes_ref(bytes), g_bytes_get_size(bytes), "");
	sha256_hex(g_bytes_get_data(bytes, NULL), content->size, content->sha256);
	return content;
}

bool content_stream(const struct content *content, content_part_fn consume, void *user,
		    GError **error)
{
	for (uint32_t part = 0; part < content_nr_parts(content->size); part++) {
		size_t size = MIN(CONTENT_PART_SIZE, content->size - part * CONTENT_PART_SIZE);
		g_autoptr(GBytes) bytes = content->source->read_part(content, part, size, error);
		for (unsigned i = 0; !bytes && content->spares && i < content->spares->len; i++) {
			const struct content *spare = content->spares->pdata[i];
			if ((bytes = spare->source->read_part(spare, part, size, NULL)))
				g_clear_error(error);
		}
		if (!bytes || !consume(g_bytes_get_data(bytes, NULL), size, user, error))
			return false;
	}
	return true;
}

static bool hash_part(const void *data, size_t size, void *hash, GError **error)
{
	if (size)
		sha256_update(hash, size, data);
	return true;
}

bool content_verify(const struct content *content, GError **error)
{
	struct sha256_ctx hash;
	sha256_init(&hash);
	if (!content_stream(content, hash_part, &hash, error))
		return false;
	char hex[SHA256_HEX_SIZE];
	sha256_finish_hex(&hash, hex);
	return g_str_equal(hex, content->sha256) ||
	       fail(error, ERROR_INVALID, "its copy does not have the SHA-256 that is recorded");
}

// Two copies that announce the same checksums are equal wherever both can be expanded.
static bool announce_the_same(const struct content *a, const struct content *b)
{
	for (uint32_t i = 0; i < content_nr_parts(a->size); i++)
		if (a->source->checksum(a, i) != b->source->checksum(b, i))
			return false;
	return true;
}

// A spare is a content of its own on the same place, so that no two come to hold each other.
static void add_spare(struct content *content, const struct content *spare)
{
	if (!content->spares)
		content->spares = g_ptr_array_new_with_free_func((GDestroyNotify)content_unref);
	if (content->spares->len < MAX_SPARES)
		g_ptr_array_add(content->spares,
				content_new(spare->source, g_atomic_rc_box_acquire(spare->place),
					    spare->size, spare->sha256));
}

bool content_offer(struct content *known, struct content *offer)
{
	if (known == offer || !known->source->checksum)
		return false;
	// Bytes that we hashed ourselves replace an archive's, which may be damaged.
	if (!offer->source->checksum)
		return true;
	if (known->spares && known->spares->len == MAX_SPARES)
		return false;
	if (!announce_the_same(known, offer))
		return content_verify(offer, NULL);
	add_spare(known, offer);
	for (unsigned i = 0; offer->spares && i < offer->spares->len; i++)
		add_spare(known, offer->spares->pdata[i]);
	return false;
}
