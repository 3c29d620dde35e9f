// opar report: where the time went, as text.
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "analyze/charging/own.h"
#include "analyze/quality/quality.h"
#include "analyze/views/findings.h"
#include "archive/model/waiting.h"
#include "base/error.h"
#include "cli/commands/commands.h"
#include "cli/common/arguments.h"
#include "cli/common/messages.h"
#include "cli/common/output.h"
#include "cli/common/reading.h"
#include "formats/out/text/facts.h"
#include "formats/out/text/findings.h"
#include "formats/out/text/periods.h"
#include "formats/out/text/report.h"
#include "formats/out/text/waits.h"

#define TERMINAL_ROWS 40
#define FEWEST_ROWS 5
#define TABLE_MARGIN 5 // lines: its headings, its last line, the command and the next prompt
#define PERIOD_ROWS 5
#define GRAPH_THRESHOLD 0.5

enum view {
	VIEW_TABLE,
	VIEW_TOP_DOWN,
	VIEW_BOTTOM_UP,
	VIEW_CALLS,
	VIEW_WAITS,
};

struct report_request {
	struct reading reading;
	enum view view;
	struct ranking_options table;
	bool has_threshold, has_limit, has_order;
	bool findings;
	bool by_time;
	int64_t bucket_size; // 0 if not given
	char **functions;    // whose calls to show; NULL for all
	bool callers, callees;
};

enum {
	OPTION_CALLERS = 256,
	OPTION_CALLEES,
	OPTION_CALL_GRAPH,
	OPTION_TREE,
	OPTION_WAITS,
	OPTION_FINDINGS,
	OPTION_BUCKET,
};

static const struct argp_option options[] = {
	{ "by", 'b', "KEYS", 0,
	  "A row for each function (the default), line, file, object, address, thread, process, "
	  "cpu, host, unit, container, pod or time; several keys are joined with commas" },
	{ "bucket", OPTION_BUCKET, "TIME", 0,
	  "The length of a row of --by time, such as 10s or 5m (default: up to 30 rows)" },
	{ "sort", 's', "ORDER", 0, "Order rows by self (the default), total or name" },
	{ "reverse", 'r', NULL, 0, "Reverse the order" },
	{ "threshold", 't', "PERCENT", 0,
	  "Leave out what is below this share (default: 0, or 0.5 for trees and --call-graph)" },
	{ "limit", 'n', "ROWS", 0,
	  "At most so many; 0 for all (default: what fits a terminal, up to 40; else all)" },
	{ "callers", OPTION_CALLERS, "FUNCTION", 0, "Show who calls a function" },
	{ "callees", OPTION_CALLEES, "FUNCTION", 0, "Show what a function calls" },
	{ "call-graph", OPTION_CALL_GRAPH, NULL, 0,
	  "Show the callers and callees of every function" },
	{ "tree", OPTION_TREE, "DIRECTION", 0, "Show the stacks as a tree: top-down or bottom-up" },
	{ "waits", OPTION_WAITS, NULL, 0,
	  "Show how each thread's wall time splits, and for each wait its lock and what ended it" },
	{ "findings", OPTION_FINDINGS, NULL, 0,
	  "Open with where to look first, as a table on a terminal does" },
	{ "output", 'o', "FILE", 0, "Write to FILE, not to standard output" },
	{ 0 },
};

static void parse_keys(struct argp_state *state, const char *text, struct report_request *request)
{
	const char *choices[NR_KEYS + 1] = { [NR_KEYS] = "time" };
	memcpy(choices, key_names, sizeof(key_names));
	struct ranking_options *table = &request->table;
	g_auto(GStrv) names = g_strsplit(text, ",", -1);
	for (char **name = names; *name; name++) {
		enum key key = argument_choice(state, g_strstrip(*name), choices, NR_KEYS + 1);
		if (key == NR_KEYS)
			request->by_time = true;
		else if (!ranking_has_key(table, key))
			table->keys[table->nr_keys++] = key;
	}
}

static void choose_view(struct argp_state *state, enum view view)
{
	struct report_request *request = state->input;
	if (request->view && request->view != view)
		argp_error(state, "--tree does not go with another tree or with a call graph, nor "
				  "--waits with either");
	request->view = view;
}

static error_t parse_option(int key, char *text, struct argp_state *state)
{
	static const char *const orders[] = { "self", "total", "name" };
	static const char *const directions[] = { "top-down", "bottom-up" };
	struct report_request *request = state->input;
	switch (key) {
	case 'b':
		parse_keys(state, text, request);
		return 0;
	case OPTION_BUCKET:
		request->bucket_size = argument_duration(state, text);
		request->by_time = true;
		return 0;
	case 's':
		request->table.order = argument_choice(state, text, orders, G_N_ELEMENTS(orders));
		request->has_order = true;
		return 0;
	case OPTION_FINDINGS:
		request->findings = true;
		return 0;
	case 'r':
		request->table.reverse = true;
		return 0;
	case 't':
		request->table.threshold = argument_percent(state, text);
		request->has_threshold = true;
		return 0;
	case 'n':
		request->table.limit = argument_number(state, text, 0, UINT32_MAX);
		request->has_limit = true;
		return 0;
	case OPTION_CALLERS:
	case OPTION_CALLEES:
	case OPTION_CALL_GRAPH:
		choose_view(state, VIEW_CALLS);
		request->callers |= key != OPTION_CALLEES;
		request->callees |= key != OPTION_CALLERS;
		if (text)
			argument_append(&request->functions, text);
		return 0;
	case OPTION_WAITS:
		choose_view(state, VIEW_WAITS);
		return 0;
	case OPTION_TREE:
		choose_view(state, VIEW_TOP_DOWN + argument_choice(state, text, directions,
								   G_N_ELEMENTS(directions)));
		return 0;
	case ARGP_KEY_END:
		if (request->view == VIEW_WAITS && (request->table.nr_keys || request->by_time))
			argp_error(state, "--waits takes no --by");
		if (request->view && (request->table.nr_keys || request->by_time))
			argp_error(state,
				   "trees and call graphs are by function, and take no --by");
		if (request->view && !request->has_threshold && !request->functions)
			request->table.threshold = GRAPH_THRESHOLD;
		if (request->by_time && !request->has_limit)
			request->table.limit = request->table.nr_keys ? PERIOD_ROWS : 1;
		if (!request->table.nr_keys)
			request->table.keys[request->table.nr_keys++] = KEY_FUNCTION;
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp parser = {
	options,
	parse_option,
	"[ARCHIVE...]",
	"Show where the time went. Self is what fell in a row's own code; total adds what it "
	"called."
	"\vARCHIVE is profile.opar unless given, and may be a store or another profiler's file.",
};

static bool check_view(const struct analysis *analysis, enum view view, GError **error)
{
	if (view == VIEW_WAITS)
		return wait_links_exist(analysis->profile) ||
		       fail(error, ERROR_NOT_FOUND,
			    "this profile holds no waits; record one with --off-cpu or --wakers");
	bool has_stacks = false, has_arcs = false;
	for (uint32_t i = 0; i < analysis->nr_events; i++) {
		has_stacks |= analysis->events[i].shape == SHAPE_STACKS;
		has_arcs |= analysis->events[i].shape == SHAPE_ARCS;
	}
	if (view == VIEW_TABLE || has_stacks || (view == VIEW_CALLS && has_arcs))
		return true;
	if (has_arcs)
		return fail(error, ERROR_UNSUPPORTED,
			    "this profile holds call arcs, not stacks, so it has no tree; use "
			    "--call-graph");
	return fail(error, ERROR_UNSUPPORTED,
		    "this profile holds no callers; record one with --call-graph dwarf");
}

static void write_periods(const struct report_request *request, const struct text_report *report,
			  const struct periods *periods)
{
	g_autoptr(GString) heading = g_string_new("Hottest");
	for (unsigned i = 0; i < request->table.nr_keys; i++)
		g_string_append_printf(heading, "%s %s", i ? "," : "",
				       key_names[request->table.keys[i]]);
	text_write_periods(report, periods, heading->str);
}

static const char *why_empty(const struct analysis *analysis)
{
	if (analysis->quality.unselected)
		return "No sample matches the selection.";
	if (!analysis->quality.complete)
		return "There are no samples in what could be read: an input was cut or damaged.";
	if (quality_verdict(analysis) == AUDIT_DISAGREES)
		return "There are no samples, though the target ran: see the audit above.";
	return "There are no samples: the target ran for less than one sampling period, or was "
	       "idle. Record for longer, or with a higher -F.";
}

static void write_view(const struct report_request *request, const struct text_report *report,
		       const GArray *routines)
{
	const struct analysis *analysis = report->analysis;
	if (analysis_is_empty(analysis) && profile_len(analysis->profile, TABLE_ARC) == 1) {
		text_write_wrapped(why_empty(analysis), report->style, report->out);
	} else if (request->view == VIEW_TABLE) {
		g_autoptr(Ranking) ranking = ranking_build(analysis, &request->table);
		text_write_ranking(report, ranking);
	} else if (request->view == VIEW_WAITS) {
		g_autoptr(ThreadTimes) times = thread_times_build(analysis);
		g_autoptr(WaitLinks) links = wait_links_build(analysis, times, true);
		text_write_waits(report, times, links, request->table.threshold,
				 request->table.limit);
	} else if (request->view == VIEW_CALLS) {
		struct neighbourhood_options wanted = {
			.routines = routines,
			.callers = request->callers,
			.callees = request->callees,
			.threshold = request->table.threshold,
			.limit = request->table.limit,
		};
		text_write_neighbourhoods(report, &wanted);
	} else {
		struct call_tree_options shape = { .inverted = request->view == VIEW_BOTTOM_UP,
						   .by_weight = true,
						   .threshold = request->table.threshold };
		g_autoptr(CallTree) tree = call_tree_build(analysis, &shape);
		text_write_tree(report, tree, &shape);
	}
}

static void note_idle_options(const struct report_request *request)
{
	if (request->by_time && (request->table.order || request->table.reverse))
		feedback_note(cli_feedback(), "--sort and --reverse have no effect on --by time");
	if (request->view != VIEW_TABLE && (request->table.order || request->table.reverse))
		feedback_note(cli_feedback(), "--sort and --reverse have no effect on trees and "
					      "call graphs, or on --waits");
	if ((request->view == VIEW_TOP_DOWN || request->view == VIEW_BOTTOM_UP) &&
	    request->table.limit)
		feedback_note(cli_feedback(),
			      "--limit has no effect on a tree; --threshold shortens it");
}

// Every wait ends in the scheduler, so self says nothing until it is charged to a caller.
static void charge_waits(struct report_request *request, struct text_report *text,
			 bool has_findings)
{
	const struct ranking_options *table = &request->table;
	if (request->view != VIEW_TABLE || request->has_order ||
	    !(ranking_has_key(table, KEY_FUNCTION) || ranking_has_key(table, KEY_LINE)))
		return;
	struct analysis *analysis = request->reading.analysis;
	const struct event *own_waits = has_findings ? findings_own_waits(analysis) : NULL;
	if (own_waits && !own_is_charged(analysis))
		own_charge_samples(analysis);
	wait_callers_charge(analysis);
	if (own_waits && !event_is(analysis, own_waits, EVENT_WAKERS) && table->nr_keys == 1 &&
	    table->keys[0] == KEY_FUNCTION) {
		request->table.order = ORDER_TOTAL;
		text->amounts_are_totals = true;
	}
}

/** Writes all that precedes the view, and returns its number of lines. */
static unsigned write_opening(struct report_request *request, struct text_report *text)
{
	g_autofree char *bytes = NULL;
	size_t size;
	struct text_report opening = *text;
	opening.out = open_memstream(&bytes, &size);
	if (!opening.out)
		g_error("out of memory");
	bool has_findings = request->findings ||
			    (text->style.width && request->view == VIEW_TABLE && !request->by_time);
	if (has_findings)
		text_write_findings(&opening, request->reading.paths);
	if (!request->by_time)
		charge_waits(request, text, has_findings);
	text_write_facts(text->analysis, text->style, opening.out);
	fputc('\n', opening.out);
	fclose(opening.out);
	fputs(bytes, text->out);
	unsigned count = 0;
	for (size_t i = 0; i < size; i++)
		count += bytes[i] == '\n';
	return count;
}

// The table must not push the findings off the screen.
static uint32_t rows_that_fit(unsigned nr_used)
{
	struct winsize size;
	if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) || !size.ws_row)
		return TERMINAL_ROWS;
	return CLAMP(size.ws_row - (int)nr_used - TABLE_MARGIN, FEWEST_ROWS, TERMINAL_ROWS);
}

static bool report(struct report_request *request, GError **error)
{
	g_autoptr(GArray) routines = NULL;
	g_auto(Output) output = { 0 };
	reading_default_names(&request->reading, reading_is_for_terminal(&request->reading));
	if (!reading_analyze(&request->reading, error))
		return false;
	const struct analysis *analysis = request->reading.analysis;
	if (request->by_time)
		charge_waits(request, NULL, false);
	g_autoptr(Periods) periods =
		request->by_time
			? periods_build(analysis, request->bucket_size, &request->table, error)
			: NULL;
	if ((request->by_time && !periods) || !check_view(analysis, request->view, error) ||
	    (request->functions &&
	     !(routines = reading_find_routines(&request->reading, request->functions, error))) ||
	    !output_open(&output, request->reading.output, error))
		return false;
	note_idle_options(request);

	struct text_report text = { analysis, output.style, output.file };
	unsigned nr_lines = write_opening(request, &text);
	if (output.style.width && !request->has_limit)
		request->table.limit =
			request->view == VIEW_TABLE ? rows_that_fit(nr_lines) : TERMINAL_ROWS;
	if (periods && periods->rows->len)
		write_periods(request, &text, periods);
	else
		write_view(request, &text, routines);
	return output_finish(&output, error);
}

static int run(int argc, char **argv)
{
	struct report_request request = { .reading.shows_quality = true };
	reading_parse(&parser, READING_INPUTS | READING_ANALYSIS, argc, argv, &request.reading,
		      &request);
	GError *error = NULL;
	report(&request, &error);
	g_strfreev(request.functions);
	return reading_finish(&request.reading, error);
}

const struct command command_report = { "report", "Show where the time went", run };
