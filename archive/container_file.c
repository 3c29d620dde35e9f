// Puts archives under their names, without ever losing the file that had the name before.
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "archive/container_writer.h"
#include "base/draft.h"
#include "base/error.h"
#include "base/file.h"

static int fail_to_create(const char *path, GError **error)
{
	fail(error, errno == EACCES ? ERROR_DENIED : ERROR_SYSTEM,
	     "cannot create %s: %s; choose another place with -o", path, g_strerror(errno));
	return -1;
}

// Standard output, a device or a named pipe: written as it is, and never renamed.
static bool is_stream(const char *path)
{
	struct stat status;
	return g_str_equal(path, "-") || g_str_has_prefix(path, "/dev/fd/") ||
	       g_str_equal(path, "/dev/stdout") ||
	       (stat(path, &status) == 0 && !S_ISREG(status.st_mode));
}

static int open_stream(const char *path, GError **error)
{
	AUTO_CLOSE int fd = g_str_equal(path, "-") ? fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 3)
						   : open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY);
	if (fd < 0)
		return fail_to_create(path, error);
	if (isatty(fd)) {
		fail(error, ERROR_USAGE,
		     "an archive is not for a terminal; redirect it, or name a file with -o");
		return -1;
	}
	return fd_steal(&fd);
}

static bool keep_old(const char *path, GError **error)
{
	g_autofree char *old = g_strconcat(path, ".old", NULL);
	return rename(path, old) == 0 || errno == ENOENT ||
	       fail(error, ERROR_SYSTEM, "cannot keep %s as %s: %s; choose another place with -o",
		    path, old, g_strerror(errno));
}

int container_create(const char *path, GError **error)
{
	if (is_stream(path))
		return open_stream(path, error);
	struct stat status;
	if (lstat(path, &status) == 0 && !keep_old(path, error))
		return -1;
	int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	return fd < 0 ? fail_to_create(path, error) : fd;
}

static bool write_archive(int fd, const char *name, const struct profile *profile,
			  struct feedback *feedback, GError **error)
{
	g_autoptr(ContainerWriter) writer =
		container_writer_new(fcntl(fd, F_DUPFD_CLOEXEC, 3), name, error);
	return writer && container_writer_add_profile(writer, profile, feedback, error) &&
	       container_writer_finish(writer, error);
}

static bool take_place(int fd, struct draft *draft, const char *path, enum container_save_mode mode,
		       GError **error)
{
	struct stat old;
	if (mode == CONTAINER_REPLACE && stat(path, &old) == 0) {
		// Only root may give a file away. If it stays ours, so do the permissions.
		bool is_given = fchown(fd, old.st_uid, old.st_gid) == 0;
		fchmod(fd, old.st_mode & (is_given ? 0777 : 0700));
		// There will be no other copy.
		if (fsync(fd) != 0)
			return fail_errno(error, "cannot write %s", path);
	} else if (!keep_old(path, error)) {
		return false;
	}
	return draft_rename(draft, path) || fail_errno(error, "cannot create %s", path);
}

bool container_save(const struct profile *profile, const char *path, enum container_save_mode mode,
		    struct feedback *feedback, GError **error)
{
	if (is_stream(path)) {
		AUTO_CLOSE int fd = open_stream(path, error);
		const char *name = g_str_equal(path, "-") ? "standard output" : path;
		return fd >= 0 && write_archive(fd, name, profile, feedback, error);
	}
	// Replacing an archive through a symbolic link leaves the link in place.
	g_autofree char *resolved = mode == CONTAINER_REPLACE ? realpath(path, NULL) : NULL;
	if (resolved)
		path = resolved;
	g_auto(Draft) draft = { 0 };
	AUTO_CLOSE int fd = draft_open(&draft, path, 0600);
	if (fd < 0) {
		fail_to_create(path, error);
		return false;
	}
	return write_archive(fd, path, profile, feedback, error) &&
	       take_place(fd, &draft, path, mode, error);
}
