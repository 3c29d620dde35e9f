// opar diff: what changed between two profiles.
#include "formats/out/diff.h"

#include <stdlib.h>

#include "cli/commands/commands.h"
#include "cli/common/arguments.h"
#include "cli/common/messages.h"
#include "cli/common/output.h"
#include "cli/common/reading.h"

#define EXIT_REGRESSION 3
#define DEFAULT_ROWS 30

enum diff_format {
	FORMAT_TEXT,
	FORMAT_JSON,
	FORMAT_XML
};

struct diff_request {
	struct reading before, after; // the options are in `after`
	struct diff_options options;
	enum diff_format format;
	uint32_t limit;
	double fail_above; // negative if not given
};

enum {
	OPTION_ABSOLUTE = 256,
	OPTION_CONFIDENCE,
	OPTION_FAIL_ABOVE,
};

static const struct argp_option options[] = {
	{ "absolute", OPTION_ABSOLUTE, NULL, 0,
	  "Compare amounts, such as time, not shares: for two runs of the same work" },
	{ "confidence", OPTION_CONFIDENCE, "PERCENT", 0,
	  "How sure it is that all the intervals hold (default: 95)" },
	{ "fail-above", OPTION_FAIL_ABOVE, "PERCENT", 0,
	  "Exit with 3 if a function grew beyond noise, by more than this percentage of the "
	  "whole" },
	{ "limit", 'n', "ROWS", 0, "In text, at most so many; 0 for all (default: 30)" },
	{ "format", 'f', "FORMAT", 0, "text (the default), json or xml" },
	{ "output", 'o', "FILE", 0, "Write to FILE, not to standard output" },
	{ 0 },
};

static error_t parse_option(int key, char *text, struct argp_state *state)
{
	static const char *const formats[] = { "text", "json", "xml" };
	struct diff_request *request = state->input;
	switch (key) {
	case OPTION_ABSOLUTE:
		request->options.absolute = true;
		return 0;
	case OPTION_CONFIDENCE:
		request->options.confidence = argument_percent(state, text);
		if (request->options.confidence < 50 || request->options.confidence >= 100)
			argp_error(state, "the confidence is a percentage from 50 to below 100");
		return 0;
	case OPTION_FAIL_ABOVE:
		request->fail_above = argument_percent(state, text);
		return 0;
	case 'n':
		request->limit = argument_number(state, text, 0, UINT32_MAX);
		return 0;
	case 'f':
		request->format = argument_choice(state, text, formats, G_N_ELEMENTS(formats));
		return 0;
	case ARGP_KEY_ARG:
		argument_append(state->arg_num ? &request->after.paths : &request->before.paths,
				text);
		return 0;
	case ARGP_KEY_END:
		if (state->arg_num != 2)
			argp_error(state, "give two archives: BEFORE and AFTER");
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp parser = {
	options,
	parse_option,
	"BEFORE AFTER",
	"Show which functions changed, and tell changes from sampling noise."
	"\vFunctions are matched by name, so the two may be different builds. The selection "
	"applies to both. For a picture, see `opar export --baseline`.",
	reading_option_children,
};

static int judge(const struct diff *diff, double fail_above)
{
	const struct diff_row *worst = NULL;
	const char *worst_event = NULL;
	double greatest = fail_above;
	for (const struct diff_event *event = diff->events; event < diff->events + diff->nr_events;
	     event++) {
		for (uint32_t i = 0; i < event->nr_significant; i++) {
			double growth = diff_row_growth(diff, event, &event->rows[i]);
			// A caller's total grows with its callee, which is the one to name.
			if (growth > greatest && (!worst || event->rows[i].self.significant)) {
				worst = &event->rows[i];
				worst_event = event->name;
				greatest = growth;
			}
		}
	}
	if (!worst)
		return EXIT_SUCCESS;
	cli_say("%s grew by %.2f%% of all %s, which is above %g%%", worst->function->label,
		greatest, worst_event, fail_above);
	return EXIT_REGRESSION;
}

static bool write_diff(const struct diff_request *request, const struct diff *diff, GError **error)
{
	g_auto(Output) output = { 0 };
	if (!output_open(&output, request->after.output, error))
		return false;
	if (request->format == FORMAT_TEXT)
		diff_write_text(diff, request->limit,
				(struct text_style){ output.width, output.colour }, output.file);
	else if (request->format == FORMAT_JSON)
		diff_write_json(diff, output.file);
	else if (!diff_write_xml(diff, output.file, error))
		return false;
	return output_finish(&output, error);
}

static int compare(struct diff_request *request)
{
	g_autoptr(GError) error = NULL;
	if (!reading_check_output(&request->before, request->after.output, &error) ||
	    !reading_check_output(&request->after, request->after.output, &error) ||
	    !reading_analyze_like(&request->before, &request->after, &error) ||
	    !reading_analyze(&request->after, &error))
		return cli_fail(error);
	g_autoptr(Diff) diff = diff_build(request->before.analysis, request->after.analysis,
					  &request->options, &error);
	if (!diff || !write_diff(request, diff, &error))
		return cli_fail(error);
	return request->fail_above < 0 ? EXIT_SUCCESS : judge(diff, request->fail_above);
}

static int run(int argc, char **argv)
{
	struct diff_request request = { .options.confidence = DIFF_DEFAULT_CONFIDENCE,
					.limit = DEFAULT_ROWS,
					.fail_above = -1 };
	reading_parse(&parser, argc, argv, &request.after, &request);
	int status = compare(&request);
	reading_clear(&request.before);
	reading_clear(&request.after);
	return status;
}

const struct command command_diff = { "diff", "Compare two profiles", run };
