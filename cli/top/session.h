// A run of `opar top`. session.c has its course, screen.c its keys and its drawing.
#pragma once

#include "cli/top/feed.h"
#include "cli/top/job.h"
#include "cli/top/view.h"

struct session {
	struct top_options *options;
	struct feed feed;
	struct top_view view;
	struct sheet sheet;
	bool is_stale; // the view has changed since the sheet was begun
	bool is_paused, wants_save, wants_end;
	char **events; // all that there are, if the view has one of them

	GPtrArray *notes; // distinct lines of clean text, for the user to see at the end too
	char *message;	  // for the last line of the screen, until the next key
	GString *output;  // of the command, not yet passed on

	// Of the screen.
	unsigned cursor, first_line, nr_lines_shown;
	char *chosen; // the key of the cursor's row, once the user has moved it

	// Private to session.c.
	struct job render, save;
	char *saved_name;
	GString *partial_note;
	int input, signals;
	bool has_screen, has_had_samples, has_expired, is_interrupted;
	int write_error;
	int64_t began, render_began, next_render, deadline;
	int64_t render_since; // the date at which its window begins
	unsigned nr_tables;
};

static inline void session_tell(struct session *session, const char *text)
{
	g_free(session->message);
	session->message = g_strdup(text);
}

/** Acts on all the keys that have been pressed. */
void screen_read_keys(struct session *session);
void screen_draw(struct session *session);
