#include "base/os/folder.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/os/file.h"
#include "base/sorted.h"

static bool is_folder(int at, const struct dirent *entry)
{
	struct stat status;
	if (entry->d_type != DT_UNKNOWN)
		return entry->d_type == DT_DIR;
	return !fstatat(at, entry->d_name, &status, AT_SYMLINK_NOFOLLOW) && S_ISDIR(status.st_mode);
}

static GPtrArray *list(int at, const char *path, bool marks_folders)
{
	int fd = openat(at, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	DIR *folder = fd < 0 ? NULL : fdopendir(fd);
	if (!folder) {
		fd_clear(&fd);
		return NULL;
	}
	g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
	for (const struct dirent *entry; errno = 0, entry = readdir(folder);)
		if (!g_str_equal(entry->d_name, ".") && !g_str_equal(entry->d_name, ".."))
			g_ptr_array_add(
				names, g_strconcat(entry->d_name,
						   marks_folders && is_folder(fd, entry) ? "/" : "",
						   NULL));
	int cause = errno;
	closedir(folder);
	g_ptr_array_sort(names, sorted_compare_strings);
	errno = cause;
	return cause ? NULL : g_steal_pointer(&names);
}

GPtrArray *folder_list(int at, const char *path)
{
	return list(at, path, false);
}

GPtrArray *folder_list_marked(int at, const char *path)
{
	return list(at, path, true);
}

// Not nftw(): on an overlay a file's device is not its folder's, and FTW_MOUNT would pass it over.
static bool remove_below(const char *path, const struct stat *parent)
{
	struct stat status;
	if (lstat(path, &status))
		return errno == ENOENT;
	bool is_entered = S_ISDIR(status.st_mode) && (!parent || parent->st_dev == status.st_dev);
	g_autoptr(GPtrArray) names = is_entered ? folder_list(AT_FDCWD, path) : NULL;
	for (guint i = 0; names && i < names->len; i++) {
		g_autofree char *entry = g_build_filename(path, names->pdata[i], NULL);
		if (!remove_below(entry, &status))
			return false;
	}
	return remove(path) == 0 || errno == ENOENT;
}

bool folder_remove(const char *path)
{
	return remove_below(path, NULL);
}
