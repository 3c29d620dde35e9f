// All that is asked of ncurses, which is loaded on use. It looks after Ctrl-Z and resizing.
#pragma once

#include <glib.h>
#include <stdbool.h>

/** Besides characters. */
enum press {
	PRESS_NONE = -1,
	PRESS_UP = 0x1000,
	PRESS_DOWN,
	PRESS_PAGE_UP,
	PRESS_PAGE_DOWN,
	PRESS_HOME,
	PRESS_END,
	PRESS_INTO,
	PRESS_BACK,
	PRESS_REDRAW,
};

/** Leaves the terminal as it is. Fails if it cannot hold a screen. */
bool terminal_check(GError **error);

/** Takes the terminal, with keys from @input. */
bool terminal_open(int input, GError **error);

/** Gives it back as it was. Drawing takes it again. */
void terminal_release(void);

void terminal_size(unsigned *width, unsigned *height);

/** Returns a character or an enum press, and never waits. */
int terminal_read(void);

void terminal_erase(void);

/** Puts clean @text on a line of the screen, cut to its width. */
void terminal_put(unsigned line, const char *text, bool is_marked);
void terminal_show(void);
