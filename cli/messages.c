#include "cli/messages.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/error.h"
#include "base/text.h"
#include "cli/commands.h"

#define PROGRESS_DELAY (G_USEC_PER_SEC / 2) // work that ends sooner shows none
#define PROGRESS_INTERVAL (G_USEC_PER_SEC / 10)

static bool progress_is_shown;
static int64_t next_progress;

static void erase_progress(void)
{
	if (progress_is_shown)
		fputs("\r\033[K", stderr);
	progress_is_shown = false;
}

void cli_say(const char *format, ...)
{
	va_list args;
	va_start(args, format);
	g_autofree char *bytes = g_strdup_vprintf(format, args);
	va_end(args);
	g_autofree char *text = text_clean(bytes);
	erase_progress();
	fprintf(stderr, "%s: %s\n", g_get_prgname(), text);
}

int cli_fail(const GError *error)
{
	cli_say("%s", error->message);
	return g_error_matches(error, OPAR_ERROR, ERROR_USAGE) ? EXIT_USAGE : EXIT_FAILURE;
}

static void show_note(const char *text)
{
	cli_say("warning: %s", text);
}

static void show_progress(const char *task, uint64_t done, uint64_t total)
{
	int64_t now = g_get_monotonic_time();
	if (done >= total) {
		erase_progress();
	} else if (now >= next_progress) {
		g_autofree char *text = text_clean(task);
		fprintf(stderr, "\r\033[K%s: %.50s %.0f%%", g_get_prgname(), text,
			100.0 * done / total);
		progress_is_shown = true;
		next_progress = now + PROGRESS_INTERVAL;
	}
}

struct feedback *cli_feedback(void)
{
	static struct feedback *feedback;
	if (!feedback) {
		feedback = feedback_new(show_note, isatty(STDERR_FILENO) ? show_progress : NULL);
		next_progress = g_get_monotonic_time() + PROGRESS_DELAY;
	}
	return feedback;
}
