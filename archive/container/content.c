#include "archive/container/content.h"

#include <fcntl.h>
#include <libdeflate.h>
#include <nettle/sha2.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/os/file.h"
#include "base/text.h"

#define HASH_BLOCK_SIZE (256 * KIB) // divides BLOB_PART_SIZE
#define MAX_SPARES 8		    // each may keep a scratch copy of its whole archive

static struct content *content_new(uint64_t size)
{
	struct content *content = g_atomic_rc_box_new0(struct content);
	content->size = size;
	content->fd = -1;
	return content;
}

static void content_clear(void *data)
{
	struct content *content = data;
	g_clear_pointer(&content->bytes, g_bytes_unref);
	fd_clear(&content->fd);
	g_clear_pointer(&content->part_crcs, g_array_unref);
	g_clear_pointer(&content->home, member_home_unref);
	g_clear_pointer(&content->places, g_array_unref);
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

void sha256_finish_hex(struct sha256_ctx *hash, char hex[SHA256_HEX_SIZE])
{
	uint8_t digest[SHA256_DIGEST_SIZE];
	sha256_digest(hash, sizeof(digest), digest);
	g_autofree char *text = text_hex(digest, sizeof(digest));
	g_strlcpy(hex, text, SHA256_HEX_SIZE);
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
	content->part_crcs = g_array_new(false, true, sizeof(uint32_t));
	g_array_set_size(content->part_crcs, content_nr_parts(content->size));
	g_autofree uint8_t *block = g_malloc(HASH_BLOCK_SIZE);
	struct sha256_ctx hash;
	sha256_init(&hash);
	for (uint64_t offset = 0; offset < content->size; offset += HASH_BLOCK_SIZE) {
		size_t size = MIN(HASH_BLOCK_SIZE, content->size - offset);
		if (!read_exactly(content->fd, block, size, offset, error))
			return false;
		sha256_update(&hash, size, block);
		uint32_t *crc =
			&g_array_index(content->part_crcs, uint32_t, offset / BLOB_PART_SIZE);
		*crc = libdeflate_crc32(*crc, block, size);
	}
	sha256_finish_hex(&hash, content->sha256);
	return true;
}

struct content *content_of_file(int fd, GError **error)
{
	g_autoptr(Content) content = content_new(0);
	struct stat status;
	content->fd = fcntl(fd, F_DUPFD_CLOEXEC, 0);
	if (content->fd < 0 || fstat(fd, &status) != 0) {
		fail_errno(error, "cannot keep the file open");
		return NULL;
	}
	content->size = status.st_size;
	if (!S_ISREG(status.st_mode))
		fail(error, ERROR_INVALID, "it is not a regular file");
	else if (content->size > LIMIT_FILE_SIZE)
		fail(error, ERROR_LIMIT, "the file is larger than the limit of 16 GiB");
	else if (hash_file(content, error))
		return g_steal_pointer(&content);
	return NULL;
}

struct content *content_of_bytes(GBytes *bytes)
{
	struct content *content = content_new(g_bytes_get_size(bytes));
	content->bytes = g_bytes_ref(bytes);
	sha256_hex(g_bytes_get_data(bytes, NULL), content->size, content->sha256);
	return content;
}

struct content *content_of_members(struct member_home *home, const char *sha256, uint64_t size,
				   GArray *places)
{
	struct content *content = content_new(size);
	g_strlcpy(content->sha256, sha256, sizeof(content->sha256));
	content->home = member_home_ref(home);
	content->places = g_array_ref(places);
	return content;
}

static GBytes *read_file_part(const struct content *content, uint32_t part, size_t size,
			      GError **error)
{
	g_autofree uint8_t *data = g_malloc(size + 1);
	if (!read_exactly(content->fd, data, size, part * BLOB_PART_SIZE, error))
		return NULL;
	if (libdeflate_crc32(0, data, size) != g_array_index(content->part_crcs, uint32_t, part)) {
		fail_changed(error);
		return NULL;
	}
	return g_bytes_new_take(g_steal_pointer(&data), size);
}

static GBytes *read_member_part(const struct content *content, uint32_t part, size_t size,
				GError **error)
{
	g_autofree char *name = g_strdup_printf(MEMBER_PART_FORMAT, content->sha256, part);
	struct member_place place = g_array_index(content->places, struct member_place, part);
	g_autoptr(GBytes) bytes = member_load(content->home, name, place, size, error);
	if (bytes && g_bytes_get_size(bytes) == size)
		return g_steal_pointer(&bytes);
	if (bytes)
		fail(error, ERROR_INVALID, "it is too short");
	g_prefix_error(error, "its copy in %s is damaged: ", member_home_name(content->home));
	return NULL;
}

GBytes *content_read_part(const struct content *content, uint32_t part, GError **error)
{
	uint64_t offset = part * BLOB_PART_SIZE;
	size_t size = MIN(BLOB_PART_SIZE, content->size - offset);
	if (content->bytes)
		return g_bytes_new_from_bytes(content->bytes, offset, size);
	if (!content->home)
		return read_file_part(content, part, size, error);
	GBytes *bytes = read_member_part(content, part, size, error);
	for (unsigned i = 0; !bytes && content->spares && i < content->spares->len; i++)
		if ((bytes = read_member_part(content->spares->pdata[i], part, size, NULL)))
			g_clear_error(error);
	return bytes;
}

bool content_verify(const struct content *content, GError **error)
{
	struct sha256_ctx hash;
	sha256_init(&hash);
	for (uint32_t i = 0; i < content_nr_parts(content->size); i++) {
		g_autoptr(GBytes) part = content_read_part(content, i, error);
		if (!part)
			return false;
		if (g_bytes_get_size(part))
			sha256_update(&hash, g_bytes_get_size(part), g_bytes_get_data(part, NULL));
	}
	char hex[SHA256_HEX_SIZE];
	sha256_finish_hex(&hash, hex);
	return g_str_equal(hex, content->sha256) ||
	       fail(error, ERROR_INVALID, "its copy does not have the SHA-256 that is recorded");
}

uint32_t content_add_row(const struct content *content, struct profile *profile)
{
	struct blob blob = { content->size, profile_add_string(profile, content->sha256) };
	return profile_add_blob(profile, &blob);
}

// Two copies that announce the same checksums are equal wherever both can be expanded.
static bool announce_the_same(const struct content *a, const struct content *b)
{
	for (uint32_t i = 0; i < a->places->len; i++) {
		g_autofree char *name = g_strdup_printf(MEMBER_PART_FORMAT, a->sha256, i);
		if (member_checksum(a->home, name,
				    g_array_index(a->places, struct member_place, i)) !=
		    member_checksum(b->home, name,
				    g_array_index(b->places, struct member_place, i)))
			return false;
	}
	return true;
}

static bool has_room_for_spare(const struct content *content)
{
	return !content->spares || content->spares->len < MAX_SPARES;
}

static void add_spare(struct content *content, const struct content *spare)
{
	if (!content->spares)
		content->spares = g_ptr_array_new_with_free_func((GDestroyNotify)content_unref);
	if (has_room_for_spare(content))
		g_ptr_array_add(content->spares, content_of_members(spare->home, spare->sha256,
								    spare->size, spare->places));
}

void content_attach(struct content *content, struct profile *profile, uint32_t blob)
{
	struct content *known = content_find(profile, blob);
	if (known && (known == content || !known->home))
		return;
	// Bytes that we hashed ourselves replace an archive's, which may be damaged.
	if (known && content->home) {
		if (!has_room_for_spare(known))
			return;
		if (announce_the_same(known, content)) {
			add_spare(known, content);
			for (unsigned i = 0; content->spares && i < content->spares->len; i++)
				add_spare(known, content->spares->pdata[i]);
			return;
		}
		if (!content_verify(content, NULL))
			return;
	}
	g_hash_table_insert(profile->contents, GUINT_TO_POINTER(blob), content_ref(content));
}

uint32_t content_add(struct content *content, struct profile *profile)
{
	uint32_t blob = content_add_row(content, profile);
	content_attach(content, profile, blob);
	return blob;
}

struct content *content_find(const struct profile *profile, uint32_t blob)
{
	return g_hash_table_lookup(profile->contents, GUINT_TO_POINTER(blob));
}
