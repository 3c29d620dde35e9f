#include "base/os/in_root.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/fsuid.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/os/file.h"

// The kernel's numbers, which older headers lack.
#ifndef SYS_openat2
#define SYS_openat2 437
#endif
#define HOW_NO_MAGIC_LINKS 0x02
#define HOW_NO_LINKS 0x04
#define HOW_IN_ROOT 0x10
#define MOUNT_FOLLOWS_NO_LINKS 0x2000
#define MAX_LINKS 40

#define RESOLVE_TRIES 8

// The kernel is only ever given one name, and follows nothing. ".." goes back along the trail, so
// a folder that is moved meanwhile cannot lead out.
struct walk {
	GArray *trail; // of descriptors, from the root to where we are
	GString *rest; // of the path
	enum link_rule rule;
	unsigned nr_links;
};

static bool refuse(int cause)
{
	errno = cause;
	return false;
}

static int here(const struct walk *walk)
{
	return g_array_index(walk->trail, int, walk->trail->len - 1);
}

/** What fs.protected_symlinks forbids: a stranger's link in a folder such as /tmp. */
static bool is_planted(int folder, const struct stat *link)
{
	struct stat info;
	return fstat(folder, &info) ||
	       ((info.st_mode & (S_ISVTX | S_IWOTH)) == (S_ISVTX | S_IWOTH) &&
		link->st_uid != info.st_uid && link->st_uid != (uid_t)setfsuid(-1));
}

static bool follow(struct walk *walk, int link, const struct stat *info)
{
	struct statfs system;
	if (walk->rule == LINKS_REFUSED || ++walk->nr_links > MAX_LINKS || fstatfs(link, &system) ||
	    system.f_type == PROC_SUPER_MAGIC || system.f_flags & MOUNT_FOLLOWS_NO_LINKS)
		return refuse(ELOOP);
	if (!walk->rest->len && is_planted(here(walk), info))
		return refuse(EACCES);
	char target[PATH_MAX];
	ssize_t length = readlinkat(link, "", target, sizeof(target));
	if (length <= 0 || length == sizeof(target))
		return refuse(length > 0 ? ENAMETOOLONG : ENOENT);
	g_string_prepend_len(walk->rest, target, length);
	if (*target == '/')
		g_array_set_size(walk->trail, 1);
	return true;
}

static bool step(struct walk *walk)
{
	size_t start = strspn(walk->rest->str, "/");
	size_t length = strcspn(walk->rest->str + start, "/");
	g_autofree char *name = g_strndup(walk->rest->str + start, length);
	g_string_erase(walk->rest, 0, (gssize)(start + length));
	bool goes_up = g_str_equal(name, "..");
	bool stays = !length || g_str_equal(name, ".");

	// Opening "." checks that this is a folder, and one that we may search.
	AUTO_CLOSE int next =
		openat(here(walk), goes_up || stays ? "." : name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
	struct stat info;
	if (next < 0 || fstat(next, &info))
		return false;
	if (goes_up || stays) {
		g_array_set_size(walk->trail, MAX(walk->trail->len - goes_up, 1));
		return true;
	}
	if (S_ISLNK(info.st_mode) && (walk->rest->len || walk->rule != LINKS_NOT_LAST))
		return follow(walk, next, &info);
	g_array_append_vals(walk->trail, &(int){ fd_steal(&next) }, 1);
	return true;
}

int in_root_walk(int root, const char *path, enum link_rule rule)
{
	if (!*path || strlen(path) >= PATH_MAX) {
		errno = *path ? ENAMETOOLONG : ENOENT;
		return -1;
	}
	g_autoptr(GArray) trail = g_array_new(false, false, sizeof(int));
	g_array_set_clear_func(trail, (GDestroyNotify)fd_clear);
	g_array_append_vals(trail, &(int){ fcntl(root, F_DUPFD_CLOEXEC, 0) }, 1);
	g_autoptr(GString) rest = g_string_new(path);
	struct walk walk = { trail, rest, rule };
	while (rest->len)
		if (!step(&walk))
			return -1;
	return fd_steal(&g_array_index(trail, int, trail->len - 1));
}

int in_root_open(int root, const char *path, enum link_rule rule)
{
	struct {
		uint64_t flags, mode, resolve;
	} how = { O_PATH | O_CLOEXEC | (rule == LINKS_NOT_LAST ? O_NOFOLLOW : 0), 0,
		  HOW_IN_ROOT | HOW_NO_MAGIC_LINKS | (rule == LINKS_REFUSED ? HOW_NO_LINKS : 0) };
	// A rename anywhere on the machine can make the kernel unsure of a "..".
	for (int i = 0; i < RESOLVE_TRIES; i++) {
		int fd = (int)syscall(SYS_openat2, root, path, &how, sizeof(how));
		// Older containers answer a call that they do not know with EPERM.
		if (fd < 0 && (errno == ENOSYS || errno == EPERM))
			break;
		if (fd >= 0 || errno != EAGAIN)
			return fd;
	}
	return in_root_walk(root, path, rule);
}
