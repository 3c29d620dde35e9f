#include "capture/record/supervisor/shelf.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "archive/container/file.h"
#include "base/error.h"
#include "base/os/file.h"
#include "capture/record/plan.h"

#define EXTENSION ".opar"

struct shelved {
	char *path;
	struct draft draft; // not open for a stream, nor once the archive is finished
	bool has_samples;
};

static void shelved_free(struct shelved *archive)
{
	draft_clear(&archive->draft);
	g_free(archive->path);
	g_free(archive);
}
typedef struct shelved Shelved;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Shelved, shelved_free)

/** Names sort by time, also across restarts of the recorder. */
static char *rotated_path(const char *output, unsigned number)
{
	g_autoptr(GDateTime) now = g_date_time_new_now_utc();
	g_autofree char *time = g_date_time_format(now, "%Y%m%dT%H%M%SZ");
	size_t stem =
		strlen(output) - (g_str_has_suffix(output, EXTENSION) ? strlen(EXTENSION) : 0);
	return g_strdup_printf("%.*s-%s-%04u" EXTENSION, (int)stem, output, time, number);
}

static int open_single(struct shelved *archive, GError **error)
{
	if (container_path_is_stream(archive->path))
		return container_open_stream(archive->path, error);
	AUTO_CLOSE int fd = container_open_draft(&archive->draft, archive->path, error);
	return fd >= 0 && (draft_fill(&archive->draft) || container_reserve(&archive->draft, error))
		       ? fd_steal(&fd)
		       : -1;
}

// Another recorder may have used this name within this second.
static int open_rotated(struct shelf *shelf, struct shelved *archive, GError **error)
{
	do {
		draft_clear(&archive->draft);
		g_free(archive->path);
		archive->path = rotated_path(shelf->options->output, ++shelf->last_number);
		AUTO_CLOSE int fd = container_open_draft(&archive->draft, archive->path, error);
		if (fd < 0 || draft_fill(&archive->draft))
			return fd_steal(&fd);
	} while (errno == EEXIST);
	fail_errno(error, "cannot create %s", archive->path);
	return -1;
}

int shelf_create(struct shelf *shelf, const char **path, GError **error)
{
	g_autoptr(Shelved) archive = g_new0(struct shelved, 1);
	archive->path = g_strdup(shelf->options->output);
	int fd = options_rotate(shelf->options) ? open_rotated(shelf, archive, error)
						: open_single(archive, error);
	if (fd >= 0) {
		*path = archive->path;
		g_queue_push_tail(&shelf->open, g_steal_pointer(&archive));
	}
	return fd;
}

static void announce(struct shelf *shelf, struct shelved *archive)
{
	const struct record_options *options = shelf->options;
	if (shelf->is_announced)
		return;
	shelf->is_announced = true;
	if ((!archive->draft.path || container_take_place(&archive->draft, CONTAINER_KEEP_OLD,
							  &shelf->kept, &shelf->error)) &&
	    options->on_samples)
		options->on_samples(options->user, &shelf->error);
}

void shelf_note_samples(struct shelf *shelf, bool goes_on)
{
	struct shelved *archive = g_queue_peek_tail(&shelf->open);
	if (!archive)
		return;
	archive->has_samples = shelf->holds_samples = true;
	if (goes_on)
		announce(shelf, archive);
}

static uint64_t finished_size(const struct shelf *shelf)
{
	uint64_t size = 0;
	struct stat info;
	for (const GList *link = shelf->finished.head; link; link = link->next)
		size += stat(((struct shelved *)link->data)->path, &info) ? 0 : info.st_size;
	return size;
}

static bool is_overfull(const struct shelf *shelf)
{
	const struct record_options *options = shelf->options;
	return (options->keep && shelf->finished.length > options->keep) ||
	       (options->max_size && shelf->finished.length > 1 &&
		finished_size(shelf) > options->max_size - options_archive_budget(options));
}

// An archive without samples pushes out none that has some.
static GList *choose_to_remove(const struct shelf *shelf)
{
	GList *link = shelf->finished.head;
	if (!((struct shelved *)shelf->finished.tail->data)->has_samples)
		while (((struct shelved *)link->data)->has_samples)
			link = link->next;
	return link;
}

static void remove_surplus(struct shelf *shelf)
{
	while (is_overfull(shelf)) {
		GList *link = choose_to_remove(shelf);
		const struct shelved *archive = link->data;
		// A command that is rewriting it would only put it back. It goes at the next turn.
		if (draft_is_at(archive->path))
			return;
		unlink(archive->path);
		shelved_free(link->data);
		g_queue_delete_link(&shelf->finished, link);
	}
}

void shelf_retire(struct shelf *shelf)
{
	g_autoptr(Shelved) archive = g_queue_pop_head(&shelf->open);
	if (!archive)
		return;
	if (archive->has_samples)
		announce(shelf, archive);
	if (archive->has_samples && archive->draft.path) {
		g_queue_push_head(&shelf->open, g_steal_pointer(&archive));
		return;
	}
	shelf->is_discarded = archive->draft.path != NULL;
	draft_clear(&archive->draft);
	if (options_rotate(shelf->options) && (shelf->options->keep || shelf->options->max_size)) {
		g_queue_push_tail(&shelf->finished, g_steal_pointer(&archive));
		remove_surplus(shelf);
	}
}

bool shelf_close(struct shelf *shelf, bool started, struct feedback *feedback, GError **error)
{
	for (const GList *link = shelf->open.head; link; link = link->next) {
		struct shelved *archive = link->data;
		if (archive->has_samples && archive->draft.path) {
			feedback_note(feedback, "%s is left as it was; the new samples are in %s",
				      archive->path, archive->draft.path);
			draft_leave(&archive->draft);
		} else if (!started && archive->draft.place && !archive->draft.path) {
			unlink(archive->path);
		}
	}
	if (shelf->kept && !g_str_has_suffix(shelf->kept, ".old"))
		feedback_note(feedback, "the earlier %s is kept as %s", shelf->options->output,
			      shelf->kept);
	g_queue_clear_full(&shelf->open, (GDestroyNotify)shelved_free);
	g_queue_clear_full(&shelf->finished, (GDestroyNotify)shelved_free);
	g_clear_pointer(&shelf->kept, g_free);
	if (!shelf->error)
		return true;
	g_propagate_error(error, g_steal_pointer(&shelf->error));
	return false;
}
