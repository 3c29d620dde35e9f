// opar record: samples a target into an archive.
#include <inttypes.h>
#include <unistd.h>

#include "base/quantity.h"
#include "capture/events/event.h"
#include "capture/record/recorder.h"
#include "capture/remote/relay.h"
#include "capture/samplers/sampler.h"
#include "capture/target/launch.h"
#include "cli/commands/commands.h"
#include "cli/commands/record.h"
#include "cli/commands/record_remote.h"
#include "cli/common/arguments.h"
#include "cli/common/messages.h"

#define LEAST_STACK_SIZE 64
#define LEAST_MAX_SIZE (512 * KIB)
#define LEAST_ROTATE_SIZE (4 * KIB)
#define LEAST_ROTATE_TIME 100000000 // nanoseconds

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
	OPTION_ROTATE,
	OPTION_KEEP,
	OPTION_MAX_SIZE,
	OPTION_MAX_AGE,
	OPTION_STORE,
	OPTION_LABEL,
	OPTION_DEBUG_DIR,
	OPTION_VMLINUX,
	OPTION_OBJECTS,
	OPTION_SOURCES,
	OPTION_ARGUMENTS,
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

static const struct argp_option archive_options[] = {
	{ .doc = "The archive:", .group = 3 },
	{ "output", 'o', "FILE", 0,
	  "Where to write; - is standard output (default: profile.opar)" },
	{ "store", OPTION_STORE, "DIR", 0,
	  "In place of -o: add to the store in this folder, which keeps each file once and "
	  "samples in pieces by time" },
	{ "label", OPTION_LABEL, "KEY=VALUE", 0, "Label the recording; may be repeated" },
	{ "debug-dir", OPTION_DEBUG_DIR, "DIR", 0, "Look for debuginfo here too; may be repeated" },
	{ "vmlinux", OPTION_VMLINUX, "FILE", 0, "The running kernel's ELF file" },
	{ "objects", OPTION_OBJECTS, "files|ids", 0,
	  "Store binaries and debuginfo (the default), or only what identifies them" },
	{ "sources", OPTION_SOURCES, NULL, 0,
	  "Store the source files and scripts of sampled code" },
	{ "arguments", OPTION_ARGUMENTS, NULL, 0, "Store command lines, which may hold secrets" },
	{ "rotate", OPTION_ROTATE, "TIME|SIZE", 0,
	  "Start a new archive or piece after a time (30s, 10m, 1h) or at a size (100M, 1G); so "
	  "does SIGUSR1 (default for a store: 10m)" },
	{ "keep", OPTION_KEEP, "N", 0, "Keep only the last N rotated archives" },
	{ "max-size", OPTION_MAX_SIZE, "SIZE", 0,
	  "Stop at this size or, with --rotate or --store, remove the oldest samples to stay "
	  "within it" },
	{ "max-age", OPTION_MAX_AGE, "TIME", 0,
	  "Remove from the store what is older, such as 12h or 30d" },
	{ 0 },
};

struct record_arguments {
	struct sampling_arguments sampling;
	struct remote_options remote;
	const char *store;
};

static uint64_t parse_size(struct argp_state *state, const char *option, const char *text,
			   uint64_t least, uint64_t most)
{
	uint64_t size = argument_size(state, text);
	if (size < least || size > most)
		argp_error(state, "%s must be at %s %" PRIu64 " bytes", option,
			   size < least ? "least" : "most", size < least ? least : most);
	return size;
}

/** Lower-case units are of time, so 10m is minutes and 10M megabytes. */
static void parse_rotation(struct argp_state *state, const char *text,
			   struct record_options *options)
{
	if (strpbrk(text, "kKMgGTbB")) {
		options->rotate_size =
			parse_size(state, "--rotate", text, LEAST_ROTATE_SIZE, INT64_MAX);
		return;
	}
	options->rotate_time = argument_duration(state, text);
	if (options->rotate_time < LEAST_ROTATE_TIME)
		argp_error(state, "--rotate must be at least 100ms");
}

/** The supervisor lets the worker have what is below these paths, so they need one spelling. */
static void add_debug_dir(const char *text, struct record_options *options)
{
	g_autofree char *resolved = realpath(text, NULL);
	argument_append(&options->debug_dirs, resolved ? resolved : text);
}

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

static error_t parse_archive_option(int key, char *text, struct argp_state *state)
{
	struct record_arguments *arguments = state->input;
	struct record_options *options = &arguments->sampling.options;
	static const char *const objects[] = { "files", "ids" };
	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &arguments->sampling;
		state->child_inputs[1] = &arguments->remote;
		break;
	case 'o':
		options->output = text;
		break;
	case OPTION_LABEL:
		if (*text == '=' || !strchr(text, '='))
			argp_error(state, "a label is KEY=VALUE, not '%s'", text);
		argument_append(&options->labels, text);
		if (g_strv_length(options->labels) > LIMIT_LABELS)
			argp_error(state, "there may be at most %d labels", LIMIT_LABELS);
		break;
	case OPTION_DEBUG_DIR:
		add_debug_dir(text, options);
		break;
	case OPTION_VMLINUX:
		options->vmlinux = text;
		break;
	case OPTION_OBJECTS:
		options->ids_only = argument_choice(state, text, objects, G_N_ELEMENTS(objects));
		break;
	case OPTION_SOURCES:
		options->sources = true;
		break;
	case OPTION_ARGUMENTS:
		options->arguments = true;
		break;
	case OPTION_ROTATE:
		parse_rotation(state, text, options);
		break;
	case OPTION_STORE:
		arguments->store = text;
		break;
	case OPTION_MAX_AGE:
		// A bare 30 may well mean days, and as seconds it would empty the store.
		if (!*text || !g_ascii_isalpha(text[strlen(text) - 1]))
			argp_error(state, "--max-age needs a unit, as in 90m, 12h or 30d");
		options->max_age = argument_duration(state, text);
		break;
	case ARGP_KEY_END:
		if (arguments->store && options->output)
			argp_error(state, "give -o or --store, not both");
		if (arguments->store && remote_is_wanted(&arguments->remote))
			argp_error(state, "--store is for this machine; run it there, and copy the "
					  "store with rsync");
		break;
	case OPTION_KEEP:
		options->keep = argument_number(state, text, 1, INT32_MAX);
		break;
	case OPTION_MAX_SIZE:
		options->max_size =
			parse_size(state, "--max-size", text, LEAST_MAX_SIZE, INT64_MAX);
		break;
	default:
		return ARGP_ERR_UNKNOWN;
	}
	return 0;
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
			parse_size(state, "--stack-size", text, LEAST_STACK_SIZE, 64 * KIB);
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
			text ? parse_size(state, "--heap", text, 1, LIMIT_HEAP_PERIOD)
			     : DEFAULT_HEAP_PERIOD;
		break;
	case OPTION_BUFFER_SIZE:
		options->buffer_size = parse_size(state, "--buffer-size", text, 4 * KIB, GIB);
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

static void explain_end(const struct record_options *options, const struct record_result *result)
{
	if (result->end == RECORD_END_SIZE)
		cli_say("stopped at the limit of --max-size");
	if (result->end == RECORD_END_TARGET && options->target.nr_pids)
		cli_say("the target has exited");
	if (result->end == RECORD_END_ESCAPE)
		cli_say("stopped, since no process of the target can be followed any more");
	if (result->nr_lost)
		cli_say("%" PRIu64
			" records were lost; lower -F or --stack-size, or raise --buffer-size",
			result->nr_lost);
	if (!result->nr_samples && !result->missed_processes)
		cli_say("no samples were taken: the target ran too briefly or was idle; try a "
			"higher -F");
}

static void summarize(const struct record_options *options, const struct record_result *result)
{
	if (result->is_discarded) {
		cli_say("nothing was written: %s is still the earlier file", options->output);
		return;
	}
	g_autofree char *size = g_format_size(result->bytes);
	quantity_text pieces;
	if (options->is_store) {
		cli_say("added %" PRIu64 " %s in %s to the store %s (%s)", result->nr_samples,
			result->nr_samples == 1 ? "sample" : "samples",
			quantity_counted(pieces, result->nr_archives, "piece"), options->output,
			size);
		return;
	}
	g_autofree char *archives =
		g_strdup_printf("%u %s named after %s", result->nr_archives,
				result->nr_archives == 1 ? "archive" : "archives", options->output);
	const char *place = g_str_equal(options->output, "-") ? "standard output" : options->output;
	cli_say("wrote %" PRIu64 " %s and %u %s to %s (%s)", result->nr_samples,
		result->nr_samples == 1 ? "sample" : "samples", result->nr_files,
		result->nr_files == 1 ? "binary" : "binaries",
		options->rotate_time || options->rotate_size ? archives : place, size);
}

static void say_how_to_stop(const struct record_options *options)
{
	if (!options->target.command && !options->duration && isatty(STDERR_FILENO))
		cli_say("recording; Ctrl-C finishes the archive");
}

/** With a @relay, the archive goes to the machine that has asked for it. */
static int record_here(struct sampling_arguments *arguments, struct relay *relay)
{
	struct record_options *options = &arguments->options;
	struct record_result result;
	g_autoptr(GError) error = NULL;
	if (relay)
		relay_take_output(relay, options);
	say_how_to_stop(options);
	if (!sampling_record(arguments, cli_feedback(), &result, &error))
		return cli_fail(error);
	explain_end(options, &result);
	if (relay)
		relay_report(relay, &result);
	else
		summarize(options, &result);
	return result.wait_status < 0 ? EXIT_SUCCESS : launch_exit_status(result.wait_status);
}

static int record_there(struct remote_options *remote, const struct record_options *options,
			char **argv)
{
	struct record_result result;
	g_autoptr(GError) error = NULL;
	remote_take_arguments(remote, argv);
	remote->on_start = say_how_to_stop;
	bool recorded = remote_record(remote, options, cli_feedback(), &result, &error);
	g_strfreev(remote->arguments);
	if (!recorded)
		return cli_fail(error);
	if (result.nr_archives)
		summarize(options, &result);
	return launch_exit_status(result.wait_status);
}

static int parse_and_record(int argc, char **argv, struct relay *relay)
{
	static const struct argp_child children[] = {
		{ &sampling_parser },
		{ &remote_parser, .header = "On another machine:", .group = 9 },
		{ 0 }
	};
	static const struct argp parser = { archive_options, parse_archive_option,
					    "-- COMMAND [ARGUMENT...]\n-p PID\n-a\n--cgroup "
					    "PATH\n--unit NAME | --container ID | --comm NAME",
					    "Sample a program, and store the samples with its "
					    "binaries and debuginfo in one archive."
					    "\vCtrl-C finishes the archive. The exit status is the "
					    "command's, unless recording fails.",
					    children };
	struct record_arguments arguments = { 0 };
	struct record_options *options = &arguments.sampling.options;
	argp_parse(&parser, argc, argv, ARGP_IN_ORDER, NULL, &arguments);
	options->output = arguments.store ?: options->output ?: "profile.opar";
	options->is_store = arguments.store;
	int status = remote_is_wanted(&arguments.remote) && !relay
			     ? record_there(&arguments.remote, options, argv)
			     : record_here(&arguments.sampling, relay);
	target_arguments_clear(&arguments.sampling.common);
	g_strfreev(options->labels);
	g_strfreev(options->debug_dirs);
	return status;
}

static int run(int argc, char **argv)
{
	if (argc != 3 || !g_str_equal(argv[1], RELAY_OPTION))
		return parse_and_record(argc, argv, NULL);
	g_autoptr(GError) error = NULL;
	return relay_serve(argv[2], parse_and_record, &error) ? EXIT_SUCCESS : cli_fail(error);
}

const struct command command_record = { "record", "Sample a program into a portable archive", run };
