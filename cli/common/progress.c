#include "cli/common/progress.h"

#include <errno.h>
#include <glib.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/os/file.h"
#include "base/os/ticker.h"
#include "base/text.h"

#define DELAY (G_USEC_PER_SEC / 2) // work that ends sooner shows none
#define INTERVAL (G_USEC_PER_SEC / 10)
#define ERASE_LINE "\r\033[K"

static GMutex lock;
static struct {
	const char *activity;
	char task[64];	    // "" if there is none
	int64_t start, due; // of the first work, and of the next drawing
	bool is_shown;
} state;

// Sandboxes are forked at any moment, so drawing takes no lock of stdio or GLib.
static void show(const char *text)
{
	fd_write_all(STDERR_FILENO, text, strlen(text));
}

static void erase(void)
{
	if (state.is_shown)
		show(ERASE_LINE);
	state.is_shown = false;
}

static bool is_in_background(void)
{
	pid_t foreground = tcgetpgrp(STDERR_FILENO);
	return foreground > 0 && foreground != getpgrp();
}

static bool is_due(void)
{
	int64_t now = g_get_monotonic_time();
	if (!state.start) {
		state.start = now;
		state.due = now + DELAY;
	}
	return now >= state.due;
}

static void draw(void)
{
	const char *work = *state.task ? state.task : state.activity;
	if (!work || !is_due() || is_in_background())
		return;
	int64_t now = g_get_monotonic_time();
	char line[128];
	snprintf(line, sizeof(line), ERASE_LINE "%s: %s (%d s)", program_invocation_short_name,
		 work, (int)((now - state.start + DELAY) / G_USEC_PER_SEC));
	show(line);
	state.is_shown = true;
	state.due = now + INTERVAL;
}

static void redraw(void)
{
	g_mutex_lock(&lock);
	draw();
	g_mutex_unlock(&lock);
}

static void end_activity(void)
{
	progress_set_activity(NULL);
}

static void start_drawing(void)
{
	ticker_start(redraw, INTERVAL);
	atexit(end_activity);
}

void progress_set_activity(const char *activity)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	if (activity && isatty(STDERR_FILENO))
		pthread_once(&once, start_drawing);
	g_mutex_lock(&lock);
	state.activity = activity;
	*state.task = '\0';
	if (!activity)
		erase();
	g_mutex_unlock(&lock);
}

void progress_report(const char *task, uint64_t done, uint64_t total)
{
	g_autofree char *text = text_clean(task);
	g_mutex_lock(&lock);
	if (done >= total) {
		*state.task = '\0';
		if (!state.activity)
			erase();
	} else {
		snprintf(state.task, sizeof(state.task), done ? "%.50s %d%%" : "%.50s", text,
			 (int)(100.0 * done / total));
		draw();
	}
	g_mutex_unlock(&lock);
}

void progress_print_line(const char *line)
{
	g_mutex_lock(&lock);
	erase();
	show(line);
	g_mutex_unlock(&lock);
}
