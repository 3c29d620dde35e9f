// opar merge: many archives as one.
#include "cli/commands/commands.h"
#include "cli/common/rewriting.h"

static const struct argp_option options[] = {
	{ "output", 'o', "ARCHIVE", 0, "Where to write" },
	{ 0 },
};

static error_t parse_option(int key, char *text, struct argp_state *state)
{
	const struct reading *reading = state->input;
	if (key == ARGP_KEY_NO_ARGS && !reading->paths)
		argp_error(state, "which archives are to be merged?");
	if (key == ARGP_KEY_END && !reading->output)
		argp_error(state, "name the result with -o");
	return ARGP_ERR_UNKNOWN;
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
	return rewriting_run(&parser, argc, argv, NULL); // loading into one profile is the merge
}

const struct command command_merge = { "merge", "Put many archives into one", run };
