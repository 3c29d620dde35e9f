// The options that fill a struct reading.
#include "cli/common/reading.h"

#include "base/quantity.h"
#include "cli/common/arguments.h"

#define MAX_JOBS 256

enum {
	OPTION_DEBUG_DIR = 0x1000, // above the keys of the commands' own options
	OPTION_PROGRAM,
	OPTION_SYMBOLS,
	OPTION_NO_LOCAL_FILES,
	OPTION_COUNTS,
	OPTION_NO_INLINES,
	OPTION_SHOW_INTERPRETER,
	OPTION_NAMES,
	OPTION_OWN,
	OPTION_JOBS,
	OPTION_NO_CACHE,
	OPTION_BASELINE_SINCE,
	OPTION_BASELINE_UNTIL,
	OPTION_FILTER, // plus an enum filter
};

static const struct argp_option import_options[] = {
	{ .doc = "Files of other profilers:", .group = 12 },
	{ "debug-dir", OPTION_DEBUG_DIR, "DIR", 0,
	  "Look in this folder or tarball for the binaries and debuginfo that they name" },
	{ "program", OPTION_PROGRAM, "FILE", 0, "The program that wrote a gmon.out" },
	{ "symbols", OPTION_SYMBOLS, "FILE", 0, "An nm or kallsyms listing to take names from" },
	{ "no-local-files", OPTION_NO_LOCAL_FILES, NULL, 0,
	  "Do not look on this machine for the files that they name" },
	{ "counts", OPTION_COUNTS, "HOW", 0, READING_COUNTS_HELP },
	{ 0 },
};

void reading_parse_counts(struct argp_state *state, const char *text,
			  struct import_options *options)
{
	static const char *const choices[] = { "one", "two", "before", "after" };
	unsigned choice = argument_choice(state, text, choices, G_N_ELEMENTS(choices));
	if (choice < 2)
		options->nr_counts = choice + 1;
	else
		options->count_place = choice == 2 ? COUNT_BEFORE : COUNT_AFTER;
}

static error_t parse_import_option(int key, char *text, struct argp_state *state)
{
	struct import_options *options = &((struct reading *)state->input)->import;
	switch (key) {
	case OPTION_DEBUG_DIR:
		argument_append(&options->debug_dirs, text);
		return 0;
	case OPTION_PROGRAM:
		options->program = text;
		return 0;
	case OPTION_SYMBOLS:
		options->symbols = text;
		return 0;
	case OPTION_COUNTS:
		reading_parse_counts(state, text, options);
		return 0;
	case OPTION_NO_LOCAL_FILES:
		options->no_local_files = true;
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp reading_import_argp = { import_options, parse_import_option };

static error_t parse_input(int key, char *text, struct argp_state *state)
{
	struct reading *reading = state->input;
	switch (key) {
	case ARGP_KEY_ARG:
		argument_append(&reading->paths, text);
		return 0;
	case ARGP_KEY_END:
		if (!reading->paths)
			argument_append(&reading->paths, DEFAULT_ARCHIVE);
		return 0;
	default:
		return parse_import_option(key, text, state);
	}
}

static const struct argp reading_inputs_argp = { import_options, parse_input };

static const struct argp_option analysis_options[] = {
	{ .doc = "Selection (names may be globs; repeat an option for 'or'):", .group = 10 },
	{ "event", OPTION_FILTER + FILTER_EVENT, "NAME", 0, "Only this event" },
	{ "process", OPTION_FILTER + FILTER_PROCESS, "PID|NAME", 0, "Only this process" },
	{ "thread", OPTION_FILTER + FILTER_THREAD, "TID|NAME", 0, "Only this thread" },
	{ "cpu", OPTION_FILTER + FILTER_CPU, "LIST", 0, "Only these CPUs, such as 0,2-3" },
	{ "host", OPTION_FILTER + FILTER_HOST, "NAME", 0, "Only this host" },
	{ "label", OPTION_FILTER + FILTER_LABEL, "KEY=VALUE", 0, "Only samples with this label" },
	{ "time", OPTION_FILTER + FILTER_TIME, "FROM-TO", 0,
	  "Only this part of the recording, in seconds from its start; either end may be left "
	  "out" },
	{ "object", OPTION_FILTER + FILTER_OBJECT, "NAME", 0,
	  "Only samples that fell in this program or library" },
	{ "function", OPTION_FILTER + FILTER_FUNCTION, "NAME", 0,
	  "Only samples with this function in their stack" },
	{ "focus", OPTION_FILTER + FILTER_FOCUS, "REGEX", 0,
	  "Only samples with a matching function in their stack" },
	{ "ignore", OPTION_FILTER + FILTER_IGNORE, "REGEX", 0,
	  "No samples with a matching function in their stack" },
	{ .doc = "Naming:", .group = 11 },
	{ "names", OPTION_NAMES, "short|full", 0,
	  "Fold template arguments, parameters and packages, or not (default: short on a terminal "
	  "and in html and svg)" },
	{ "own", OPTION_OWN, "GLOB", OPTION_ARG_OPTIONAL,
	  "Charge each sample to its innermost frame of your own code: the files, programs or "
	  "functions that match GLOB, or else all but the system's and packages'" },
	{ "no-inlines", OPTION_NO_INLINES, NULL, 0,
	  "Count inlined code as part of the function that it was inlined into" },
	{ "show-interpreter", OPTION_SHOW_INTERPRETER, NULL, 0,
	  "Keep the native frames that only run and call Python's, Java's and JavaScript's "
	  "functions" },
	{ "jobs", OPTION_JOBS, "N", 0, "Resolve names in N processes (default: one for each CPU)" },
	{ "no-cache", OPTION_NO_CACHE, NULL, 0, "Neither read nor write the cache of names" },
	{ 0 },
};

void reading_parse_filter(struct argp_state *state, const char *text, enum filter filter,
			  struct selection *selection)
{
	g_autoptr(GError) error = NULL;
	if (!selection_add(selection, filter, text, &error))
		argp_error(state, "%s", error->message);
}

static error_t parse_analysis_option(int key, char *text, struct argp_state *state)
{
	static const char *const lengths[] = { "short", "full" };
	struct reading *reading = state->input;
	struct analysis_options *options = &reading->options;
	switch (key) {
	case OPTION_FILTER ... OPTION_FILTER + NR_FILTERS - 1:
		reading_parse_filter(state, text, key - OPTION_FILTER, &options->selection);
		return 0;
	case OPTION_NO_INLINES:
		options->no_inlines = true;
		return 0;
	case OPTION_SHOW_INTERPRETER:
		options->show_interpreter = true;
		return 0;
	case OPTION_NAMES:
		options->short_names =
			!argument_choice(state, text, lengths, G_N_ELEMENTS(lengths));
		reading->names_are_chosen = true;
		return 0;
	case OPTION_OWN:
		options->own = true;
		if (text)
			argument_own(state, text, &options->own_globs);
		return 0;
	case OPTION_JOBS:
		options->symbolize.jobs = argument_number(state, text, 1, MAX_JOBS);
		return 0;
	case OPTION_NO_CACHE:
		options->symbolize.no_cache = true;
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp reading_analysis_argp = { analysis_options, parse_analysis_option };

static const struct argp_option date_options[] = {
	{ .doc = "Clock time (local, unless a zone is given):", .group = 9 },
	{ "since", OPTION_FILTER + FILTER_SINCE, "TIME", 0,
	  "Only from this time on: 03:12, 'yesterday 03:12', '10m ago' or ISO 8601" },
	{ "until", OPTION_FILTER + FILTER_UNTIL, "TIME", 0, "Only before this time" },
	{ 0 },
};

static const struct argp_option baseline_options[] = {
	{ "baseline-since", OPTION_BASELINE_SINCE, "TIME", 0,
	  "Compare with the range from this time on, of the same input unless another is named" },
	{ "baseline-until", OPTION_BASELINE_UNTIL, "TIME", 0, "The end of that range" },
	{ 0 },
};

static error_t parse_date_option(int key, char *text, struct argp_state *state)
{
	struct reading *reading = state->input;
	if (key != ARGP_KEY_END)
		return parse_analysis_option(key, text, state);
	g_autoptr(GError) error = NULL;
	int64_t now = g_get_real_time() / 1000 * MILLISECOND;
	if (!selection_settle_dates(&reading->options.selection, now, &error) ||
	    !selection_settle_dates(&reading->baseline, now, &error))
		argp_error(state, "%s", error->message);
	if (reading->options.selection.times && date_range_is_set(&reading->baseline.dates))
		argp_error(state, "a baseline's range goes with --since and --until, not --time");
	return 0;
}

static error_t parse_baseline_option(int key, char *text, struct argp_state *state)
{
	struct reading *reading = state->input;
	if (key != OPTION_BASELINE_SINCE && key != OPTION_BASELINE_UNTIL)
		return ARGP_ERR_UNKNOWN;
	reading_parse_filter(state, text, FILTER_SINCE + key - OPTION_BASELINE_SINCE,
			     &reading->baseline);
	return 0;
}

static const struct argp reading_dates_argp = { date_options, parse_date_option };
static const struct argp reading_baseline_argp = { baseline_options, parse_baseline_option };

void reading_parse(const struct argp *argp, unsigned groups, int argc, char **argv,
		   struct reading *reading, void *request)
{
	struct command_line line = { argp, request, &reading->output, .shared_input = reading };
	const struct argp **next = line.shared;
	if (groups & (READING_IMPORT | READING_INPUTS))
		*next++ = groups & READING_INPUTS ? &reading_inputs_argp : &reading_import_argp;
	if (groups & READING_BASELINE)
		*next++ = &reading_baseline_argp;
	if (groups & (READING_DATES | READING_ANALYSIS))
		*next++ = &reading_dates_argp;
	if (groups & READING_ANALYSIS)
		*next++ = &reading_analysis_argp;
	command_line_parse(&line, argc, argv);
}
