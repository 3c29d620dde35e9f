// opgprof: one image of a session as a gmon.out.
#include <stdlib.h>

#include "cli/commands/commands.h"
#include "cli/common/arguments.h"
#include "cli/common/output.h"
#include "cli/oprofile/query.h"
#include "cli/oprofile/tool.h"
#include "formats/out/viewers/gmon.h"

struct request {
	struct query *query;
	const char *output;
};

static error_t parse_option(int key, char *arg, struct argp_state *state)
{
	struct request *request = state->input;
	switch (key) {
	case 'o':
		request->output = arg;
		return 0;
	case 't':
		request->query->options.threshold = argument_percent(state, arg);
		return 0;
	case ARGP_KEY_INIT:
		state->child_inputs[0] = request->query;
		return 0;
	case ARGP_KEY_SUCCESS:
		if (request->query->nr_specs == 2)
			argp_error(state, "a gmon file cannot hold a differential");
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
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
	query_children,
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
	g_auto(Query) query = { .options = { HISTOGRAM_ARRANGEMENT } };
	struct request request = { &query, "gmon.out" };
	query_parse(&query, &argp, argc, argv, &request);

	g_autoptr(GError) error = NULL;
	g_auto(Output) output = { 0 };
	if (!query_run(&query, &error))
		return tool_fail(error);
	note_other_events(&query);
	if (!output_open(&output, request.output, &error) ||
	    !gmon_write(query.sides[0].report, false, output.file, &error) ||
	    !output_finish(&output, &error))
		return tool_fail(error);
	return EXIT_SUCCESS;
}

const struct command command_opgprof = { "opgprof", "write a session's gmon.out", run };
