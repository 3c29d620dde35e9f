#include "cli/common/messages.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/error.h"
#include "base/text.h"
#include "cli/common/progress.h"

void cli_say(const char *format, ...)
{
	g_autofree char *bytes = TEXT_OF_ARGUMENTS(format);
	g_autofree char *text = text_clean(bytes);
	g_autofree char *line = g_strdup_printf("%s: %s\n", g_get_prgname(), text);
	progress_print_line(line);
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

struct feedback *cli_feedback(void)
{
	static struct feedback *feedback;
	if (!feedback)
		feedback = feedback_new(show_note, isatty(STDERR_FILENO) ? progress_report : NULL);
	return feedback;
}
