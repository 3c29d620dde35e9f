#include "base/os/draft.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/os/file.h"

#define LOOK_FLAGS (O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC)

static const char *volatile unfinished_path;

static void remove_unfinished(int number)
{
	if (unfinished_path)
		unlink(unfinished_path);
	(void)raise(number);
}

void draft_remove_on_signal(const struct draft *draft)
{
	static const int signals[] = { SIGINT, SIGTERM, SIGHUP, SIGXFSZ };
	unfinished_path = draft->path;
	for (size_t i = 0; i < G_N_ELEMENTS(signals); i++) {
		struct sigaction old;
		struct sigaction new = { .sa_handler = remove_unfinished,
					 .sa_flags = SA_RESETHAND };
		if (sigaction(signals[i], NULL, &old) == 0 && old.sa_handler == SIG_DFL)
			sigaction(signals[i], &new, NULL);
	}
}

// A file system without locks is no reason not to write. NFS gives a reader only a shared one.
bool draft_lock(int fd)
{
	if (flock(fd, LOCK_EX | LOCK_NB) == 0 ||
	    (errno == EBADF && flock(fd, LOCK_SH | LOCK_NB) == 0) || errno != EWOULDBLOCK)
		return true;
	errno = EBUSY;
	return false;
}

void draft_name(struct draft *draft, const char *place)
{
	static const char letters[] =
		"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789";
	char suffix[] = "XXXXXX";
	for (char *at = suffix; *at; at++)
		*at = letters[g_random_int() % strlen(letters)];
	*draft = (struct draft){ g_strdup(place), g_strconcat(place, ".part-", suffix, NULL),
				 .lock = -1, .reserved = -1 };
}

int draft_open(struct draft *draft, mode_t mode)
{
	draft->lock = open(draft->path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
	if (draft->lock < 0) {
		draft_leave(draft);
		return -1;
	}
	draft_lock(draft->lock);
	return fcntl(draft->lock, F_DUPFD_CLOEXEC, 3);
}

bool draft_is_reserved(const struct draft *draft)
{
	struct stat held, named;
	return fstat(draft->reserved, &held) == 0 && stat(draft->place, &named) == 0 &&
	       held.st_dev == named.st_dev && held.st_ino == named.st_ino;
}

bool draft_reserve(struct draft *draft)
{
	if (draft_is_reserved(draft))
		return true;
	fd_clear(&draft->reserved);
	AUTO_CLOSE int fd = open(draft->place, LOOK_FLAGS);
	if (fd < 0)
		return errno != EMFILE && errno != ENFILE;
	if (!draft_lock(fd))
		return false;
	draft->reserved = fd_steal(&fd);
	// Another draft may have come and gone between the opening and the locking.
	errno = EBUSY;
	return draft_is_reserved(draft);
}

void draft_leave(struct draft *draft)
{
	if (unfinished_path == draft->path)
		unfinished_path = NULL;
	g_clear_pointer(&draft->path, g_free);
}

static bool rename_to_free_name(const char *from, const char *to)
{
	if (renameat2(AT_FDCWD, from, AT_FDCWD, to, RENAME_NOREPLACE) == 0)
		return true;
	if (errno != EINVAL && errno != ENOSYS)
		return false;
	// NFS lacks that flag, and some FUSE file systems lack links too.
	if (link(from, to) == 0)
		return unlink(from) == 0;
	return errno != EEXIST && rename(from, to) == 0;
}

bool draft_fill(struct draft *draft)
{
	if (!rename_to_free_name(draft->path, draft->place))
		return false;
	draft_leave(draft);
	return true;
}

bool draft_replace(struct draft *draft, const char *keep_as)
{
	if (draft_fill(draft))
		return true;
	if (errno != EEXIST || !draft_reserve(draft))
		return false;
	if (keep_as ? rename(draft->place, keep_as) : rename(draft->path, draft->place))
		return false;
	if (keep_as && !draft_fill(draft)) {
		int cause = errno == EEXIST ? EBUSY : errno;
		rename_to_free_name(keep_as, draft->place);
		errno = cause;
		return false;
	}
	draft_leave(draft);
	fd_clear(&draft->reserved);
	return true;
}

void draft_clear(struct draft *draft)
{
	if (!draft->place)
		return;
	if (draft->path)
		unlink(draft->path);
	draft_leave(draft);
	fd_clear(&draft->lock);
	fd_clear(&draft->reserved);
	g_clear_pointer(&draft->place, g_free);
}

bool draft_is_at(const char *path)
{
	AUTO_CLOSE int fd = open(path, LOOK_FLAGS);
	return fd >= 0 && flock(fd, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK;
}
