#include "cli/top/feed.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "archive/container/tar.h"
#include "archive/store/layout.h"
#include "archive/store/reader.h"
#include "base/error.h"
#include "base/os/file.h"
#include "base/os/folder.h"
#include "base/quantity.h"
#include "base/text.h"
#include "capture/target/launch.h"
#include "capture/target/tasks.h"
#include "cli/common/messages.h"
#include "cli/common/sampling.h"

#define PIECE_TIME (10 * SECOND) // pieces are read whole
#define MOST_STORE_SIZE (2 * (uint64_t)GIB)

/** It removes the folder once we and the recorder have gone, even by SIGKILL. */
static bool start_janitor(struct feed *feed, GError **error)
{
	int ends[2];
	if (pipe2(ends, O_CLOEXEC))
		return fail_errno(error, "cannot make a pipe");
	AUTO_CLOSE int theirs = ends[0];
	feed->lifeline = ends[1];
	pid_t pid = fork();
	feed->janitor = MAX(pid, 0);
	if (pid)
		return pid > 0 || fail_errno(error, "cannot start a process");
	setsid();
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		close(fd);
	close(feed->lifeline);
	char nothing;
	(void)!TEMP_FAILURE_RETRY(read(theirs, &nothing, 1));
	folder_remove(feed->folder);
	_exit(EXIT_SUCCESS);
}

static int notes_end = -1; // in the recorder

static void send_note(const char *text)
{
	dprintf(notes_end, "warning: %s\n", text);
}

G_NORETURN static void run_recorder(struct top_options *top, const char *store, int output)
{
	prctl(PR_SET_PDEATHSIG, SIGTERM);
	if (output >= 0) {
		AUTO_CLOSE int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);
		if (isatty(STDERR_FILENO))
			dup2(output, STDERR_FILENO);
		dup2(output, STDOUT_FILENO);
		if (isatty(STDIN_FILENO))
			dup2(nothing, STDIN_FILENO);
	} else {
		dup2(STDERR_FILENO, STDOUT_FILENO);
	}
	struct record_options *options = &top->sampling->options;
	options->output = store;
	options->is_store = true;
	options->rotate_time = PIECE_TIME;
	options->max_age = MAX(top->window, SAVED_TIME) + PIECE_TIME;
	options->max_size = MOST_STORE_SIZE;
	struct record_result result;
	GError *error = NULL;
	if (!sampling_record(top->sampling, feedback_new(send_note, NULL), &result, &error)) {
		dprintf(notes_end, "%s\n", text_clean(error->message));
		_exit(g_error_matches(error, OPAR_ERROR, ERROR_USAGE) ? EXIT_USAGE : EXIT_FAILURE);
	}
	if (result.end == RECORD_END_TARGET || result.end == RECORD_END_ESCAPE)
		dprintf(notes_end, "the target has %s\n",
			result.end == RECORD_END_TARGET ? "exited" : "gone out of sight");
	// A command that we have ended has not failed.
	bool has_status = result.wait_status >= 0 && result.end != RECORD_END_SIGNAL;
	_exit(has_status ? launch_exit_status(result.wait_status) : EXIT_SUCCESS);
}

static bool make_pipe(int *ours, int *theirs, GError **error)
{
	int ends[2];
	if (pipe2(ends, O_CLOEXEC))
		return fail_errno(error, "cannot make a pipe");
	*ours = ends[0];
	*theirs = ends[1];
	fcntl(*ours, F_SETFL, O_NONBLOCK);
	return true;
}

static bool start_recorder(struct feed *feed, struct top_options *options, bool captures_output,
			   GError **error)
{
	AUTO_CLOSE int notes = -1;
	AUTO_CLOSE int output = -1;
	if (!make_pipe(&feed->notes, &notes, error) ||
	    (captures_output && !make_pipe(&feed->output, &output, error)))
		return false;
	pid_t pid = fork();
	if (!pid) {
		fd_clear(&feed->notes);
		fd_clear(&feed->output);
		notes_end = notes;
		run_recorder(options, feed->store, output);
	}
	feed->recorder = MAX(pid, 0);
	return pid > 0 || fail_errno(error, "cannot start the recorder");
}

bool feed_open(struct feed *feed, struct top_options *options, bool captures_output, GError **error)
{
	*feed = (struct feed){ .notes = -1, .output = -1, .lifeline = -1 };
	if (options->store) {
		feed->store = g_strdup(options->store);
		g_autoptr(Input) input = input_open(options->store, error);
		return input &&
		       (store_recognize(input) ||
			fail(error, ERROR_USAGE,
			     "%s is not a store; `opar record --store` makes one, and `opar "
			     "report` reads archives",
			     options->store));
	}
	if (!(feed->folder = g_dir_make_tmp("opar-top-XXXXXX", error)))
		return false;
	feed->store = g_build_filename(feed->folder, "store", NULL);
	return start_janitor(feed, error) && start_recorder(feed, options, captures_output, error);
}

struct relative {
	pid_t pid;
	int64_t start_time;
};

void feed_stop(struct feed *feed)
{
	if (!feed->recorder)
		return;
	g_autoptr(GArray) pids = tasks_list_family(&feed->recorder, 1);
	feed->family = g_array_new(false, false, sizeof(struct relative));
	for (unsigned i = 0; i < pids->len; i++) {
		pid_t pid = g_array_index(pids, pid_t, i);
		struct task_stat stat;
		if (task_read_stat(pid, &stat))
			g_array_append_vals(feed->family,
					    &(struct relative){ pid, stat.start_time }, 1);
	}
	kill(feed->recorder, SIGTERM);
}

// A shell passes no signal on. This comes last, so that a server may end its workers in its own
// way.
static void end_orphans(const GArray *family)
{
	for (unsigned i = 0; i < family->len; i++) {
		const struct relative *relative = &g_array_index(family, struct relative, i);
		struct task_stat stat;
		if (task_read_stat(relative->pid, &stat) && stat.start_time == relative->start_time)
			kill(relative->pid, SIGTERM);
	}
}

bool feed_reap(struct feed *feed)
{
	int status;
	if (!feed->recorder || waitpid(feed->recorder, &status, WNOHANG) <= 0)
		return false;
	feed->recorder = 0;
	feed->status = launch_exit_status(status);
	return true;
}

/**
 * Only a piece that still grows is changed in place. For the rest, a link is as good as a copy.
 * The recorder goes on, so a file may have gone or be met twice. Returns false with errno set.
 */
static bool keep_file(const char *old, const char *new)
{
	AUTO_CLOSE int from =
		g_str_has_suffix(old, PIECE_EXTENSION) ? open(old, O_RDONLY | O_CLOEXEC) : -1;
	struct stat status;
	if (from < 0 || fstat(from, &status) || tar_has_end(from, status.st_size))
		return !link(old, new) || errno == ENOENT || errno == EEXIST;
	AUTO_CLOSE int to = open(new, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	return to >= 0 && fd_copy(to, from, 0, status.st_size);
}

static bool keep_part(const char *from, const char *to, const char *part, GError **error)
{
	g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
	g_ptr_array_add(paths, g_strconcat("/", part, NULL));
	for (unsigned i = 0; i < paths->len; i++) {
		g_autofree char *old = g_strconcat(from, paths->pdata[i], NULL);
		g_autofree char *new = g_strconcat(to, paths->pdata[i], NULL);
		g_autoptr(GDir) entries = g_dir_open(old, 0, NULL);
		if (entries ? mkdir(new, 0700) != 0 : !keep_file(old, new))
			return fail_errno(error, "cannot write to %s", g_get_tmp_dir());
		for (const char *name; entries && (name = g_dir_read_name(entries));)
			g_ptr_array_add(paths, g_strconcat(paths->pdata[i], "/", name, NULL));
	}
	return true;
}

bool feed_freeze(struct feed *feed, GError **error)
{
	if (!feed->folder)
		return true;
	feed->frozen = g_build_filename(feed->folder, "paused", NULL);
	bool is_kept = !mkdir(feed->frozen, 0700) ||
		       fail_errno(error, "cannot write to %s", g_get_tmp_dir());
	// A file is stored before any piece names it, so in this order none is missed.
	is_kept = is_kept && keep_part(feed->store, feed->frozen, STORE_MARK, error) &&
		  keep_part(feed->store, feed->frozen, STORE_PIECES, error) &&
		  keep_part(feed->store, feed->frozen, STORE_FILES, error);
	if (!is_kept)
		feed_thaw(feed);
	return is_kept;
}

void feed_thaw(struct feed *feed)
{
	if (feed->frozen)
		folder_remove(feed->frozen);
	g_clear_pointer(&feed->frozen, g_free);
}

const char *feed_store(const struct feed *feed)
{
	return feed->frozen ?: feed->store;
}

void feed_close(struct feed *feed)
{
	if (feed->family)
		end_orphans(feed->family);
	g_clear_pointer(&feed->family, g_array_unref);
	if (feed->folder)
		folder_remove(feed->folder);
	if (feed->janitor) {
		kill(feed->janitor, SIGKILL);
		TEMP_FAILURE_RETRY(waitpid(feed->janitor, NULL, 0));
	}
	fd_clear(&feed->lifeline);
	fd_clear(&feed->notes);
	fd_clear(&feed->output);
	g_free(feed->store);
	g_free(feed->folder);
	g_free(feed->frozen);
}
