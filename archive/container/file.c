#include "archive/container/file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "archive/container/member.h"
#include "archive/container/tar.h"
#include "archive/container/writer.h"
#include "base/error.h"
#include "base/os/file.h"
#include "base/os/path.h"

enum file_kind {
	FILE_OTHER,
	FILE_CUT_ARCHIVE,
	FILE_WHOLE_ARCHIVE,
};

static bool fail_to_create(const char *path, GError **error)
{
	if (errno == EBUSY)
		return fail(
			error, ERROR_SYSTEM,
			"another opar is writing %s; wait for it, or choose another name with -o",
			path);
	return fail(error, errno == EACCES ? ERROR_DENIED : ERROR_SYSTEM,
		    "cannot create %s: %s; choose another place with -o", path, g_strerror(errno));
}

bool container_path_is_stream(const char *path)
{
	struct stat status;
	return path_descriptor(path) >= 0 || (stat(path, &status) == 0 && !S_ISREG(status.st_mode));
}

int container_open_stream(const char *path, GError **error)
{
	AUTO_CLOSE int fd = path_descriptor(path) >= 0
				    ? path_open_descriptor(path)
				    : open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY);
	struct stat status;
	// The shell may have opened a file for us.
	if (fd < 0 || (fstat(fd, &status) == 0 && S_ISREG(status.st_mode) && !draft_lock(fd))) {
		fail_to_create(path, error);
		return -1;
	}
	if (isatty(fd)) {
		fail(error, ERROR_USAGE,
		     "an archive is not for a terminal; redirect it, or name a file with -o");
		return -1;
	}
	return fd_steal(&fd);
}

static int open_named(struct draft *draft, GError **error)
{
	errno = ENOENT;
	int fd = *draft->place ? draft_open(draft, 0600) : -1;
	if (fd < 0) {
		fail_to_create(draft->place, error);
		draft_clear(draft);
	}
	return fd;
}

int container_open_draft(struct draft *draft, const char *path, GError **error)
{
	draft_name(draft, path);
	return open_named(draft, error);
}

bool container_reserve(struct draft *draft, GError **error)
{
	return draft_reserve(draft) || fail_to_create(draft->place, error);
}

static enum file_kind kind_of(const char *path)
{
	struct stat status;
	if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
		return FILE_OTHER;
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	char name[sizeof(MEMBER_HEADER)];
	if (fd_read_at(fd, name, sizeof(name), 0) != sizeof(name) ||
	    memcmp(name, MEMBER_HEADER, sizeof(name)) != 0)
		return FILE_OTHER;
	return tar_has_end(fd, status.st_size) ? FILE_WHOLE_ARCHIVE : FILE_CUT_ARCHIVE;
}

bool container_is_cut(const char *path)
{
	return kind_of(path) == FILE_CUT_ARCHIVE;
}

// Only an archive is ever pushed out, and a whole one only by another, so that recordings that fail
// one after the other leave the last good one.
static bool may_push_out(const char *path, const char *kept)
{
	enum file_kind kind = kind_of(kept);
	return kind != FILE_OTHER && kind <= kind_of(path) && !draft_is_at(kept);
}

static char *name_for_keeping(const char *path, enum container_save_mode mode)
{
	for (unsigned i = 1;; i++) {
		g_autofree char *name = i == 1 ? g_strconcat(path, ".old", NULL)
					       : g_strdup_printf("%s.old.%u", path, i);
		struct stat status;
		if (lstat(name, &status) != 0 ||
		    (mode == CONTAINER_KEEP_OLD && may_push_out(path, name)))
			return g_steal_pointer(&name);
	}
}

bool container_take_place(struct draft *draft, enum container_save_mode mode, char **kept,
			  GError **error)
{
	if (draft_fill(draft))
		return true;
	if (errno != EEXIST || !draft_reserve(draft))
		return fail_to_create(draft->place, error);
	g_autofree char *name =
		mode == CONTAINER_REPLACE ? NULL : name_for_keeping(draft->place, mode);
	if (!draft_replace(draft, name))
		return fail_to_create(draft->place, error);
	if (kept)
		*kept = g_steal_pointer(&name);
	return true;
}

bool container_file_open(struct container_file *file, const char *path, GError **error)
{
	*file = (struct container_file){ .path = g_strdup(path), .fd = -1 };
	if (container_path_is_stream(path))
		return true;
	draft_name(&file->draft, path);
	draft_remove_on_signal(&file->draft);
	file->fd = open_named(&file->draft, error);
	return file->fd >= 0 && container_reserve(&file->draft, error);
}

static bool write_archive(const struct container_file *file, const struct profile *profile,
			  struct feedback *feedback, GError **error)
{
	const char *name = g_str_equal(file->path, "-") ? "standard output" : file->path;
	g_autoptr(ContainerWriter) writer =
		container_writer_new(fcntl(file->fd, F_DUPFD_CLOEXEC, 3), name, error);
	return writer && container_writer_add_profile(writer, profile, feedback, error) &&
	       container_writer_finish(writer, error);
}

static bool prepare_to_replace(const struct container_file *file, GError **error)
{
	struct stat old;
	if (stat(file->path, &old) == 0) {
		// Only root may give a file away. If it stays ours, so do the permissions.
		bool is_given = fchown(file->fd, old.st_uid, old.st_gid) == 0;
		fchmod(file->fd, old.st_mode & (is_given ? 0777 : 0700));
	}
	// There will be no other copy.
	return fsync(file->fd) == 0 || fail_errno(error, "cannot write %s", file->path);
}

bool container_file_save(struct container_file *file, const struct profile *profile,
			 enum container_save_mode mode, struct feedback *feedback, GError **error)
{
	if (!file->draft.place) {
		file->fd = container_open_stream(file->path, error);
		return file->fd >= 0 && write_archive(file, profile, feedback, error);
	}
	if (!write_archive(file, profile, feedback, error))
		return false;
	// Other programs know nothing of our locks, and may have put a file there meanwhile.
	if (mode == CONTAINER_REPLACE && !draft_is_reserved(&file->draft))
		mode = CONTAINER_KEEP_ORIGINAL;
	return (mode != CONTAINER_REPLACE || prepare_to_replace(file, error)) &&
	       container_take_place(&file->draft, mode, &file->kept, error);
}

void container_file_clear(struct container_file *file)
{
	if (file->path)
		fd_clear(&file->fd);
	draft_clear(&file->draft);
	g_clear_pointer(&file->path, g_free);
	g_clear_pointer(&file->kept, g_free);
}

bool container_save(const struct profile *profile, const char *path, enum container_save_mode mode,
		    struct feedback *feedback, GError **error)
{
	g_auto(ContainerFile) file = { 0 };
	return container_file_open(&file, path, error) &&
	       container_file_save(&file, profile, mode, feedback, error);
}
