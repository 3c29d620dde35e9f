#include "cli/oprofile/session_slot.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"

enum {
	OPEN_FOLDERS = 32
};

void session_slot_free(struct session_slot *slot)
{
	fd_clear(&slot->lock);
	g_free(slot->path);
	g_free(slot->current);
	g_free(slot->previous);
	g_free(slot->retired);
	g_free(slot);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
	return remove(path);
}

static bool remove_tree(const char *path, GError **error)
{
	return nftw(path, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS | FTW_MOUNT) == 0 ||
	       errno == ENOENT || fail_errno(error, "cannot remove %s", path);
}

static bool move_if_there(const char *from, const char *to, GError **error)
{
	return rename(from, to) == 0 || errno == ENOENT ||
	       fail_errno(error, "cannot rename %s to %s", from, to);
}

static bool is_empty(const char *path)
{
	g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);
	return folder ? !g_dir_read_name(folder) : access(path, F_OK) != 0;
}

// The oldest run is only set aside, so that a mistyped command costs nothing.
static bool rotate(struct session_slot *slot, GError **error)
{
	if (is_empty(slot->current))
		return true;
	slot->rotated = remove_tree(slot->retired, error) &&
			move_if_there(slot->previous, slot->retired, error) &&
			move_if_there(slot->current, slot->previous, error);
	return slot->rotated;
}

static uint64_t last_number(const char *path)
{
	uint64_t last = 0;
	g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);
	for (const char *name; folder && (name = g_dir_read_name(folder));) {
		char *end;
		uint64_t number = g_ascii_strtoull(name, &end, 10);
		if (g_str_equal(end, ".opar") && number < UINT64_MAX)
			last = MAX(last, number);
	}
	return last;
}

static bool make_folder(const char *path, GError **error)
{
	return g_mkdir_with_parents(path, 0777) == 0 ||
	       fail_errno(error, "cannot make the session folder %s", path);
}

static bool lock(struct session_slot *slot, const char *samples, GError **error)
{
	slot->lock = open(samples, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (slot->lock < 0)
		return fail_errno(error, "cannot open %s", samples);
	// A file system without locks is no reason not to record.
	if (flock(slot->lock, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK)
		return true;
	return fail(error, ERROR_USAGE,
		    "another operf is recording into %s; give this one its own --session-dir",
		    samples);
}

struct session_slot *session_slot_take(const char *session, bool append, GError **error)
{
	g_autofree char *samples = g_build_filename(session, "samples", NULL);
	g_autoptr(SessionSlot) slot = g_new(struct session_slot, 1);
	*slot = (struct session_slot){ .current = g_build_filename(samples, "current", NULL),
				       .previous = g_build_filename(samples, "previous", NULL),
				       .retired = g_build_filename(samples, ".retired", NULL),
				       .lock = -1 };
	if (!make_folder(samples, error) || !lock(slot, samples, error) ||
	    !(append || rotate(slot, error)) || !make_folder(slot->current, error))
		return NULL;
	slot->path = g_strdup_printf("%s/%04" PRIu64 ".opar", slot->current,
				     last_number(slot->current) + 1);
	return g_steal_pointer(&slot);
}

bool session_slot_finish(struct session_slot *slot, bool recorded, GError **error)
{
	if (recorded)
		return remove_tree(slot->retired, error);
	unlink(slot->path);
	return !slot->rotated || (move_if_there(slot->previous, slot->current, error) &&
				  move_if_there(slot->retired, slot->previous, error));
}
