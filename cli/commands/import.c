// opar import: another profiler's files as one portable archive.
#include "cli/commands/commands.h"
#include "cli/common/messages.h"
#include "cli/common/rewriting.h"

static const struct argp_option options[] = {
	{ "output", 'o', "ARCHIVE", 0, "Where to write (default: profile.opar)" },
	{ 0 },
};

static error_t parse_option(int key, char *text, struct argp_state *state)
{
	struct rewriting *request = state->input;
	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &request->reading;
		return 0;
	case 'o':
		request->output = text;
		return 0;
	case ARGP_KEY_NO_ARGS:
		if (!request->reading.paths)
			argp_error(state, "which file is to be imported?");
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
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
	reading_load_children,
	list_formats,
};

static int run(int argc, char **argv)
{
	struct rewriting request = { .output = DEFAULT_ARCHIVE };
	argp_parse(&parser, argc, argv, 0, NULL, &request);
	g_autoptr(GError) error = NULL;
	bool imported = rewriting_load(&request, &error) &&
			rewriting_save(&request, REWRITING_RECASTS, &error);
	int status = imported ? reading_status(&request.reading) : cli_fail(error);
	rewriting_clear(&request);
	return status;
}

const struct command command_import = { "import", "Make an archive of another profiler's file",
					run };
