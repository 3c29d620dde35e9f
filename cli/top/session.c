#include "cli/top/session.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/limits.h"
#include "base/os/file.h"
#include "base/quantity.h"
#include "base/text.h"
#include "capture/target/clock.h"
#include "capture/target/launch.h"
#include "cli/commands/commands.h"
#include "cli/common/messages.h"
#include "cli/top/terminal.h"

#define MOST_OUTPUT_HELD MIB
#define MOST_NOTES 100
#define FIRST_INTERVAL (300 * MILLISECOND) // until there are samples
#define PATIENCE (10 * SECOND)		   // for the files that a first plain table needs
#define LONGEST_POLL SECOND

static int64_t date_now(void)
{
	return g_get_real_time() / 1000 * MILLISECOND;
}

static void add_note(struct session *session, const char *line)
{
	g_autofree char *text = text_clean(line + (g_str_has_prefix(line, "opar: ") ? 6 : 0));
	if (!*text || g_ptr_array_find_with_equal_func(session->notes, text, g_str_equal, NULL))
		return;
	if (session->notes->len == MOST_NOTES)
		g_ptr_array_remove_index(session->notes, 0);
	if (session->has_screen)
		session_tell(session, text);
	else
		cli_say("%s", text);
	g_ptr_array_add(session->notes, g_steal_pointer(&text));
}

static void add_notes(struct session *session, const char *text, size_t size)
{
	g_autofree char *whole = g_strndup(text ?: "", size);
	g_auto(GStrv) lines = g_strsplit(whole, "\n", -1);
	for (char **line = lines; *line; line++)
		add_note(session, *line);
}

/** Reads a bounded amount, so that a command that never stops printing cannot starve the keys. */
static bool read_pipe(int *fd, GString *text)
{
	char bytes[65536];
	ssize_t size = *fd < 0 ? -1 : read(*fd, bytes, sizeof(bytes));
	if (size > 0)
		g_string_append_len(text, bytes, size);
	else if (!size)
		fd_clear(fd);
	return size > 0;
}

static void pass_output_on(struct session *session)
{
	(void)fd_write_all(STDOUT_FILENO, session->output->str, session->output->len);
	g_string_truncate(session->output, 0);
}

static void read_feed(struct session *session)
{
	GString *notes = session->partial_note;
	while (read_pipe(&session->feed.notes, notes))
		;
	const char *end = memrchr(notes->str, '\n', notes->len);
	if (end) {
		add_notes(session, notes->str, end - notes->str);
		g_string_erase(notes, 0, end + 1 - notes->str);
	}
	read_pipe(&session->feed.output, session->output);
	if (session->has_screen && session->output->len < MOST_OUTPUT_HELD)
		return;
	// It goes to the terminal's ordinary screen, where it would have been without us.
	if (session->has_screen)
		terminal_release();
	pass_output_on(session);
}

static void read_signals(struct session *session)
{
	struct signalfd_siginfo info;
	while (read(session->signals, &info, sizeof(info)) == sizeof(info)) {
		if (info.ssi_signo == SIGCHLD)
			continue;
		if (session->wants_end)
			launch_pass_signal(session->feed.recorder, (int)info.ssi_signo,
					   info.ssi_code);
		session->wants_end = session->is_interrupted = true;
	}
	session->wants_end |= feed_reap(&session->feed);
}

/** Unless it is paused, the window ends with the newest samples. */
static void start_render(struct session *session)
{
	job_cancel(&session->render);
	session->is_stale = false;
	session->render_began = clock_now();
	struct top_view view = session->view;
	if (!session->is_paused)
		view.dates = (struct date_range){ date_now() - session->options->window };
	pid_t pid = job_fork(&session->render);
	if (!pid) {
		view_render(&view, session->options, feed_store(&session->feed), STDOUT_FILENO);
		_exit(EXIT_SUCCESS);
	}
	session->next_render = clock_now() + session->options->interval;
	session->render_since = view.dates.since;
	if (pid < 0)
		add_note(session, "cannot start a process to read the samples");
}

static void print_sheet(struct session *session)
{
	const struct sheet *sheet = &session->sheet;
	g_autoptr(GString) text = g_string_new(session->nr_tables++ ? "\n" : "");
	for (char **line = sheet->head; *line; line++)
		g_string_append_printf(text, "%s\n", *line);
	for (char **line = sheet->body; *line; line++)
		g_string_append_printf(text, "%s\n", *line);
	if (!fd_write_all(STDOUT_FILENO, text->str, text->len)) {
		session->write_error = errno;
		session->wants_end = true;
	}
	session->wants_end |= session->nr_tables == session->options->nr_tables;
}

/** Returns whether there is a new sheet. */
static bool collect_render(struct session *session, bool waits)
{
	int status;
	g_autoptr(GBytes) result = NULL;
	g_autoptr(GBytes) messages = NULL;
	if (!job_collect(&session->render, waits, &status, &result, &messages))
		return false;
	// Reading never takes more than half of a CPU.
	int64_t now = clock_now(), taken = now - session->render_began;
	session->next_render = MAX(session->next_render, now + taken);
	struct sheet *sheet = &session->sheet;
	if (status || !sheet_decode(sheet, result)) {
		add_note(session, "warning: the process that reads the samples has died");
		sheet_clear(sheet);
		return false;
	}
	// A screen gets its missing names later, but what is printed stays as it is.
	bool is_early = sheet->awaits_files && !session->has_screen && session->feed.recorder &&
			now - session->began < PATIENCE;
	if ((!sheet->end || is_early) && !session->has_had_samples && !session->options->store) {
		sheet_clear(sheet);
		session->next_render = now + FIRST_INTERVAL;
		return false;
	}
	add_notes(session, g_bytes_get_data(messages, NULL), g_bytes_get_size(messages));
	session->has_had_samples = true;
	if (sheet->end && !session->is_paused)
		session->view.dates = (struct date_range){ session->render_since, sheet->end };
	// The columns of several events would push the names off the screen.
	if (session->has_screen && !session->view.event && g_strv_length(sheet->events) > 1) {
		session->events = g_steal_pointer(&sheet->events);
		session->view.event = g_strdup(*session->events);
		session->is_stale = true;
		sheet_clear(sheet);
	}
	return true;
}

static char *find_free_name(void)
{
	int64_t now = date_now();
	g_autoptr(GDateTime) wall =
		g_date_time_new_from_unix_utc(now / SECOND + date_local_offset(now));
	g_autofree char *stem = g_date_time_format(wall, "top-%Y%m%d-%H%M%S");
	char *name = g_strconcat(stem, ".opar", NULL);
	for (unsigned i = 2; !faccessat(AT_FDCWD, name, F_OK, AT_SYMLINK_NOFOLLOW); i++) {
		g_free(name);
		name = g_strdup_printf("%s-%u.opar", stem, i);
	}
	return name;
}

static void start_save(struct session *session)
{
	session->wants_save = false;
	session_tell(session, "saving the last minute...");
	if (session->save.pid)
		return;
	g_free(session->saved_name);
	session->saved_name = find_free_name();
	pid_t pid = job_fork(&session->save);
	if (pid < 0)
		add_note(session, "cannot start a process to save the samples");
	if (pid)
		return;
	int64_t end = session->is_paused ? session->view.dates.until : date_now();
	date_text since, until;
	date_iso(since, end - SAVED_TIME);
	date_iso(until, end);
	char *words[] = { "opar top",
			  "--since",
			  since,
			  "--until",
			  until,
			  "-o",
			  session->saved_name,
			  "--",
			  (char *)feed_store(&session->feed),
			  NULL };
	_exit(command_merge.run(G_N_ELEMENTS(words) - 1, words));
}

static void collect_save(struct session *session, bool waits)
{
	int status;
	g_autoptr(GBytes) result = NULL;
	g_autoptr(GBytes) messages = NULL;
	if (!job_collect(&session->save, waits, &status, &result, &messages))
		return;
	g_autofree char *said =
		g_strndup(g_bytes_get_data(messages, NULL) ?: "", g_bytes_get_size(messages));
	const char *last = strrchr(g_strchomp(said), '\n');
	last = last ? last + 1 : said;
	g_autofree char *text =
		status ? g_strconcat("not saved: ",
				     strchr(last, ' ') ? strchr(last, ' ') + 1 : last, NULL)
		       : g_strconcat("saved the last minute as ", session->saved_name, NULL);
	add_note(session, text);
	session_tell(session, session->notes->pdata[session->notes->len - 1]);
}

static bool is_refreshed(const struct session *session)
{
	return !session->is_paused && !session->render.pid &&
	       session->view.page < NR_ANALYSED_PAGES;
}

static void await_anything(struct session *session, int64_t time)
{
	struct pollfd states[] = { { session->has_screen ? session->input : -1, POLLIN },
				   { session->signals, POLLIN },
				   { session->feed.notes, POLLIN },
				   { session->feed.output, POLLIN } };
	int64_t left = CLAMP(time - clock_now(), 0, LONGEST_POLL);
	poll(states, G_N_ELEMENTS(states), (int)((left + MILLISECOND - 1) / MILLISECOND));
	session->wants_end |= (states[0].revents & (POLLHUP | POLLERR)) != 0;
	read_signals(session);
	read_feed(session);
}

static void watch(struct session *session)
{
	while (!session->wants_end) {
		if (session->has_screen)
			screen_read_keys(session);
		if (session->wants_save)
			start_save(session);
		if (session->view.page >= NR_ANALYSED_PAGES)
			job_cancel(&session->render);
		else if (session->is_stale ||
			 (is_refreshed(session) && clock_now() >= session->next_render))
			start_render(session);
		if (collect_render(session, false) && !session->has_screen)
			print_sheet(session);
		collect_save(session, false);
		if (session->has_screen)
			screen_draw(session);
		if (session->wants_end ||
		    (session->is_stale && session->view.page < NR_ANALYSED_PAGES))
			continue;
		await_anything(session,
			       MIN(session->deadline,
				   is_refreshed(session) ? session->next_render : INT64_MAX));
		session->has_expired = clock_now() >= session->deadline;
		session->wants_end |= session->has_expired;
	}
}

static void leave_screen(struct session *session)
{
	if (!session->has_screen)
		return;
	terminal_release();
	session->has_screen = false;
	pass_output_on(session);
	for (unsigned i = 0; i < session->notes->len; i++)
		cli_say("%s", (char *)session->notes->pdata[i]);
}

/** What ends by itself leaves its last table, since the screen goes with it. */
static void finish(struct session *session)
{
	bool wants_table =
		session->has_expired ||
		(!session->options->store && !session->feed.recorder && !session->is_interrupted);
	int64_t end = date_now();
	job_cancel(&session->render);
	leave_screen(session);
	feed_stop(&session->feed);
	while (session->feed.recorder)
		await_anything(session, INT64_MAX);
	read_feed(session);
	collect_save(session, true);
	if (!wants_table || session->write_error)
		return;
	feed_thaw(&session->feed);
	struct top_view *view = &session->view;
	view->page = PAGE_FUNCTIONS;
	view->nr_rows = session->options->nr_rows;
	view->dates = (struct date_range){ end - session->options->window };
	session->is_paused = true;
	start_render(session);
	if (collect_render(session, true))
		print_sheet(session);
}

/** Returns where keys come from, or -1 if plain tables are to be printed. */
static int find_keys(const struct top_options *options)
{
	if (options->is_plain || options->nr_tables || !isatty(STDOUT_FILENO))
		return -1;
	g_autoptr(GError) error = NULL;
	if (!terminal_check(&error)) {
		cli_say("printing plain tables: %s", error->message);
		return -1;
	}
	return isatty(STDIN_FILENO) ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
				    : open("/dev/tty", O_RDONLY | O_CLOEXEC);
}

static void run(struct session *session)
{
	// Only now, so that the recorder and its command have inherited none of this.
	sigset_t taken;
	launch_take_signals(&taken, NULL);
	sigaddset(&taken, SIGQUIT);
	sigprocmask(SIG_BLOCK, &taken, NULL);
	session->signals = signalfd(-1, &taken, SFD_CLOEXEC | SFD_NONBLOCK);
	g_autoptr(GError) error = NULL;
	session->has_screen = session->input >= 0 && terminal_open(session->input, &error);
	if (error)
		cli_say("printing plain tables: %s", error->message);
	int64_t duration = session->options->duration;
	session->began = clock_now();
	session->deadline = duration ? session->began + duration : INT64_MAX;
	watch(session);
	finish(session);
	fd_clear(&session->signals);
}

int top_run(struct top_options *options)
{
	struct session session = { options,
				   .view = { .own = options->own, .nr_rows = options->nr_rows },
				   .notes = g_ptr_array_new_with_free_func(g_free),
				   .output = g_string_new(NULL),
				   .partial_note = g_string_new(NULL),
				   .input = find_keys(options) };
	g_autoptr(GError) error = NULL;
	if (feed_open(&session.feed, options, session.input >= 0, &error))
		run(&session);
	int status = error ? cli_fail(error) : session.feed.status;
	if (session.write_error && session.write_error != EPIPE) {
		cli_say("cannot write the table: %s", g_strerror(session.write_error));
		status = EXIT_FAILURE;
	}
	feed_close(&session.feed);
	sheet_clear(&session.sheet);
	g_ptr_array_unref(session.notes);
	g_string_free(session.output, true);
	g_string_free(session.partial_note, true);
	g_strfreev(session.events);
	char *texts[] = { session.view.function, session.view.thread, session.view.event,
			  session.message,	 session.chosen,      session.saved_name };
	for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
		g_free(texts[i]);
	return status;
}
