#include "archive/container/member_list.h"

#include <dirent.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "archive/container/member_scan.h"
#include "base/error.h"
#include "base/hash.h"
#include "base/limits.h"

#define MAX_FOLDER_DEPTH 2

G_DEFINE_AUTOPTR_CLEANUP_FUNC(DIR, closedir)

struct member_list *member_list_new(void)
{
	struct member_list *list = g_new0(struct member_list, 1);
	list->places = g_hash_table_new_full(hash_string, g_str_equal, g_free, g_free);
	return list;
}

void member_list_free(struct member_list *list)
{
	g_hash_table_unref(list->places);
	g_free(list);
}

void member_list_add(struct member_list *list, const char *name, struct member_place place)
{
	if (!member_is_name(name) ||
	    !g_hash_table_replace(list->places, g_strdup(name), g_memdup2(&place, sizeof(place))))
		list->has_others = true;
}

bool member_count(uint32_t *count, GError **error)
{
	return ++*count <= LIMIT_MEMBERS ||
	       fail(error, ERROR_LIMIT, "it has more members than the limit of %d", LIMIT_MEMBERS);
}

// Symbolic links are not followed: a stranger's tar must not lead outside its folder.
static bool list_folder(struct member_list *list, int parent, const char *name, const char *prefix,
			unsigned depth, uint32_t *count, GError **error)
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
		    !list_folder(list, fd, entry->d_name, path, depth + 1, count, error))
			return false;
		if (!S_ISREG(status.st_mode))
			continue;
		if (!member_count(count, error))
			return false;
		member_list_add(list, path, (struct member_place){ 0, status.st_size });
	}
	return true;
}

GPtrArray *member_lists_read(const struct input *input, GError **error)
{
	g_autoptr(GPtrArray) lists =
		g_ptr_array_new_with_free_func((GDestroyNotify)member_list_free);
	g_ptr_array_add(lists, member_list_new());
	uint32_t count = 0;
	bool listed = input->is_folder
			      ? list_folder(lists->pdata[0], input->fd, ".", "", 0, &count, error)
			      : member_scan(lists, input, error);
	return listed ? g_steal_pointer(&lists) : NULL;
}
