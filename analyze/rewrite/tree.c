#include "analyze/rewrite/tree.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/os/file.h"
#include "base/text.h"

int tree_create(const char *path, GError **error)
{
	// The archive that it comes from is private too.
	g_autoptr(GDir) listing =
		g_mkdir_with_parents(path, 0700) ? NULL : g_dir_open(path, 0, NULL);
	if (listing && g_dir_read_name(listing)) {
		fail(error, ERROR_SYSTEM, "%s is not empty: name a new folder with -o", path);
		return -1;
	}
	int tree = listing ? open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
	if (tree < 0)
		fail_errno(error, "cannot make the folder %s", path);
	return tree;
}

char *tree_path(const char *name)
{
	// Exactly two leading slashes would be kept.
	return g_canonicalize_filename(name + strspn(name, "/"), "/");
}

static int open_parent(int tree, const char *path)
{
	if (strlen(path) >= PATH_MAX / 2) {
		errno = ENAMETOOLONG;
		return -1;
	}
	g_auto(GStrv) parts = g_strsplit(path + 1, "/", -1);
	int folder = fcntl(tree, F_DUPFD_CLOEXEC, 0);
	for (char **part = parts; folder >= 0 && part[0] && part[1]; part++) {
		AUTO_CLOSE int parent = folder;
		if (mkdirat(parent, *part, 0777) && errno != EEXIST)
			return -1;
		folder = openat(parent, *part, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	}
	return folder;
}

int tree_create_file(int tree, const char *path, unsigned mode)
{
	AUTO_CLOSE int folder = open_parent(tree, path);
	return folder < 0 ? -1
			  : openat(folder, text_base_name(path),
				   O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
}

bool tree_link(int tree, const char *path, const char *target)
{
	g_autoptr(GString) relative = g_string_new(NULL);
	for (const char *slash = path; (slash = strchr(slash + 1, '/'));)
		g_string_append(relative, "../");
	g_string_append(relative, target + 1);
	AUTO_CLOSE int folder = open_parent(tree, path);
	return folder >= 0 && !symlinkat(relative->str, folder, text_base_name(path));
}

void tree_remove_file(int tree, const char *path)
{
	AUTO_CLOSE int folder = open_parent(tree, path);
	unlinkat(folder, text_base_name(path), 0);
}

bool tree_name_is_at_fault(int cause)
{
	return cause == EEXIST || cause == ENOTDIR || cause == EISDIR || cause == ELOOP ||
	       cause == ENAMETOOLONG || cause == ENOENT || cause == EINVAL || cause == EILSEQ;
}
