#include "archive/model/blobs.h"

#include <sys/mman.h>
#include <unistd.h>

#include "archive/container/content.h"
#include "base/error.h"
#include "base/os/file.h"

uint32_t blob_add_file(struct profile *profile, int fd, GError **error)
{
	g_autoptr(Content) content = content_of_file(fd, error);
	return content ? content_add(content, profile) : 0;
}

uint32_t blob_add_bytes(struct profile *profile, GBytes *bytes)
{
	g_autoptr(Content) content = content_of_bytes(bytes);
	return content_add(content, profile);
}

bool blob_is_present(const struct profile *profile, uint32_t blob)
{
	return content_find(profile, blob) != NULL;
}

bool blob_stream(const struct profile *profile, uint32_t blob, blob_part_fn consume, void *user,
		 GError **error)
{
	const struct content *content = content_find(profile, blob);
	if (!content)
		return fail(error, ERROR_NOT_FOUND, "its copy is not in the archive");
	for (uint32_t i = 0; i < content_nr_parts(content->size); i++) {
		g_autoptr(GBytes) part = content_read_part(content, i, error);
		if (!part ||
		    !consume(g_bytes_get_data(part, NULL), g_bytes_get_size(part), user, error))
			return false;
	}
	return true;
}

static bool write_part(const void *data, size_t size, void *fd, GError **error)
{
	return fd_write_all(*(int *)fd, data, size) || fail_errno(error, "cannot unpack it");
}

int blob_open(const struct profile *profile, uint32_t blob, GError **error)
{
	AUTO_CLOSE int fd = memfd_create("opar", MFD_CLOEXEC);
	if (fd < 0) {
		fail_errno(error, "cannot unpack it");
		return -1;
	}
	if (!blob_stream(profile, blob, write_part, &fd, error))
		return -1;
	lseek(fd, 0, SEEK_SET);
	return fd_steal(&fd);
}

static bool append_part(const void *data, size_t size, void *all, GError **error)
{
	g_string_append_len(all, data, size);
	return true;
}

GBytes *blob_read(const struct profile *profile, uint32_t blob, GError **error)
{
	g_autoptr(GString) all = g_string_new(NULL);
	if (!blob_stream(profile, blob, append_part, all, error))
		return NULL;
	return g_string_free_to_bytes(g_steal_pointer(&all));
}

bool blob_verify(const struct profile *profile, uint32_t blob, GError **error)
{
	const struct content *content = content_find(profile, blob);
	return content ? content_verify(content, error)
		       : fail(error, ERROR_NOT_FOUND, "its copy is not in the archive");
}

void sha256_hex(const void *data, size_t size, char hex[SHA256_HEX_SIZE])
{
	struct sha256_ctx hash;
	sha256_init(&hash);
	if (size)
		sha256_update(&hash, size, data);
	sha256_finish_hex(&hash, hex);
}

const char *blob_name(const struct profile *profile, uint32_t blob)
{
	profile_for_each(profile, TABLE_LINK, id)
		if (profile_link(profile, id)->blob == blob)
			return profile_string(profile, profile_link(profile, id)->name);
	return "a file";
}
