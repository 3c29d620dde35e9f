// opar import: another profiler's files as one portable archive.
#include "cli/commands/commands.h"
#include "cli/common/rewriting.h"

static const struct argp_option options[] = {
	{ "output", 'o', "ARCHIVE", 0, "Where to write (default: profile.opar)" },
	{ 0 },
};

static error_t parse_option(int key, char *text, struct argp_state *state)
{
	const struct reading *reading = state->input;
	if (key == ARGP_KEY_NO_ARGS && !reading->paths)
		argp_error(state, "which file is to be imported?");
	return ARGP_ERR_UNKNOWN;
}

static char *list_formats(int key, const char *text, void *input)
{
	if (key != ARGP_KEY_HELP_POST_DOC)
		return (char *)text;
	GString *list = g_string_new("Formats, which are recognized by their content:\n");
	for (const struct import_format *const *format = import_formats(); *format; format++)
		g_string_append_printf(list, "  %-12s  %s\n", (*format)->name, (*format)->summary);
	return g_string_free(list, false);
}

static const struct argp parser = {
	options,
	parse_option,
	"FILE...",
	"Turn what another profiler wrote into an archive, with those of its binaries and "
	"debuginfo that can be found and verified.",
	.help_filter = list_formats,
};

static int run(int argc, char **argv)
{
	struct rewriting rewriting = { .reading.output = DEFAULT_ARCHIVE };
	reading_parse(&parser, READING_INPUTS, argc, argv, &rewriting.reading, &rewriting.reading);
	GError *error = NULL;
	if (rewriting_load(&rewriting, &error))
		rewriting_save(&rewriting, REWRITING_RECASTS, &error);
	return rewriting_finish(&rewriting, error);
}

const struct command command_import = { "import", "Make an archive of another profiler's file",
					run };
