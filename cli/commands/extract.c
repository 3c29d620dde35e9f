// opar extract: an archive's files as a tree for other tools.
#include "analyze/rewrite/extract.h"

#include <stdlib.h>

#include "cli/commands/commands.h"
#include "cli/common/messages.h"
#include "cli/common/progress.h"
#include "cli/common/reading.h"

struct extract_request {
	struct reading reading;
	const char *folder;
};

static const struct argp_option options[] = {
	{ "output", 'o', "DIR", 0, "The folder to fill, which must be new or empty" },
	{ 0 },
};

static error_t parse_option(int key, char *text, struct argp_state *state)
{
	struct extract_request *request = state->input;
	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &request->reading;
		return 0;
	case 'o':
		request->folder = text;
		return 0;
	case ARGP_KEY_END:
		if (!request->folder || !*request->folder || g_str_equal(request->folder, "-"))
			argp_error(state, "name a folder with -o");
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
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
	reading_load_children,
};

static int extract(struct extract_request *request)
{
	g_autoptr(GError) error = NULL;
	struct extraction_summary summary;
	if (!reading_load(&request->reading, &error))
		return cli_fail(error);
	progress_set_activity("extracting");
	if (!profile_extract(request->reading.profile, request->folder, &summary, cli_feedback(),
			     &error))
		return cli_fail(error);
	if (summary.nr_files || summary.nr_damaged)
		cli_say("files written to %s: %u", request->folder, summary.nr_files);
	else
		cli_say("the archive holds no files; `opar enrich` can add them");
	return summary.nr_damaged ? EXIT_FAILURE : reading_status(&request->reading);
}

static int run(int argc, char **argv)
{
	struct extract_request request = { 0 };
	argp_parse(&parser, argc, argv, 0, NULL, &request);
	int status = extract(&request);
	reading_clear(&request.reading);
	return status;
}

const struct command command_extract = { "extract", "Unpack an archive's files for gdb and perf",
					 run };
