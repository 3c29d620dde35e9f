// opar extract: an archive's files as a tree for other tools.
#include "analyze/rewrite/extract.h"

#include <stdlib.h>

#include "cli/commands/commands.h"
#include "cli/common/messages.h"
#include "cli/common/progress.h"
#include "cli/common/reading.h"

static const struct argp_option options[] = {
	{ "output", 'o', "DIR", 0, "The folder to fill, which must be new or empty" },
	{ 0 },
};

static error_t parse_option(int key, char *text, struct argp_state *state)
{
	const struct reading *reading = state->input;
	if (key == ARGP_KEY_END &&
	    (!reading->output || !*reading->output || g_str_equal(reading->output, "-")))
		argp_error(state, "name a folder with -o");
	return ARGP_ERR_UNKNOWN;
}

static const struct argp parser = {
	options,
	parse_option,
	"-o DIR [ARCHIVE...]",
	"Unpack the binaries, debuginfo and sources to their own paths below DIR, with links by "
	"build ID.\v"
	"Use the tree like this:\n"
	"  gdb -iex 'set sysroot DIR' -iex 'set debug-file-directory DIR/usr/lib/debug'\n"
	"  perf report --symfs DIR\n"
	"  debuginfod -F DIR",
};

static int run(int argc, char **argv)
{
	struct reading reading = { 0 };
	reading_parse(&parser, READING_INPUTS, argc, argv, &reading, &reading);
	GError *error = NULL;
	struct extraction_summary summary;
	if (!reading_load(&reading, &error))
		return reading_finish(&reading, error);
	progress_set_activity("extracting");
	if (!profile_extract(reading.profile, reading.output, &summary, cli_feedback(), &error))
		return reading_finish(&reading, error);
	if (summary.nr_files || summary.nr_damaged)
		cli_say("files written to %s: %u", reading.output, summary.nr_files);
	else
		cli_say("the archive holds no files; `opar enrich` can add them");
	return reading_finish(&reading, NULL) || summary.nr_damaged ? EXIT_FAILURE : EXIT_SUCCESS;
}

const struct command command_extract = { "extract", "Unpack an archive's files for gdb and perf",
					 run };
