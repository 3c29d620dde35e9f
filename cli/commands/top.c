// opar top: the hottest functions of the last seconds, live.
#include "cli/top/top.h"
#include "base/quantity.h"
#include "cli/commands/commands.h"
#include "cli/common/reading.h"
#include "cli/common/sampling.h"

#define DEFAULT_WINDOW (10 * SECOND)
#define DEFAULT_INTERVAL (2 * SECOND)
#define DEFAULT_ROWS 20
#define LEAST_WINDOW (3 * SECOND) // samples reach a store every 1.5 s
#define LONGEST_WINDOW (3600 * SECOND)
#define LEAST_INTERVAL (SECOND / 10)

enum {
	OPTION_STORE = 256,
	OPTION_WINDOW,
	OPTION_INTERVAL,
	OPTION_OWN,
	OPTION_PROCESS,
	OPTION_LABEL,
	OPTION_SOURCE_DIR,
	OPTION_PLAIN,
	OPTION_TABLES,
};

static const struct argp_option option_table[] = {
	{ .doc = "What to show:", .group = 3 },
	{ "store", OPTION_STORE, "DIR", 0,
	  "A store that a recorder is writing, instead of a target" },
	{ "window", OPTION_WINDOW, "TIME", 0, "How far to look back (default: 10s)" },
	{ "interval", OPTION_INTERVAL, "TIME", 0, "How often to look (default: 2s)" },
	{ "own", OPTION_OWN, NULL, 0, "Begin with samples charged to your own code" },
	{ "process", OPTION_PROCESS, "PID|NAME", 0, "Only this process" },
	{ "label", OPTION_LABEL, "KEY=VALUE", 0,
	  "Only samples with this label, such as unit=nginx" },
	{ "source-dir", OPTION_SOURCE_DIR, "DIR", 0, "Look for source files in DIR" },
	{ .doc = "Plain tables, as into a pipe:", .group = 4 },
	{ "plain", OPTION_PLAIN, NULL, 0, "Print them on a terminal too" },
	{ "tables", OPTION_TABLES, "N", 0, "End after so many; implies --plain" },
	{ "limit", 'n', "ROWS", 0, "The rows of each; 0 for all (default: 20)" },
	{ 0 },
};

static void check_source(struct argp_state *state, const struct top_options *options)
{
	const struct record_options *sampling = &options->sampling->options;
	const struct target_options *target = &sampling->target;
	bool has_target = target->command || target->nr_pids || target->all || target->cgroup ||
			  target_is_service(target);
	if (has_target == (options->store != NULL))
		argp_error(state, "give a store, or one target: -- COMMAND, -p PID, -a, --cgroup "
				  "PATH, --unit NAME, --container ID or --comm NAME");
	if (options->store &&
	    (options->sampling->common.events || target->cpus || sampling->frequency ||
	     sampling->period || sampling->sampler || sampling->call_graph ||
	     sampling->stack_size || sampling->off_cpu || sampling->heap_period ||
	     sampling->own_cgroup || sampling->buffer_size))
		argp_error(state, "the options for sampling belong to the store's recorder");
}

static error_t parse_option(int key, char *text, struct argp_state *state)
{
	struct top_options *options = state->input;
	switch (key) {
	case ARGP_KEY_ARG:
		// Anything else begins a command, unless it is surely meant as an input.
		if (options->store || state->quoted ||
		    !(g_file_test(text, G_FILE_TEST_IS_DIR) || g_str_has_suffix(text, ".opar")))
			return ARGP_ERR_UNKNOWN;
		options->store = text;
		break;
	case OPTION_STORE:
		options->store = text;
		break;
	case OPTION_WINDOW:
		options->window = argument_duration(state, text);
		if (options->window < LEAST_WINDOW || options->window > LONGEST_WINDOW)
			argp_error(state, "--window must be from 3s to 1h");
		break;
	case OPTION_INTERVAL:
		options->interval = argument_duration(state, text);
		if (options->interval < LEAST_INTERVAL || options->interval > LONGEST_WINDOW)
			argp_error(state, "--interval must be from 100ms to 1h");
		break;
	case OPTION_OWN:
		options->own = true;
		break;
	case OPTION_PROCESS:
	case OPTION_LABEL:
		reading_parse_filter(state, text,
				     key == OPTION_LABEL ? FILTER_LABEL : FILTER_PROCESS,
				     &options->selection);
		break;
	case OPTION_SOURCE_DIR:
		argument_source_dir(state, text, &options->source_dirs);
		break;
	case OPTION_PLAIN:
		options->is_plain = true;
		break;
	case OPTION_TABLES:
		options->nr_tables = argument_number(state, text, 1, INT32_MAX);
		break;
	case 'n':
		options->nr_rows = argument_number(state, text, 0, INT32_MAX);
		break;
	case ARGP_KEY_SUCCESS:
		check_source(state, options);
		break;
	default:
		return ARGP_ERR_UNKNOWN;
	}
	return 0;
}

static const struct argp parser = {
	option_table,
	parse_option,
	"-- COMMAND [ARGUMENT...]\n-p PID | -a | --cgroup PATH\n"
	"--unit NAME | --container ID | --comm NAME\nSTORE",
	"Show the hottest functions of the last seconds, as they change."
	"\vThe key ? lists the others. Into a pipe, it prints a table at each interval.",
};

static int run(int argc, char **argv)
{
	struct sampling_arguments sampling = { 0 };
	struct top_options options = { .sampling = &sampling,
				       .window = DEFAULT_WINDOW,
				       .interval = DEFAULT_INTERVAL,
				       .nr_rows = DEFAULT_ROWS };
	struct command_line line = { &parser, &options, .shared = { &sampling_parser },
				     .shared_input = &sampling, .flags = ARGP_IN_ORDER };
	command_line_parse(&line, argc, argv);
	// The recorder would wait for a command at the end, which top is to end instead.
	options.duration = sampling.options.duration;
	sampling.options.duration = 0;
	int status = top_run(&options);
	target_arguments_clear(&sampling.common);
	selection_clear(&options.selection);
	g_strfreev(options.source_dirs);
	return status;
}

const struct command command_top = { "top", "Show the hottest functions, live", run };
