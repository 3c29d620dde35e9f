#include "capture/live/supervisor/shelf.h"

#include <sys/stat.h>
#include <unistd.h>

#include "archive/container_file.h"
#include "base/file.h"
#include "capture/live/plan.h"

#define EXTENSION ".opar"

/** Names sort by time, also across restarts of the recorder. */
static char *rotated_path(const char *output, unsigned number)
{
	g_autoptr(GDateTime) now = g_date_time_new_now_utc();
	g_autofree char *time = g_date_time_format(now, "%Y%m%dT%H%M%SZ");
	size_t stem =
		strlen(output) - (g_str_has_suffix(output, EXTENSION) ? strlen(EXTENSION) : 0);
	return g_strdup_printf("%.*s-%s-%04u" EXTENSION, (int)stem, output, time, number);
}

int shelf_create(struct shelf *shelf, const char **path, GError **error)
{
	const char *output = shelf->options->output;
	shelf->nr_created++;
	char *name = options_rotate(shelf->options) ? rotated_path(output, shelf->nr_created)
						    : g_strdup(output);
	g_queue_push_tail(&shelf->open, name);
	*path = name;
	if (container_path_is_stream(name))
		return container_open_stream(name, error);
	g_auto(Draft) draft = { 0 };
	AUTO_CLOSE int fd = container_open_draft(&draft, name, error);
	return fd >= 0 && container_take_place(&draft, CONTAINER_KEEP_OLD, NULL, error) ? fd_steal(&fd) : -1;
}

static uint64_t finished_size(const struct shelf *shelf)
{
	uint64_t size = 0;
	struct stat info;
	for (const GList *path = shelf->finished.head; path; path = path->next)
		size += stat(path->data, &info) ? 0 : info.st_size;
	return size;
}

static bool is_overfull(const struct shelf *shelf)
{
	const struct record_options *options = shelf->options;
	return (options->keep && shelf->finished.length > options->keep) ||
	       (options->max_size && shelf->finished.length > 1 &&
		finished_size(shelf) > options->max_size - options_archive_budget(options));
}

void shelf_retire(struct shelf *shelf)
{
	char *path = g_queue_pop_head(&shelf->open);
	if (!path || (!shelf->options->keep && !shelf->options->max_size)) {
		g_free(path);
		return;
	}
	g_queue_push_tail(&shelf->finished, path);
	while (is_overfull(shelf)) {
		g_autofree char *oldest = g_queue_pop_head(&shelf->finished);
		unlink(oldest);
	}
}

void shelf_clear(struct shelf *shelf)
{
	g_queue_clear_full(&shelf->open, g_free);
	g_queue_clear_full(&shelf->finished, g_free);
}
