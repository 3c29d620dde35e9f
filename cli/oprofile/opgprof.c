// opgprof: one image of a session as a gmon.out.
#include <stdlib.h>

#include "cli/commands/commands.h"
#include "cli/common/arguments.h"
#include "cli/common/output.h"
#include "cli/oprofile/query.h"
#include "cli/oprofile/tool.h"
#include "formats/out/viewers/gmon.h"

static error_t parse_option(int key, char *arg, struct argp_state *state)
{
	struct query *query = state->input;
	if (key == ARGP_KEY_SUCCESS && query->nr_specs == 2)
		argp_error(state, "a gmon file cannot hold a differential");
	if (key != 't')
		return ARGP_ERR_UNKNOWN;
	query->options.threshold = argument_percent(state, arg);
	return 0;
}

static const struct argp_option option_table[] = {
	{ "output-filename", 'o', "FILE", 0, "Write to FILE (default: gmon.out)" },
	{ "threshold", 't', "PERCENT", 0, "Leave out symbols that have a smaller share" },
	{ 0 },
};

static const struct argp argp = {
	option_table,
	parse_option,
	NULL,
	"Writes the samples of one binary for gprof or Eclipse.\vSPECIFICATION is as for opreport. "
	"Name a binary there to get it rather than the profiled program.",
};

static void note_other_events(const struct query *query)
{
	const struct app_report *report = query->sides[0].report;
	if (report->varies[AXIS_EVENT])
		feedback_note(query->feedback,
			      "a gmon file holds one event: this one is for %s; choose another "
			      "with event:",
			      app_report_setup(report, app_report_class(report, 0)->setup)->name);
}

static int run(int argc, char **argv)
{
	g_auto(Query) query = { .output = "gmon.out", .options = { HISTOGRAM_ARRANGEMENT } };
	query_parse(&query, false, &argp, argc, argv, &query);
	// gprof takes any file for that of the binary that it is given.
	query.filter.only_named =
		query.specs[0].values[TAG_BARE] || query.specs[0].values[TAG_IMAGE];

	g_autoptr(GError) error = NULL;
	g_auto(Output) output = { 0 };
	if (!query_run(&query, &error))
		return tool_fail(error);
	note_other_events(&query);
	if (!output_open(&output, query.output, &error) ||
	    !gmon_write(query.sides[0].report, false, output.file, &error) ||
	    !output_finish(&output, &error))
		return tool_fail(error);
	return EXIT_SUCCESS;
}

const struct command command_opgprof = { "opgprof", "write a session's gmon.out", run };
