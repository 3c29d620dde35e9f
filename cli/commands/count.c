// opar count
#include <stdlib.h>

#include "base/os/path.h"
#include "capture/target/launch.h"
#include "cli/commands/commands.h"
#include "cli/common/arguments.h"
#include "cli/common/count_report.h"
#include "cli/common/counting.h"
#include "cli/common/messages.h"

#define SHORTEST_INTERVAL ((int64_t)1000 * 1000)

enum {
	KEY_BY = 256,
};

struct arguments {
	struct counting_options counting;
	struct target_arguments common;
	const char *output;
	enum count_format format;
};

static const struct argp_option options[] = {
	{ NULL, 0, NULL, 0, "What to count, instead of a command:" },
	{ "pid", 'p', "PIDS", 0, "Processes, with their threads and descendants" },
	{ "tid", 't', "TIDS", 0, "These threads alone" },
	{ "cgroup", OPTION_CGROUP, "PATH", 0, "A cgroup and those below it" },
	{ "all", 'a', NULL, 0, "The whole machine" },
	{ "cpu", 'C', "LIST", 0, "Only on these CPUs, such as 0,2-5; alone, all that runs there" },
	{ NULL, 0, NULL, 0, "How:" },
	{ "event", 'e', "EVENTS", 0, "Events to count; `opar events` lists them" },
	{ "duration", 'd', "TIME", 0, "Stop after TIME, such as 10 or 500ms" },
	{ "interval", 'I', "TIME", 0, "Also give the counts of each stretch of TIME" },
	{ "by", KEY_BY, "KEY", 0, "A count for each cpu or thread" },
	{ "format", 'f', "FORMAT", 0, "text (default), csv or json" },
	{ "output", 'o', "FILE", 0, "Write to FILE instead of standard output" },
	{ 0 },
};

static void finish_options(struct argp_state *state, struct arguments *arguments)
{
	struct counting_options *counting = &arguments->counting;
	if (!count_nr_targets(counting) && counting->target.cpus)
		counting->target.all = true;
	if (count_nr_targets(counting) != 1)
		argp_error(state, "give exactly one of a command, -p, -t, --cgroup and -a; "
				  "-d sets a time");
	if (counting->split == SPLIT_BY_THREAD && !counting->target.nr_pids && !counting->nr_tids)
		argp_error(state, "--by thread needs -p or -t");
	bool to_stdout = !arguments->output || path_is_standard_output(arguments->output);
	counting->output_to_stderr = to_stdout && arguments->format != COUNT_TEXT;
}

static error_t parse_option(int key, char *arg, struct argp_state *state)
{
	static const char *const splits[] = { "cpu", "thread" };
	static const char *const formats[] = { "text", "csv", "json" };
	struct arguments *arguments = state->input;
	struct counting_options *counting = &arguments->counting;
	switch (key) {
	case 't':
		argument_ids(state, arg, &counting->tids, &counting->nr_tids);
		break;
	case 'd':
		counting->duration = argument_duration(state, arg);
		break;
	case 'I':
		counting->interval = argument_duration(state, arg);
		if (counting->interval < SHORTEST_INTERVAL)
			argp_error(state, "the shortest interval is 1ms");
		break;
	case KEY_BY:
		counting->split =
			SPLIT_BY_CPU + argument_choice(state, arg, splits, G_N_ELEMENTS(splits));
		break;
	case 'f':
		arguments->format = argument_choice(state, arg, formats, G_N_ELEMENTS(formats));
		break;
	case ARGP_KEY_END:
		finish_options(state, arguments);
		break;
	default:
		return target_arguments_parse(&arguments->common, key, arg, state);
	}
	return 0;
}

static const struct argp argp = {
	options,
	parse_option,
	"-- COMMAND [ARGUMENT...]\n-p PIDS | -t TIDS | --cgroup PATH | -a | -C LIST",
	"Counts events, until the target exits, the duration is over or Ctrl-C. Events that had to "
	"share a hardware counter are scaled to the whole time.",
};

static GPtrArray *choose_events(const struct arguments *arguments, GError **error)
{
	if (!arguments->common.events)
		return counting_default_events(arguments->counting.target.all, cli_feedback(),
					       error);
	g_autoptr(GPtrArray) events = kernel_event_list_new();
	for (char **list = arguments->common.events; *list; list++)
		if (!kernel_event_parse_list(events, *list, error))
			return NULL;
	for (unsigned i = 0; i < events->len; i++)
		if (!kernel_event_settle(events->pdata[i], EVENT_FOR_COUNTING, error))
			return NULL;
	return g_steal_pointer(&events);
}

static int count(struct arguments *arguments)
{
	g_autoptr(GError) error = NULL;
	g_autoptr(GPtrArray) events = choose_events(arguments, &error);
	g_auto(Output) output = { 0 };
	if (!events || !output_open_in_place(&output, arguments->output, &error))
		return cli_fail(error);

	arguments->counting.events = events;
	struct count_report report = { arguments->format, &arguments->counting, &output };
	int status;
	bool counted = counting_run(&arguments->counting, count_report_write, &report,
				    cli_feedback(), &status, &error);
	return counted ? launch_exit_status(status) : cli_fail(error);
}

static int run(int argc, char **argv)
{
	struct arguments arguments = { .common.target = &arguments.counting.target };
	struct command_line line = { &argp, &arguments, &arguments.output, .flags = ARGP_IN_ORDER };
	command_line_parse(&line, argc, argv);
	int status = count(&arguments);
	target_arguments_clear(&arguments.common);
	g_free(arguments.counting.tids);
	return status;
}

const struct command command_count = { "count", "Count events, without sampling", run };
