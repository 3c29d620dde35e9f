#include "cli/oprofile/session_slot.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/file.h>
#include <unistd.h>

#include "archive/container/file.h"
#include "base/error.h"
#include "base/os/file.h"
#include "base/os/folder.h"

#define RUN_FORMAT "%s/%04" PRIu64 ".opar"

void session_slot_free(struct session_slot *slot)
{
	fd_clear(&slot->lock);
	g_free(slot->path);
	g_free(slot->output);
	g_free(slot->samples);
	g_free(slot->current);
	g_free(slot->next);
	g_free(slot);
}

static bool remove_tree(const char *path, GError **error)
{
	return folder_remove(path) || fail_errno(error, "cannot remove %s", path);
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
	char *samples = g_build_filename(session, "samples", NULL);
	g_autoptr(SessionSlot) slot = g_new(struct session_slot, 1);
	*slot = (struct session_slot){ .samples = samples,
				       .current = g_build_filename(samples, "current", NULL),
				       .next = g_build_filename(samples, "unfinished", NULL),
				       .lock = -1 };
	if (!make_folder(samples, error) || !lock(slot, samples, error))
		return NULL;
	slot->is_waiting = !append && !is_empty(slot->current);
	const char *folder = slot->is_waiting ? slot->next : slot->current;
	if ((slot->is_waiting && !remove_tree(slot->next, error)) || !make_folder(folder, error))
		return NULL;
	uint64_t number = last_number(folder) + 1;
	slot->output = g_strdup_printf(RUN_FORMAT, folder, number);
	slot->path = g_strdup_printf(RUN_FORMAT, slot->current, number);
	return g_steal_pointer(&slot);
}

static bool is_one_cut_run(const char *folder)
{
	g_autofree char *run = g_strdup_printf(RUN_FORMAT, folder, (uint64_t)1);
	return last_number(folder) == 1 && container_is_cut(run);
}

bool session_slot_promote(struct session_slot *slot, GError **error)
{
	if (!slot->is_waiting)
		return true;
	g_autofree char *previous = g_build_filename(slot->samples, "previous", NULL);
	g_autofree char *interrupted = g_build_filename(slot->samples, "interrupted", NULL);
	// Runs that fail one after the other must leave the last good one.
	bool keeps_previous =
		is_one_cut_run(slot->current) && !is_empty(previous) && !is_one_cut_run(previous);
	const char *aside = keeps_previous ? interrupted : previous;
	slot->is_waiting = !remove_tree(aside, error) ||
			   !move_if_there(slot->current, aside, error) ||
			   !move_if_there(slot->next, slot->current, error);
	return !slot->is_waiting;
}

void session_slot_discard(struct session_slot *slot)
{
	unlink(slot->output);
	if (slot->is_waiting)
		rmdir(slot->next);
}
