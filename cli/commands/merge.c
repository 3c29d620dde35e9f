// opar merge: many archives as one.
#include "analyze/rewrite/cut.h"
#include "cli/commands/commands.h"
#include "cli/common/messages.h"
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
	"keeps its host, time and labels. With --since or --until, only that time and the files "
	"that it needs.",
};

// Loading into one profile is the merge.
static bool merge(struct rewriting *rewriting, GError **error)
{
	const struct date_range *dates = &rewriting->reading.options.selection.dates;
	if (!rewriting_load(rewriting, error))
		return false;
	if (!date_range_is_set(dates))
		return rewriting_save(rewriting, REWRITING_RECASTS, error);
	struct profile *part = profile_cut(rewriting->reading.profile, dates, error);
	if (!part)
		return false;
	rewriting_advance(rewriting, part);
	if (!rewriting_save(rewriting, REWRITING_DROPS, error))
		return false;
	g_autofree char *range = selection_describe(&rewriting->reading.options.selection);
	cli_say("cut to %s", range);
	return true;
}

static int run(int argc, char **argv)
{
	struct rewriting rewriting = { 0 };
	reading_parse(&parser, READING_INPUTS | READING_DATES, argc, argv, &rewriting.reading,
		      &rewriting.reading);
	GError *error = NULL;
	merge(&rewriting, &error);
	return rewriting_finish(&rewriting, error);
}

const struct command command_merge = { "merge", "Put many archives into one", run };
