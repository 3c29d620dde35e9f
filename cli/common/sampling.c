#include "cli/common/sampling.h"

#include "capture/events/event.h"
#include "capture/samplers/sampler.h"

#define LEAST_STACK_SIZE 64

enum {
	OPTION_CALL_GRAPH = 256,
	OPTION_UNIT,
	OPTION_CONTAINER,
	OPTION_COMM,
	OPTION_SAMPLER,
	OPTION_STACK_SIZE,
	OPTION_OFF_CPU,
	OPTION_WAKERS,
	OPTION_HEAP,
	OPTION_OWN_CGROUP,
	OPTION_BUFFER_SIZE,
};

static const struct argp_option sampling_options[] = {
	{ .doc = "What to record, instead of a command:", .group = 1 },
	{ "pid", 'p', "PID[,PID...]", 0, "Running processes, with their threads and descendants" },
	{ "all", 'a', NULL, 0, "The whole machine" },
	{ "cgroup", OPTION_CGROUP, "PATH", 0, "A cgroup and those below it" },
	{ "unit", OPTION_UNIT, "NAME", 0, "A systemd unit, through its restarts" },
	{ "container", OPTION_CONTAINER, "ID", 0, "A container, through its restarts" },
	{ "comm", OPTION_COMM, "NAME", 0,
	  "The processes that have or take this name, with their descendants" },
	{ .doc = "Sampling:", .group = 2 },
	{ "event", 'e', "EVENT", 0,
	  "An event of `opar events`; may be repeated (default: cycles, or else cpu-clock)" },
	{ "frequency", 'F', "HZ", 0,
	  "Samples a second (default: 999; 99 with -a; 199 with the timer sampler)" },
	{ "period", 'c', "PERIOD", 0, "Take a sample every PERIOD events" },
	{ "duration", 'd', "TIME", 0, "Stop recording after this time, such as 30, 500ms or 2h" },
	{ "cpu", 'C', "LIST", 0, "Sample only on these CPUs, such as 0,2-5" },
	{ "sampler", OPTION_SAMPLER, "auto|bpf|perf|timer", 0,
	  "How to take samples (default: auto, the best way that is allowed)" },
	{ "call-graph", OPTION_CALL_GRAPH, "dwarf|fp|none", 0,
	  "How to find callers (default: dwarf)" },
	{ "stack-size", OPTION_STACK_SIZE, "SIZE", 0,
	  "How much stack to unwind with dwarf, up to 64K (default: all of it with the sampler "
	  "bpf, and 32K with perf)" },
	{ "off-cpu", OPTION_OFF_CPU, NULL, 0, "Also record where threads wait, and for how long" },
	{ "wakers", OPTION_WAKERS, NULL, 0,
	  "Also record which code ends each wait; implies --off-cpu" },
	{ "heap", OPTION_HEAP, "BYTES", OPTION_ARG_OPTIONAL,
	  "Also record who allocates memory and who keeps it, with a sample every BYTES on average "
	  "(default: 512K)" },
	{ "own-cgroup", OPTION_OWN_CGROUP, "auto|yes|no", 0,
	  "Move the target to a cgroup of its own meanwhile, so that brief processes are sampled "
	  "(default: auto, which moves a command where it can)" },
	{ "buffer-size", OPTION_BUFFER_SIZE, "SIZE", 0, "The kernel's buffer for each CPU" },
	{ 0 },
};

/** Returns NULL for auto. */
static const char *parse_sampler(struct argp_state *state, const char *text)
{
	g_autoptr(GPtrArray) names = g_ptr_array_new();
	g_ptr_array_add(names, "auto");
	for (const char *name; (name = sampler_name(names->len - 1));)
		g_ptr_array_add(names, (char *)name);
	unsigned choice = argument_choice(state, text, (const char **)names->pdata, names->len);
	return choice ? names->pdata[choice] : NULL;
}

static void name_service(struct argp_state *state, const char **name, const char *text)
{
	if (*name)
		argp_error(state, "a recording has one target, so give '%s' or '%s'", *name, text);
	*name = text;
}

static error_t parse_sampling_option(int key, char *text, struct argp_state *state)
{
	struct sampling_arguments *arguments = state->input;
	struct record_options *options = &arguments->options;
	static const char *const call_graphs[] = { [CALL_GRAPH_DWARF] = "dwarf",
						   [CALL_GRAPH_FRAME_POINTERS] = "fp",
						   [CALL_GRAPH_NONE] = "none" };
	static const char *const own_cgroups[] = {
		[OWN_CGROUP_AUTO] = "auto", [OWN_CGROUP_YES] = "yes", [OWN_CGROUP_NO] = "no"
	};
	switch (key) {
	case ARGP_KEY_INIT:
		arguments->common.target = &options->target;
		break;
	case OPTION_UNIT:
		name_service(state, &options->target.unit, text);
		break;
	case OPTION_CONTAINER:
		name_service(state, &options->target.container, text);
		break;
	case OPTION_COMM:
		name_service(state, &options->target.comm, text);
		break;
	case 'F':
		options->frequency = argument_number(state, text, 1, INT32_MAX);
		break;
	case 'c':
		options->period = argument_number(state, text, 1, INT64_MAX);
		break;
	case 'd':
		options->duration = argument_duration(state, text);
		break;
	case OPTION_CALL_GRAPH:
		options->call_graph =
			argument_choice(state, text, call_graphs, G_N_ELEMENTS(call_graphs));
		break;
	case OPTION_SAMPLER:
		options->sampler = parse_sampler(state, text);
		break;
	case OPTION_STACK_SIZE:
		options->stack_size =
			argument_size(state, "--stack-size", text, LEAST_STACK_SIZE, 64 * KIB);
		break;
	case OPTION_OWN_CGROUP:
		options->own_cgroup =
			argument_choice(state, text, own_cgroups, G_N_ELEMENTS(own_cgroups));
		break;
	case OPTION_WAKERS:
		options->wakers = options->off_cpu = true;
		break;
	case OPTION_OFF_CPU:
		options->off_cpu = true;
		break;
	case OPTION_HEAP:
		options->heap_period =
			text ? argument_size(state, "--heap", text, 1, LIMIT_HEAP_PERIOD)
			     : DEFAULT_HEAP_PERIOD;
		break;
	case OPTION_BUFFER_SIZE:
		options->buffer_size = argument_size(state, "--buffer-size", text, 4 * KIB, GIB);
		break;
	default:
		return target_arguments_parse(&arguments->common, key, text, state);
	}
	return 0;
}

const struct argp sampling_parser = { sampling_options, parse_sampling_option };

bool sampling_record(struct sampling_arguments *arguments, struct feedback *feedback,
		     struct record_result *result, GError **error)
{
	g_autoptr(GPtrArray) events = arguments->options.events = kernel_event_list_new();
	for (char **text = arguments->common.events; text && *text; text++)
		if (!kernel_event_parse_list(events, *text, error))
			return false;
	return record(&arguments->options, feedback, result, error);
}
