// ocount: OProfile's options and layouts over the counters.
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "base/quantity.h"
#include "base/text.h"
#include "cli/commands/commands.h"
#include "cli/common/arguments.h"
#include "cli/common/counting.h"
#include "cli/common/messages.h"
#include "cli/common/output.h"
#include "cli/oprofile/event_spec.h"
#include "cli/oprofile/tool.h"

enum {
	INTERVAL_STEP = 100, // milliseconds
	LONGEST_INTERVAL = 24 * 60 * 60 * 1000,
	COLUMN = 25,
};

struct ocount {
	struct counting_options counting;
	struct target_arguments common;
	const char *output;
	bool by_thread, by_cpu, brief, verbose;

	GArray *specs;
	struct output_file out;
};

static const struct argp_option options[] = {
	{ NULL, 0, NULL, 0, "What to count, instead of a command:" },
	{ "process-list", 'p', "PIDS", 0, "Running processes, until they exit or Ctrl-C" },
	{ "thread-list", 'r', "TIDS", 0, "Running threads, likewise" },
	{ "system-wide", 's', NULL, 0, "The whole machine, until Ctrl-C" },
	{ "cpu-list", 'C', "CPUS", 0, "Some CPUs, such as 2,4-7, until Ctrl-C" },
	{ NULL, 0, NULL, 0, "How:" },
	{ "events", 'e', "LIST", 0, "NAME[:MASK[:KERNEL[:USER]]],...; ophelp lists names" },
	{ "separate-thread", 't', NULL, 0, "A count for each thread, with -p or -r" },
	{ "separate-cpu", 'c', NULL, 0, "A count for each CPU, with -s or -C" },
	{ "time-interval", 'i', "MS[:N]", 0,
	  "Print and restart the counts every MS milliseconds, N times" },
	{ "brief-format", 'b', NULL, 0, "Print comma-separated values" },
	{ "output-file", 'f', "FILE", 0, "Write to FILE" },
	{ "verbose", 'V', NULL, 0, "Show what the kernel is asked for" },
	{ 0 },
};

static void parse_interval(struct argp_state *state, char *text, struct counting_options *counting)
{
	g_autofree char *length = g_strndup(text, strcspn(text, ":"));
	int64_t asked = (int64_t)argument_number(state, length, 1, LONGEST_INTERVAL);
	int64_t steps = MAX((asked + INTERVAL_STEP / 2) / INTERVAL_STEP, 1);
	counting->interval = steps * INTERVAL_STEP * MILLISECOND;
	const char *colon = strchr(text, ':');
	uint64_t times =
		colon ? argument_number(state, colon + 1, 0, INT64_MAX / counting->interval) : 0;
	counting->duration = counting->interval * (int64_t)times;
}

static void finish_options(struct argp_state *state, struct ocount *ocount)
{
	struct counting_options *counting = &ocount->counting;
	struct target_options *target = &counting->target;
	if (count_nr_targets(counting) + !!target->cpus != 1)
		argp_error(state, "give exactly one of a command, -p, -r, -s and -C");
	target->all |= target->cpus != NULL;
	if (ocount->by_thread && !target->nr_pids && !counting->nr_tids)
		argp_error(state, "--separate-thread needs --process-list or --thread-list");
	if (ocount->by_cpu && !target->all)
		argp_error(state, "--separate-cpu needs --system-wide or --cpu-list");
	counting->split = ocount->by_thread ? SPLIT_BY_THREAD
			  : ocount->by_cpu  ? SPLIT_BY_CPU
					    : SPLIT_NONE;
}

static error_t parse_option(int key, char *arg, struct argp_state *state)
{
	struct ocount *ocount = state->input;
	switch (key) {
	case 'r':
		argument_ids(state, arg, &ocount->counting.tids, &ocount->counting.nr_tids);
		break;
	case 's':
		ocount->counting.target.all = true;
		break;
	case 't':
		ocount->by_thread = true;
		break;
	case 'c':
		ocount->by_cpu = true;
		break;
	case 'i':
		parse_interval(state, arg, &ocount->counting);
		break;
	case 'b':
		ocount->brief = true;
		break;
	case 'f':
		ocount->output = arg;
		break;
	case 'V':
		ocount->verbose = true;
		break;
	case ARGP_KEY_END:
		finish_options(state, ocount);
		break;
	default:
		return target_arguments_parse(&ocount->common, key, arg, state);
	}
	return 0;
}

static const struct argp argp = {
	options,
	parse_option,
	"COMMAND [ARGUMENT...]\n-p PIDS | -r TIDS | -s | -C CPUS",
	"Counts events, without sampling them.",
};

static const struct event_spec *spec_of(const struct ocount *ocount,
					const struct kernel_event *event)
{
	const struct event_spec *spec = (const struct event_spec *)ocount->specs->data;
	while (spec->event != event)
		spec++;
	return spec;
}

static char *label_of(const struct ocount *ocount, const struct kernel_event *event)
{
	const struct event_spec *spec = spec_of(ocount, event);
	g_autofree char *name = text_clean(event->name);
	return spec->qualified
		       ? g_strdup_printf("%s:%u:%d:%d", name, spec->mask, spec->kernel, spec->user)
		       : g_steal_pointer(&name);
}

// OProfile's layouts have no blank: what was never counted is 0, for 0.00% of the time.
static double value_of(const struct count *count)
{
	return isnan(count->value) ? 0 : count->value;
}

static void print_brief(const struct ocount *ocount, const struct count_reading *reading)
{
	if (ocount->counting.interval)
		fprintf(ocount->out.file, "timestamp,%lld\n", (long long)time(NULL));
	for (const struct count *count = reading->counts;
	     count < reading->counts + reading->nr_counts; count++) {
		g_autofree char *label = label_of(ocount, count->event);
		if (ocount->counting.split != SPLIT_NONE)
			fprintf(ocount->out.file, "%d,", MAX(count->cpu, count->tid));
		fprintf(ocount->out.file, "%s,%.0f,%.2f\n", label, value_of(count),
			count_percent_running(count));
	}
}

static void print_heading(const struct ocount *ocount, const struct count_reading *reading)
{
	bool scaled = false;
	for (unsigned i = 0; i < reading->nr_counts; i++)
		scaled |= reading->counts[i].running < reading->counts[i].enabled;
	if (ocount->counting.interval)
		fprintf(ocount->out.file, "\nCurrent time (seconds since epoch): %lld\n",
			(long long)time(NULL));
	else
		fprintf(ocount->out.file, "\nEvents were actively counted for %.3f seconds.\n",
			(double)reading->duration / 1e9);
	g_autofree char *target = count_describe_target(&ocount->counting);
	fprintf(ocount->out.file, "Event counts (%s) for %s:\n", scaled ? "scaled" : "actual",
		target);
}

static void print_table(const struct ocount *ocount, const struct count_reading *reading)
{
	int width = COLUMN;
	for (unsigned i = 0; i < ocount->counting.events->len; i++) {
		g_autofree char *label = label_of(ocount, ocount->counting.events->pdata[i]);
		width = MAX(width, (int)strlen(label) + 2);
	}
	bool split = ocount->counting.split != SPLIT_NONE;
	print_heading(ocount, reading);
	fprintf(ocount->out.file, "\t%-*s", width, "Event");
	if (split)
		fprintf(ocount->out.file, "%-12s", ocount->by_cpu ? "CPU" : "Task ID");
	fprintf(ocount->out.file, "%-*s%% time counted\n", COLUMN, "Count");

	for (const struct count *count = reading->counts;
	     count < reading->counts + reading->nr_counts; count++) {
		g_autofree char *label = label_of(ocount, count->event);
		g_autofree char *number = count_group_digits(value_of(count), 0);
		fprintf(ocount->out.file, "\t%-*s", width, label);
		if (split)
			fprintf(ocount->out.file, "%-12d", MAX(count->cpu, count->tid));
		fprintf(ocount->out.file, "%-*s %.2f%s\n", COLUMN - 1, number,
			count_percent_running(count),
			spec_of(ocount, count->event)->is_stand_in ? "  (" STAND_IN_NOTE ")" : "");
	}
}

static bool print_reading(const struct count_reading *reading, void *data, GError **error)
{
	struct ocount *ocount = data;
	if (!reading->is_total || !ocount->counting.interval)
		(ocount->brief ? print_brief : print_table)(ocount, reading);
	return output_flush(&ocount->out, error);
}

static bool count_events(struct ocount *ocount, GError **error)
{
	if (!event_specs_parse(ocount->specs, ocount->common.events, EVENT_FOR_COUNTING, false,
			       cli_feedback(), error))
		return false;
	g_autoptr(GPtrArray) events = event_specs_events(ocount->specs);
	ocount->counting.events = events;
	if (ocount->verbose)
		event_specs_describe(ocount->specs);
	if (!output_open_in_place(&ocount->out, ocount->output, error))
		return false;

	char **command = ocount->counting.target.command;
	if (!command && !ocount->counting.duration)
		tool_say_how_to_stop("counting");
	int status;
	bool counted = counting_run(&ocount->counting, print_reading, ocount, cli_feedback(),
				    &status, error);
	if (counted && command)
		tool_report_command(command[0], status);
	return counted;
}

static int run(int argc, char **argv)
{
	g_autoptr(GArray) specs = event_specs_new();
	struct ocount ocount = { .common.target = &ocount.counting.target, .specs = specs };
	tool_parse_before_command(&argp, argc, argv, &ocount);

	g_autoptr(GError) error = NULL;
	bool counted = count_events(&ocount, &error);
	output_clear(&ocount.out);
	target_arguments_clear(&ocount.common);
	g_free(ocount.counting.tids);
	return counted ? EXIT_SUCCESS : tool_fail(error);
}

const struct command command_ocount = { "ocount", "Count events", run };
