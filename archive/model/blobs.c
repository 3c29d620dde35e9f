#include "archive/model/blobs.h"

#include <unistd.h>

#include "base/error.h"
#include "base/os/file.h"

struct content *blob_content(const struct profile *profile, uint32_t blob)
{
	return g_hash_table_lookup(profile->contents, GUINT_TO_POINTER(blob));
}

uint32_t blob_add_row(struct profile *profile, const struct content *content)
{
	struct blob blob = { content->size, profile_add_string(profile, content->sha256) };
	return profile_add_blob(profile, &blob);
}

uint32_t blob_add(struct profile *profile, struct content *content)
{
	uint32_t blob = blob_add_row(profile, content);
	struct content *known = blob_content(profile, blob);
	if (!known || content_offer(known, content))
		g_hash_table_insert(profile->contents, GUINT_TO_POINTER(blob),
				    content_ref(content));
	return blob;
}

uint32_t blob_add_file(struct profile *profile, int fd, GError **error)
{
	g_autoptr(Content) content = content_of_file(fd, error);
	return content ? blob_add(profile, content) : 0;
}

uint32_t blob_add_bytes(struct profile *profile, GBytes *bytes)
{
	g_autoptr(Content) content = content_of_bytes(bytes);
	return blob_add(profile, content);
}

bool blob_is_present(const struct profile *profile, uint32_t blob)
{
	return blob_content(profile, blob) != NULL;
}

static bool check_present(const struct profile *profile, uint32_t blob, GError **error)
{
	return blob_is_present(profile, blob) ||
	       fail(error, ERROR_NOT_FOUND, "its copy is not in the archive");
}

bool blob_stream(const struct profile *profile, uint32_t blob, content_part_fn consume, void *user,
		 GError **error)
{
	return check_present(profile, blob, error) &&
	       content_stream(blob_content(profile, blob), consume, user, error);
}

static bool write_part(const void *data, size_t size, void *fd, GError **error)
{
	return fd_write_all(*(int *)fd, data, size) || fail_errno(error, "cannot unpack it");
}

int blob_open(const struct profile *profile, uint32_t blob, GError **error)
{
	AUTO_CLOSE int fd = fd_open_memory();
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
	return check_present(profile, blob, error) &&
	       content_verify(blob_content(profile, blob), error);
}

const char *blob_name(const struct profile *profile, uint32_t blob)
{
	profile_for_each(profile, TABLE_LINK, id)
		if (profile_link(profile, id)->blob == blob)
			return profile_string(profile, profile_link(profile, id)->name);
	return "a file";
}
