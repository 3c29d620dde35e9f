#include "archive/member_list.h"

#include <dirent.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "archive/libarchive.h"
#include "base/error.h"
#include "base/file.h"
#include "base/limits.h"

#define MAX_NAME_LENGTH 100 // ours are shorter
#define MAX_FOLDER_DEPTH 2

G_DEFINE_AUTOPTR_CLEANUP_FUNC(DIR, closedir)

static bool add_member(struct member_list *list, const char *name, struct member_place place,
		       GError **error)
{
	if (list->nr_members++ == LIMIT_MEMBERS)
		return fail(error, ERROR_LIMIT, "it has more members than the limit of %d",
			    LIMIT_MEMBERS);
	if (g_str_has_prefix(name, "./"))
		name += 2;
	if (strlen(name) <= MAX_NAME_LENGTH)
		g_hash_table_replace(list->places, g_strdup(name),
				     g_memdup2(&place, sizeof(place)));
	return true;
}

static bool is_zero(int fd, uint64_t offset, size_t size)
{
	static const char zeros[2 * TAR_BLOCK];
	char bytes[sizeof(zeros)];
	return fd_read_at(fd, bytes, size, offset) == (ssize_t)size &&
	       memcmp(bytes, zeros, size) == 0;
}

static bool list_tar(struct member_list *list, const struct input *input, GError **error)
{
	g_autoptr(ArchiveReader) reader = archive_read_new();
	archive_read_support_format_tar(reader);
	// Without this, a damaged first header would hide every member after it.
	archive_read_set_format(reader, ARCHIVE_FORMAT_TAR);
	lseek(input->fd, 0, SEEK_SET);
	int status = archive_read_open_fd(reader, input->fd, 8 * TAR_BLOCK);
	uint64_t end = 0;
	while (status != ARCHIVE_FATAL && status != ARCHIVE_EOF) {
		struct archive_entry *entry;
		status = archive_read_next_header(reader, &entry);
		list->damaged |= status == ARCHIVE_RETRY || status == ARCHIVE_FAILED;
		if (status != ARCHIVE_OK && status != ARCHIVE_WARN)
			continue;
		struct member_place place = { archive_filter_bytes(reader, 0),
					      archive_entry_size(entry) };
		if (place.offset > input->size || place.size > input->size - place.offset)
			break;
		size_t padding = -place.size % TAR_BLOCK;
		list->untidy |= !is_zero(input->fd, place.offset + place.size, padding);
		end = place.offset + place.size + padding;
		const char *name = archive_entry_pathname(entry);
		if (name && archive_entry_filetype(entry) == AE_IFREG &&
		    !add_member(list, name, place, error))
			return false;
	}
	list->cut = status != ARCHIVE_EOF || input->cut;
	list->untidy |= !is_zero(input->fd, end, 2 * TAR_BLOCK);
	return true;
}

// Symbolic links are not followed: a stranger's tar must not lead outside its folder.
static bool list_folder(struct member_list *list, int parent, const char *name, const char *prefix,
			unsigned depth, GError **error)
{
	int fd = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	g_autoptr(DIR) folder = fd < 0 ? NULL : fdopendir(fd);
	if (!folder)
		return fail_errno(error, "cannot list %s", *prefix ? prefix : "it");
	for (const struct dirent *entry; (entry = readdir(folder));) {
		struct stat status;
		if (entry->d_name[0] == '.' ||
		    fstatat(fd, entry->d_name, &status, AT_SYMLINK_NOFOLLOW) != 0)
			continue;
		bool is_folder = S_ISDIR(status.st_mode);
		g_autofree char *path =
			g_strconcat(prefix, entry->d_name, is_folder ? "/" : "", NULL);
		bool is_ours =
			g_str_has_prefix(path, "segments/") || g_str_has_prefix(path, "files/");
		if (is_folder && is_ours && depth < MAX_FOLDER_DEPTH &&
		    !list_folder(list, fd, entry->d_name, path, depth + 1, error))
			return false;
		if (S_ISREG(status.st_mode) &&
		    !add_member(list, path, (struct member_place){ 0, status.st_size }, error))
			return false;
	}
	return true;
}

bool member_list_read(struct member_list *list, const struct input *input, GError **error)
{
	*list = (struct member_list){ g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
							    g_free) };
	return input->is_folder ? list_folder(list, input->fd, ".", "", 0, error)
				: list_tar(list, input, error);
}

void member_list_clear(struct member_list *list)
{
	g_clear_pointer(&list->places, g_hash_table_unref);
}
