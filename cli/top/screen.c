#include "base/quantity.h"
#include "base/text.h"
#include "cli/top/session.h"
#include "cli/top/terminal.h"

#define LEAST_BODY_LINES 3
#define LEAST_WIDTH 40 // of the text, whatever that of the screen
#define MOST_ROWS 1000
#define MOST_OUTPUT_SHOWN ((size_t)64 * 1024)
#define HINTS "q quit  ? help  c callers  a code  o own  t threads  e event  p pause  s save"

static const char help[] =
	"Up, Down, j, k   Choose a row, or scroll; also Page Up, Page Down, Home and End\n"
	"Enter, Right     The chosen function's callers, or the chosen thread's functions\n"
	"Esc, Left        Back\n"
	"c                The callers and callees of the chosen function\n"
	"a                Its code, annotated; again, to have instructions with its source or not\n"
	"o                Charge samples to your own code, or stop doing so\n"
	"T                Order by total, or by self again\n"
	"t                Threads\n"
	"e                The next event\n"
	"p, Space         Pause, or go on. Recording continues, and the other keys work\n"
	"s                Save the last minute as a new archive in the current folder\n"
	"l                Warnings, and what the command has printed\n"
	"?, h             This help\n"
	"q, Ctrl-C        Quit, which also ends a command that top has started\n"
	"\n"
	"Self is what fell in a function's own code. Total adds what it called.";

static void replace(char **place, const char *text)
{
	char *copy = g_strdup(text);
	g_free(*place);
	*place = copy;
}

static bool is_table(enum top_page page)
{
	return page == PAGE_FUNCTIONS || page == PAGE_THREADS;
}

/** A sheet of another page is never shown under this one's title. */
static void turn_to(struct session *session, enum top_page page)
{
	session->view.page = page;
	session->cursor = 0;
	session->first_line = page == PAGE_OUTPUT ? UINT_MAX : 0;
	replace(&session->chosen, page == PAGE_FUNCTIONS ? session->view.function : NULL);
	sheet_clear(&session->sheet);
	session->is_stale = true;
}

static void toggle_page(struct session *session, enum top_page page)
{
	turn_to(session, session->view.page == page ? PAGE_FUNCTIONS : page);
}

static const char *key_at_cursor(const struct session *session)
{
	char **keys = session->sheet.keys;
	return keys && session->cursor < g_strv_length(keys) ? keys[session->cursor] : NULL;
}

static void open_function(struct session *session, enum top_page page)
{
	struct top_view *view = &session->view;
	if (view->page == PAGE_FUNCTIONS && key_at_cursor(session)) {
		replace(&view->function, key_at_cursor(session));
	} else if (view->page != PAGE_CALLERS && view->page != PAGE_ANNOTATION) {
		session_tell(session, "choose a function first");
		return;
	}
	view->assembly ^= page == PAGE_ANNOTATION && view->page == page;
	turn_to(session, page);
}

static void go_into(struct session *session)
{
	if (session->view.page == PAGE_THREADS && key_at_cursor(session)) {
		replace(&session->view.thread, key_at_cursor(session));
		replace(&session->view.function, NULL);
		turn_to(session, PAGE_FUNCTIONS);
	} else if (session->view.page == PAGE_FUNCTIONS) {
		open_function(session, PAGE_CALLERS);
	}
}

static void show_threads(struct session *session)
{
	replace(&session->view.thread, NULL);
	toggle_page(session, PAGE_THREADS);
}

static void go_back(struct session *session)
{
	if (session->view.page != PAGE_FUNCTIONS)
		turn_to(session, PAGE_FUNCTIONS);
	else if (session->view.thread)
		show_threads(session);
}

static void next_event(struct session *session)
{
	char **event = session->events;
	if (!session->view.event) {
		session_tell(session, "there is only one event; -e and --off-cpu add others");
		return;
	}
	while (*event && !g_str_equal(*event++, session->view.event))
		;
	replace(&session->view.event, *event ?: *session->events);
	turn_to(session, session->view.page);
}

static void toggle_pause(struct session *session)
{
	g_autoptr(GError) error = NULL;
	if (!session->is_paused && !session->view.dates.until) {
		session_tell(session, "there is nothing to pause yet");
	} else if (session->save.pid) {
		session_tell(session, "wait until the archive is saved");
	} else if (!session->is_paused && !feed_freeze(&session->feed, &error)) {
		g_prefix_error(&error, "not paused: ");
		session_tell(session, error->message);
	} else {
		if (session->is_paused)
			feed_thaw(&session->feed);
		session->is_paused ^= true;
		session->is_stale = true;
	}
}

static void move(struct session *session, int64_t distance)
{
	char **keys = session->sheet.keys;
	if (!is_table(session->view.page) || !keys || !*keys) {
		session->first_line = CLAMP(session->first_line + distance, 0, INT32_MAX);
		return;
	}
	session->cursor = CLAMP(session->cursor + distance, 0, (int64_t)g_strv_length(keys) - 1);
	replace(&session->chosen, session->cursor ? keys[session->cursor] : NULL);
}

static void press(struct session *session, int key)
{
	struct top_view *view = &session->view;
	int64_t page = MAX(session->nr_lines_shown, 2) - 1;
	switch (key) {
	case PRESS_UP:
	case PRESS_DOWN:
		move(session, key == PRESS_UP ? -1 : 1);
		break;
	case PRESS_PAGE_UP:
	case PRESS_PAGE_DOWN:
		move(session, key == PRESS_PAGE_UP ? -page : page);
		break;
	case PRESS_HOME:
	case PRESS_END:
		move(session, key == PRESS_HOME ? INT32_MIN : INT32_MAX);
		break;
	case PRESS_INTO:
		go_into(session);
		break;
	case PRESS_BACK:
		go_back(session);
		break;
	case 'c':
	case 'a':
		open_function(session, key == 'c' ? PAGE_CALLERS : PAGE_ANNOTATION);
		break;
	case 'o':
	case 'T':
		*(key == 'o' ? &view->own : &view->by_total) ^= true;
		turn_to(session, view->page);
		break;
	case 't':
		show_threads(session);
		break;
	case 'e':
		next_event(session);
		break;
	case 'p':
	case ' ':
		toggle_pause(session);
		break;
	case 's':
		session->wants_save = true;
		break;
	case 'l':
		toggle_page(session, PAGE_OUTPUT);
		break;
	case '?':
	case 'h':
		toggle_page(session, PAGE_HELP);
		break;
	case 'q':
		session->wants_end = true;
		break;
	default:
		break;
	}
}

void screen_read_keys(struct session *session)
{
	for (int key; (key = terminal_read()) != PRESS_NONE;) {
		if (key != PRESS_REDRAW)
			session_tell(session, NULL);
		press(session, key);
	}
	unsigned width, height;
	terminal_size(&width, &height);
	width = MAX(width, LEAST_WIDTH);
	session->is_stale |= width != session->view.width;
	session->view.width = width;
	session->view.nr_rows = MOST_ROWS;
}

static char *make_title(const struct session *session)
{
	static const char *const names[] = { "functions",     "threads", "callers of",
					     "annotation of", "output",	 "help" };
	const struct top_view *view = &session->view;
	GString *title = g_string_new("opar top: ");
	g_string_append_printf(title, "%s%s", session->is_paused ? "PAUSED, " : "",
			       names[view->page]);
	if (view->page == PAGE_CALLERS || view->page == PAGE_ANNOTATION)
		g_string_append_printf(title, " %.*s", (int)strcspn(view->function, "\t"),
				       view->function);
	if (view->page >= NR_ANALYSED_PAGES)
		return g_string_free(title, false);
	g_string_append_printf(title, ", last %g s", (double)session->options->window / SECOND);
	if (view->thread)
		g_string_append_printf(title, ", thread %s", view->thread);
	if (view->event)
		g_string_append_printf(title, ", %s", view->event);
	g_string_append(title, view->own ? ", own code" : "");
	g_string_append(title, view->by_total ? ", by total" : "");
	return g_string_free(title, false);
}

static char **list_output(const struct session *session)
{
	GPtrArray *lines = g_ptr_array_new();
	const GString *output = session->output;
	size_t size = MIN(output->len, MOST_OUTPUT_SHOWN);
	g_autoptr(GString) tail = g_string_new_len(output->str + output->len - size, (gssize)size);
	for (size_t i = 0; i < size; i++)
		if (!tail->str[i] || tail->str[i] == '\t' || tail->str[i] == '\r')
			tail->str[i] = ' ';
	g_auto(GStrv) printed = g_strsplit(tail->str, "\n", -1);
	for (char **line = printed; *line; line++)
		g_ptr_array_add(lines, text_clean(*line));
	for (unsigned i = 0; i < session->notes->len; i++)
		g_ptr_array_add(lines, g_strconcat("opar: ", session->notes->pdata[i], NULL));
	if (!lines->len)
		g_ptr_array_add(lines, g_strdup("There is no warning and no output."));
	g_ptr_array_add(lines, NULL);
	return (char **)g_ptr_array_free(lines, false);
}

/** The cursor stays with its function while the rows change places. */
static void place_cursor(struct session *session, unsigned room)
{
	char **keys = session->sheet.keys;
	session->cursor = MIN(session->cursor, g_strv_length(keys) - 1);
	for (unsigned i = 0; session->chosen && keys[i]; i++)
		if (g_str_equal(keys[i], session->chosen) &&
		    !g_str_equal(keys[session->cursor], session->chosen))
			session->cursor = i;
	session->first_line = MIN(session->first_line, session->cursor);
	if (session->cursor >= session->first_line + room)
		session->first_line = session->cursor + 1 - room;
}

static void draw_body(struct session *session, char **lines, unsigned top, unsigned room)
{
	unsigned count = g_strv_length(lines), last_first = count - MIN(count, room);
	bool has_cursor = session->sheet.keys && *session->sheet.keys;
	if (has_cursor)
		place_cursor(session, room);
	session->first_line = MIN(session->first_line, last_first);
	session->nr_lines_shown = room;
	for (unsigned i = session->first_line; i < count && i < session->first_line + room; i++)
		terminal_put(top + i - session->first_line, lines[i],
			     has_cursor && i == session->cursor);
}

void screen_draw(struct session *session)
{
	unsigned width, height, line = 0;
	terminal_size(&width, &height);
	terminal_erase();
	g_autofree char *title = make_title(session);
	terminal_put(line++, title, true);
	unsigned end = height > LEAST_BODY_LINES ? height - 1 : height;
	if (end < height)
		terminal_put(end, session->message ?: HINTS, true);

	const struct sheet *sheet = &session->sheet;
	g_auto(GStrv) own =
		session->view.page == PAGE_HELP	    ? g_strsplit(help, "\n", -1)
		: session->view.page == PAGE_OUTPUT ? list_output(session)
		: !sheet->body
			? g_strsplit(session->has_had_samples ? "Working..."
							      : "Waiting for the first samples...",
				     "\n", -1)
			: NULL;
	// Without room for all, the lines nearest to the rows stay.
	unsigned nr_head = own ? 0 : g_strv_length(sheet->head);
	unsigned head_room = end - line - MIN(end - line, LEAST_BODY_LINES);
	for (unsigned i = nr_head - MIN(nr_head, head_room); i < nr_head; i++)
		terminal_put(line++, sheet->head[i], false);
	if (line < end)
		draw_body(session, own ?: sheet->body, line, end - line);
	terminal_show();
}
