// opar diff: what changed between two profiles.
#include "formats/out/diff.h"

#include <math.h>
#include <stdlib.h>

#include "analyze/charging/wait_callers.h"
#include "analyze/views/diff/gate.h"
#include "base/error.h"
#include "cli/commands/commands.h"
#include "cli/common/arguments.h"
#include "cli/common/messages.h"
#include "cli/common/output.h"
#include "cli/common/reading.h"

#define EXIT_REGRESSION 3
#define DEFAULT_ROWS 30
#define SIDES_WANTED                                                                               \
	"give two archives, BEFORE and AFTER, or several runs: BEFORE... vs AFTER...; "            \
	"or one input with --baseline-since and --since"

enum diff_format {
	FORMAT_TEXT,
	FORMAT_JSON,
	FORMAT_XML,
	FORMAT_MARKDOWN
};

struct diff_request {
	struct reading before, after; // the options are in `after`
	struct diff_options options;
	enum diff_format format;
	uint32_t limit;
	struct gate gate;
};

enum {
	OPTION_ABSOLUTE = 256,
	OPTION_SHARES,
	OPTION_CONFIDENCE,
	OPTION_FAIL_ABOVE,
	OPTION_FAIL_TOTAL,
};

static const struct argp_option options[] = {
	{ "absolute", OPTION_ABSOLUTE, NULL, 0,
	  "Compare amounts, such as time, as recorded: for runs of the same work" },
	{ "shares", OPTION_SHARES, NULL, 0, "Compare shares of each side's total" },
	{ "confidence", OPTION_CONFIDENCE, "PERCENT", 0,
	  "How sure it is that all the intervals hold (default: 95)" },
	{ "fail-above", OPTION_FAIL_ABOVE, "PERCENT", 0,
	  "Exit with 3 if a function grew beyond noise, by more than this percentage of the "
	  "whole" },
	{ "fail-total", OPTION_FAIL_TOTAL, "PERCENT", 0,
	  "Exit with 3 if an event's total or the wall time grew beyond noise, by more than this" },
	{ "limit", 'n', "ROWS", 0,
	  "In text and markdown, at most so many; 0 for all (default: 30)" },
	{ "format", 'f', "FORMAT", 0, "text (the default), markdown, json or xml" },
	{ "output", 'o', "FILE", 0, "Write to FILE, not to standard output" },
	{ 0 },
};

/** Takes BEFORE AFTER, or BEFORE... vs AFTER... */
static void parse_sides(struct argp_state *state, struct diff_request *request)
{
	char **words = state->argv + state->next;
	int count = state->argc - state->next, divider = 0;
	while (divider < count && !g_str_equal(words[divider], "vs"))
		divider++;
	// Two ranges of one input, which may be in many files, as a rotation is.
	if (divider == count && (request->after.baseline.filters[FILTER_SINCE] ||
				 request->after.baseline.filters[FILTER_UNTIL])) {
		if (count == 2)
			argp_error(state, "if these are the two sides, put 'vs' between them; if "
					  "they are one recording, `opar merge` them");
		for (int i = 0; i < count; i++)
			argument_append(&request->after.paths, words[i]);
		return;
	}
	bool is_pair = count == 2 && divider == count;
	if (!is_pair && (divider == 0 || divider >= count - 1))
		argp_error(state, SIDES_WANTED);
	for (int i = 0; i < count; i++)
		if (i != divider)
			argument_append(i < (is_pair ? 1 : divider) ? &request->before.paths
								    : &request->after.paths,
					words[i]);
	request->options.has_runs[BEFORE] = !is_pair && divider > 1;
	request->options.has_runs[AFTER] = !is_pair && divider < count - 2;
	request->after.import.keep_apart = count > 3;
}

static error_t parse_option(int key, char *text, struct argp_state *state)
{
	static const char *const formats[] = { "text", "json", "xml", "markdown" };
	struct diff_request *request = state->input;
	switch (key) {
	case OPTION_ABSOLUTE:
	case OPTION_SHARES: {
		enum diff_basis basis = key == OPTION_SHARES ? BASIS_SHARES : BASIS_ABSOLUTE;
		if (request->options.basis != BASIS_STEADY && request->options.basis != basis)
			argp_error(state, "give --absolute or --shares, not both");
		request->options.basis = basis;
		return 0;
	}
	case OPTION_CONFIDENCE:
		request->options.confidence = argument_percent(state, text);
		if (request->options.confidence < 50 || request->options.confidence >= 100)
			argp_error(state, "the confidence is a percentage from 50 to below 100");
		return 0;
	case OPTION_FAIL_ABOVE:
		request->gate.function = argument_growth(state, text);
		return 0;
	case OPTION_FAIL_TOTAL:
		request->gate.total = argument_growth(state, text);
		return 0;
	case 'n':
		request->limit = argument_number(state, text, 0, UINT32_MAX);
		return 0;
	case 'f':
		request->format = argument_choice(state, text, formats, G_N_ELEMENTS(formats));
		return 0;
	case ARGP_KEY_ARGS:
		parse_sides(state, request);
		state->next = state->argc;
		return 0;
	case ARGP_KEY_END:
		reading_default_baseline(state, &request->before, &request->after);
		if (!request->before.paths)
			argp_error(state, SIDES_WANTED);
		if (request->after.import.keep_apart &&
		    (request->after.options.selection.times ||
		     date_range_is_set(&request->after.options.selection.dates) ||
		     date_range_is_set(&request->after.baseline.dates)))
			argp_error(state, "--time takes one run a side, as do --since and --until");
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp parser = {
	options,
	parse_option,
	"BEFORE AFTER\nBEFORE... vs AFTER...\n--baseline-since TIME --baseline-until TIME --since "
	"TIME INPUT...",
	"Show which functions changed, and tell changes from noise."
	"\vThe sides are scaled by the functions that held steady. With several runs a side, the "
	"noise between runs counts too. "
	"Functions are matched by name, so the two may be different builds. The selection "
	"applies to both. For a picture, see `opar export --baseline`.",
};

// A run that was passed over, or a file of several recordings, would falsify the means.
static bool check_runs(const struct reading *side, bool has_runs, GError **error)
{
	guint nr_paths = g_strv_length(side->paths);
	uint32_t nr_sources = profile_len(side->profile, TABLE_SOURCE) - 1;
	if (side->nr_unreadable)
		return fail(error, ERROR_INVALID, "not every run could be read");
	return !has_runs || nr_sources == nr_paths ||
	       fail(error, ERROR_INVALID,
		    "each run must be one recording of its own, but %u files hold %u", nr_paths,
		    nr_sources);
}

static void note_even_growth(const struct diff *diff, double bar)
{
	for (uint32_t i = 0; i < diff->nr_events; i++) {
		const struct diff_event *event = &diff->events[i];
		if (event->basis != BASIS_ABSOLUTE && event->overall.significant &&
		    100 * event->overall.change > bar * fabs(event->overall.before))
			cli_say("all %s grew by more than %g%%, as in a longer recording; if the "
				"work was the same, add --fail-total",
				event->name, bar);
	}
}

static bool write_diff(const struct diff_request *request, const struct diff *diff,
		       const GPtrArray *failures, GError **error)
{
	g_auto(Output) output = { 0 };
	if (!output_open(&output, request->after.output, error))
		return false;
	if (request->format == FORMAT_TEXT)
		diff_write_text(diff, request->limit, output.style, output.file);
	else if (request->format == FORMAT_MARKDOWN)
		diff_write_markdown(diff, failures, request->limit, output.file);
	else if (request->format == FORMAT_JSON)
		diff_write_json(diff, output.file);
	else if (!diff_write_xml(diff, output.file, error))
		return false;
	return output_finish(&output, error);
}

static int compare(struct diff_request *request)
{
	g_autoptr(GError) error = NULL;
	bool is_on_screen =
		request->format == FORMAT_TEXT && reading_is_for_terminal(&request->after);
	reading_default_names(&request->after, is_on_screen || request->format == FORMAT_MARKDOWN);
	if (!reading_analyze_like(&request->before, &request->after, &error) ||
	    !reading_analyze(&request->after, &error) ||
	    !check_runs(&request->before, request->options.has_runs[BEFORE], &error) ||
	    !check_runs(&request->after, request->options.has_runs[AFTER], &error))
		return cli_fail(error);
	wait_callers_charge(request->before.analysis);
	wait_callers_charge(request->after.analysis);
	g_autoptr(Diff) diff = diff_build(request->before.analysis, request->after.analysis,
					  &request->options, &error);
	if (!diff)
		return cli_fail(error);
	g_autoptr(GPtrArray) failures = gate_list_failures(&request->gate, diff);
	if (!write_diff(request, diff, failures, &error))
		return cli_fail(error);
	for (guint i = 0; i < failures->len; i++)
		cli_say("%s", (char *)failures->pdata[i]);
	if (!failures->len && request->gate.function >= 0 && request->gate.total < 0)
		note_even_growth(diff, request->gate.function);
	return failures->len ? EXIT_REGRESSION : EXIT_SUCCESS;
}

static int run(int argc, char **argv)
{
	struct diff_request request = { .options.confidence = DIFF_DEFAULT_CONFIDENCE,
					.limit = DEFAULT_ROWS,
					.gate = { -1, -1 } };
	reading_parse(&parser, READING_IMPORT | READING_ANALYSIS | READING_BASELINE, argc, argv,
		      &request.after, &request);
	int status = compare(&request);
	reading_clear(&request.before);
	reading_clear(&request.after);
	return status;
}

const struct command command_diff = { "diff", "Compare two profiles", run };
