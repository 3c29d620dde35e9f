// What the sources of names share, such as reading the small files of sysfs and tracefs.
#include "capture/events/sources.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

#include "base/os/file.h"
#include "base/os/folder.h"
#include "base/text.h"

int sysfs_open(const char *path)
{
	const char *root = secure_getenv("OPAR_SYSFS");
	g_autofree char *whole = g_build_filename(root && *root ? root : "/sys", path, NULL);
	return open(whole, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

char *sysfs_read(int dir, const char *format, ...)
{
	g_autofree char *path = TEXT_OF_ARGUMENTS(format);

	AUTO_CLOSE int fd = openat(dir, path, O_RDONLY | O_CLOEXEC);
	char text[4096];
	ssize_t size = fd < 0 ? -1 : fd_read_at(fd, text, sizeof(text), 0);
	return size < 0 ? NULL : g_strstrip(g_strndup(text, size));
}

static int compare_names(const void *a, const void *b)
{
	return strverscmp(*(char *const *)a, *(char *const *)b);
}

GPtrArray *sysfs_list(int dir, const char *path)
{
	GPtrArray *names = folder_list(dir, path) ?: g_ptr_array_new_with_free_func(g_free);
	g_ptr_array_sort(names, compare_names);
	return names;
}

void catalog_add(GPtrArray *catalog, enum event_kind kind, const char *name,
		 const char *description)
{
	struct catalog_entry *entry = g_new(struct catalog_entry, 1);
	*entry = (struct catalog_entry){ kind, g_strdup(name), g_strdup(description) };
	g_ptr_array_add(catalog, entry);
}
