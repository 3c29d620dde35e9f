#include "capture/record/supervisor/view.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/os/file.h"
#include "base/os/in_root.h"
#include "base/text.h"
#include "capture/target/tasks.h"

enum {
	ID_REAL = 0,
	ID_FILE_SYSTEM = 3
}; // on a status file's lines of IDs

/** A set-ID program acts for the user who ran it, and gets no more than that user. */
static uint32_t file_id(const char *status, const char *key)
{
	g_autoptr(GArray) ids = task_status_numbers(status, key);
	if (ids->len <= ID_FILE_SYSTEM)
		return UNPRIVILEGED_ID;
	uint32_t real = g_array_index(ids, uint32_t, ID_REAL);
	return real ? real : g_array_index(ids, uint32_t, ID_FILE_SYSTEM);
}

/** Capabilities in another user namespace mean nothing in ours. */
static uint32_t read_capabilities(int folder, const char *status)
{
	struct stat theirs;
	struct stat ours;
	if (fstatat(folder, "ns/user", &theirs, 0) || stat("/proc/self/ns/user", &ours) ||
	    theirs.st_ino != ours.st_ino)
		return 0;
	return text_number_after(status, "\nCapEff:", 16);
}

/** statx() tells it only from Linux 5.8 on. */
static uint32_t read_mount_id(int fd)
{
	g_autofree char *text = file_text("/proc/self/fdinfo/%d", fd);
	return text_number_after(text, "\nmnt_id:", 10);
}

static char *make_key(const struct view *view)
{
	struct statx root = { 0 };
	struct stat mounts = { 0 };
	statx(view->root, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_INO, &root);
	fstat(view->mounts, &mounts);
	const struct credentials *who = &view->credentials;
	GString *key = g_string_new(NULL);
	g_string_printf(key, "%d %u %llu %ju %u %u %x", view->is_guess, read_mount_id(view->root),
			root.stx_ino, (uintmax_t)mounts.st_ino, who->uid, who->gid,
			who->capabilities);
	for (unsigned i = 0; i < who->groups->len; i++)
		g_string_append_printf(key, " %u", g_array_index(who->groups, gid_t, i));
	return g_string_free(key, false);
}

struct view *view_observe(pid_t tid, const char *status)
{
	g_autofree char *path = g_strdup_printf("/proc/%d", tid);
	AUTO_CLOSE int folder = open(path, O_PATH | O_CLOEXEC);
	int root = openat(folder, "root", O_PATH | O_CLOEXEC);
	if (root < 0)
		return NULL;
	struct view *view = g_new0(struct view, 1);
	view->root = root;
	view->mounts = openat(folder, "ns/mnt", O_RDONLY | O_CLOEXEC);
	view->credentials = (struct credentials){ .uid = file_id(status, "Uid"),
						  .gid = file_id(status, "Gid"),
						  .groups = task_status_numbers(status, "Groups") };
	if (view->credentials.uid == 0)
		view->credentials.capabilities = read_capabilities(folder, status);
	view->key = make_key(view);
	return view;
}

struct view *view_guess(const struct view *view)
{
	struct view *guess = g_new0(struct view, 1);
	guess->root = fcntl(view->root, F_DUPFD_CLOEXEC, 0);
	guess->mounts = fcntl(view->mounts, F_DUPFD_CLOEXEC, 0);
	guess->credentials = view->credentials;
	g_array_ref(guess->credentials.groups);
	guess->is_guess = true;
	guess->key = make_key(guess);
	return guess;
}

const struct view *view_for_file(const struct view *view, int fd)
{
	struct stat info;
	bool is_own = view->basis && !fstat(fd, &info) && info.st_uid == view->credentials.uid &&
		      !(info.st_mode & (S_IWGRP | S_IWOTH));
	return is_own ? view->basis : view;
}

void view_free(struct view *view)
{
	fd_clear(&view->root);
	fd_clear(&view->mounts);
	g_array_unref(view->credentials.groups);
	g_free(view->key);
	g_free(view);
}

/** Opens for reading what the O_PATH descriptor @handle stands for. */
static int reopen_regular(int handle)
{
	struct stat info;
	if (fstat(handle, &info))
		return -1;
	if (!S_ISREG(info.st_mode)) {
		errno = EINVAL;
		return -1;
	}
	g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", handle);
	return open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
}

int trusted_open(const char *path)
{
	AUTO_CLOSE int handle = open(path, O_PATH | O_CLOEXEC);
	return handle < 0 ? -1 : reopen_regular(handle);
}

/** Files that the kernel makes up may never end, or show each reader its own secrets. */
static bool is_made_up(int handle)
{
	struct statfs info;
	return fstatfs(handle, &info) || info.f_type == PROC_SUPER_MAGIC ||
	       info.f_type == SYSFS_MAGIC || info.f_type == DEBUGFS_MAGIC ||
	       info.f_type == TRACEFS_MAGIC;
}

struct lookup {
	int root;
	const char *path;
	enum name_origin origin;
};

static int look_up(const void *what)
{
	const struct lookup *lookup = what;
	static const enum link_rule rules[] = { [NAME_FROM_KERNEL] = LINKS_REFUSED,
						[NAME_OF_JIT_FILE] = LINKS_NOT_LAST,
						[NAME_FROM_FILE] = LINKS_FOLLOWED };
	AUTO_CLOSE int handle = in_root_open(lookup->root, lookup->path, rules[lookup->origin]);
	if (handle < 0)
		return -1;
	if (is_made_up(handle)) {
		errno = EINVAL;
		return -1;
	}
	return reopen_regular(handle);
}

static int open_below(const struct view *view, int root, const char *path, enum name_origin origin)
{
	static const struct credentials anyone = { UNPRIVILEGED_ID, UNPRIVILEGED_ID };
	bool unsure = view->is_guess && origin == NAME_FROM_FILE;
	return privileges_open_as(unsure ? &anyone : &view->credentials, look_up,
				  &(struct lookup){ root, path, origin });
}

int view_open(const struct view *view, const char *path, enum name_origin origin)
{
	return open_below(view, view->root, path, origin);
}

int view_open_here(const struct view *view, const char *path, enum name_origin origin)
{
	AUTO_CLOSE int root = open("/", O_PATH | O_CLOEXEC);
	return open_below(view, root, path, origin);
}
