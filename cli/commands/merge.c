// opar merge: many archives as one.
#include "cli/commands/commands.h"
#include "cli/common/messages.h"
#include "cli/common/rewriting.h"

static const struct argp_option options[] = {
	{ "output", 'o', "ARCHIVE", 0, "Where to write" },
	{ 0 },
};

static error_t parse_option(int key, char *text, struct argp_state *state)
{
	struct rewriting *rewriting = state->input;
	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &rewriting->reading;
		return 0;
	case 'o':
		rewriting->output = text;
		return 0;
	case ARGP_KEY_NO_ARGS:
		if (!rewriting->reading.paths)
			argp_error(state, "which archives are to be merged?");
		return 0;
	case ARGP_KEY_END:
		if (!rewriting->output)
			argp_error(state, "name the result with -o");
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp parser = {
	options,
	parse_option,
	"-o ARCHIVE ARCHIVE...",
	"Put the samples of many archives into one. Each file is stored once, and each recording "
	"keeps its host, time and labels.",
	reading_load_children,
};

static int run(int argc, char **argv)
{
	struct rewriting rewriting = { 0 };
	argp_parse(&parser, argc, argv, 0, NULL, &rewriting);
	g_autoptr(GError) error = NULL;
	// Loading into one profile is the merge.
	bool merged = rewriting_load(&rewriting, &error) &&
		      rewriting_save(&rewriting, REWRITING_RECASTS, &error);
	int status = merged ? reading_status(&rewriting.reading) : cli_fail(error);
	rewriting_clear(&rewriting);
	return status;
}

const struct command command_merge = { "merge", "Put many archives into one", run };
