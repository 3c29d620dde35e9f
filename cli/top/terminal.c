#include "cli/top/terminal.h"

#define NCURSES_NOMACROS
#include <curses.h>
#include <unistd.h>
#include <wchar.h>

#include "base/error.h"
#include "base/os/library.h"

#define ESCAPE 27
#define ESCAPE_DELAY 50 // milliseconds, to tell that key from the start of another
#define CONTROL(letter) ((letter)&0x1f)

// clang-format off
#define FUNCTIONS(X) \
	X(newterm) X(endwin) X(newwin) X(cbreak) X(noecho) X(keypad) X(nodelay) X(curs_set) \
	X(set_escdelay) X(typeahead) X(getmaxx) X(getmaxy) X(wgetch) X(werase) X(wmove) X(waddnstr) \
	X(wattrset) X(whline) X(clearok) X(wrefresh) X(tigetstr)
// clang-format on

static struct {
	FUNCTIONS(LIBRARY_POINTER)
} curses;
static WINDOW *window;

bool terminal_check(GError **error)
{
	const char *type = g_getenv("TERM");
	if (!type || !*type || g_str_equal(type, "dumb"))
		return fail(error, ERROR_UNSUPPORTED, "TERM names no terminal that has a screen");
	return library_load("libncursesw.so.6", FUNCTIONS(LIBRARY_NAME), &curses, error);
}

bool terminal_open(int input, GError **error)
{
	FILE *keys = fdopen(input, "r");
	// A server seldom knows the newest terminals, and they all do what xterm does.
	if (!keys ||
	    (!curses.newterm(NULL, stdout, keys) && !curses.newterm("xterm", stdout, keys)))
		return fail(error, ERROR_UNSUPPORTED,
			    "terminfo does not describe the terminal '%s'", g_getenv("TERM"));
	window = curses.tigetstr("cup") ? curses.newwin(0, 0, 0, 0) : NULL;
	if (!window) {
		curses.endwin();
		return fail(error, ERROR_UNSUPPORTED, "the terminal '%s' has no screen",
			    g_getenv("TERM"));
	}
	curses.cbreak();
	curses.noecho();
	curses.keypad(window, true);
	curses.nodelay(window, true);
	curses.typeahead(-1);
	curses.set_escdelay(ESCAPE_DELAY);
	curses.curs_set(0);
	return true;
}

void terminal_release(void)
{
	curses.endwin();
}

void terminal_size(unsigned *width, unsigned *height)
{
	*width = MAX(curses.getmaxx(window), 1);
	*height = MAX(curses.getmaxy(window), 1);
}

int terminal_read(void)
{
	static const int presses[][2] = {
		{ ERR, PRESS_NONE },
		{ KEY_UP, PRESS_UP },
		{ 'k', PRESS_UP },
		{ KEY_DOWN, PRESS_DOWN },
		{ 'j', PRESS_DOWN },
		{ KEY_PPAGE, PRESS_PAGE_UP },
		{ KEY_NPAGE, PRESS_PAGE_DOWN },
		{ KEY_HOME, PRESS_HOME },
		{ KEY_END, PRESS_END },
		{ '\n', PRESS_INTO },
		{ '\r', PRESS_INTO },
		{ KEY_ENTER, PRESS_INTO },
		{ KEY_RIGHT, PRESS_INTO },
		{ ESCAPE, PRESS_BACK },
		{ KEY_LEFT, PRESS_BACK },
		{ KEY_BACKSPACE, PRESS_BACK },
		{ KEY_RESIZE, PRESS_REDRAW },
		{ CONTROL('l'), PRESS_REDRAW },
	};
	int key = curses.wgetch(window);
	if (key == KEY_RESIZE || key == CONTROL('l'))
		curses.clearok(window, true);
	for (size_t i = 0; i < G_N_ELEMENTS(presses); i++)
		if (presses[i][0] == key)
			return presses[i][1];
	return key;
}

void terminal_erase(void)
{
	curses.werase(window);
}

void terminal_put(unsigned line, const char *text, bool is_marked)
{
	if (curses.wmove(window, (int)line, 0) == ERR)
		return;
	int room = curses.getmaxx(window);
	(void)curses.wattrset(window, is_marked ? A_REVERSE : A_NORMAL);
	curses.whline(window, ' ', room);
	for (; *text; text = g_utf8_next_char(text)) {
		int width = wcwidth((wchar_t)g_utf8_get_char(text));
		room -= width < 0 ? 1 : width;
		if (room < 0)
			break;
		if (width < 0)
			curses.waddnstr(window, "?", 1);
		else
			curses.waddnstr(window, text, (int)(g_utf8_next_char(text) - text));
	}
}

void terminal_show(void)
{
	curses.wrefresh(window);
}
