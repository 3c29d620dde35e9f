// opar record: samples a target into an archive.
#include <inttypes.h>
#include <unistd.h>

#include "base/quantity.h"
#include "capture/remote/client.h"
#include "capture/remote/relay.h"
#include "capture/target/launch.h"
#include "cli/commands/commands.h"
#include "cli/common/messages.h"
#include "cli/common/sampling.h"

#define LEAST_MAX_SIZE (512 * KIB)
#define LEAST_ROTATE_SIZE (4 * KIB)
#define LEAST_ROTATE_TIME 100000000 // nanoseconds
#define DEFAULT_LINK_TIMEOUT (60 * SECOND)

enum {
	OPTION_ROTATE = 256,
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
	OPTION_SSH,
	OPTION_VIA,
	OPTION_SUDO,
	OPTION_LINK_TIMEOUT,
};

static const struct argp_option option_table[] = {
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
	{ .doc = "On another machine:", .group = 9 },
	{ "ssh", OPTION_SSH, "HOST", 0, "Record on HOST, through your ssh. It needs no opar" },
	{ "via", OPTION_VIA, "COMMAND", 0,
	  "Record through any command, such as 'kubectl exec -i POD --'" },
	{ "sudo", OPTION_SUDO, NULL, 0, "Run the recorder there, and its command, through sudo" },
	{ "link-timeout", OPTION_LINK_TIMEOUT, "TIME", 0,
	  "Take the connection for lost after this much silence (default: 60s)" },
	{ 0 },
};

struct record_arguments {
	struct sampling_arguments sampling;
	struct remote_options remote;
	const char *store;
};

/** Lower-case units are of time, so 10m is minutes and 10M megabytes. */
static void parse_rotation(struct argp_state *state, const char *text,
			   struct record_options *options)
{
	if (strpbrk(text, "kKMgGTbB")) {
		options->rotate_size =
			argument_size(state, "--rotate", text, LEAST_ROTATE_SIZE, INT64_MAX);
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

static error_t parse_remote_option(int key, char *text, struct argp_state *state,
				   struct remote_options *remote)
{
	switch (key) {
	case OPTION_SSH:
	case OPTION_VIA:
		if (remote_is_wanted(remote))
			argp_error(state, "give one box, with --ssh or with --via");
		*(key == OPTION_SSH ? &remote->host : &remote->via) = text;
		break;
	case OPTION_SUDO:
		remote->sudo = true;
		break;
	case OPTION_LINK_TIMEOUT:
		remote->timeout = argument_duration(state, text);
		if (remote->timeout < SECOND)
			argp_error(state, "--link-timeout must be at least 1s");
		break;
	case ARGP_KEY_SUCCESS:
		if (!remote_is_wanted(remote) && (remote->sudo || remote->timeout))
			argp_error(state, "--sudo and --link-timeout need --ssh or --via");
		remote->timeout = remote->timeout ?: DEFAULT_LINK_TIMEOUT;
		break;
	default:
		return ARGP_ERR_UNKNOWN;
	}
	return 0;
}

static error_t parse_option(int key, char *text, struct argp_state *state)
{
	struct record_arguments *arguments = state->input;
	struct record_options *options = &arguments->sampling.options;
	static const char *const objects[] = { "files", "ids" };
	switch (key) {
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
			argument_size(state, "--max-size", text, LEAST_MAX_SIZE, INT64_MAX);
		break;
	default:
		return parse_remote_option(key, text, state, &arguments->remote);
	}
	return 0;
}

static const struct argp parser = {
	option_table,
	parse_option,
	"-- COMMAND [ARGUMENT...]\n-p PID\n-a\n--cgroup PATH\n"
	"--unit NAME | --container ID | --comm NAME",
	"Sample a program, and store the samples with its binaries and debuginfo in one archive."
	"\vCtrl-C finishes the archive. The exit status is the command's, unless recording fails.",
};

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
		cli_say("no samples were taken: the target ran too briefly or was idle%s; try %s",
			options->target.cpus ? " on the CPUs of -C" : "",
			options->target.cpus ? "other CPUs, or a higher -F" : "a higher -F");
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

// The recorder there parses the same words. The way to it is cut out, as it may hold a token.
static void take_arguments(struct remote_options *remote, char **argv)
{
	uintptr_t way = (uintptr_t)(remote->host ?: remote->via);
	remote->arguments = g_strdupv(argv);
	for (size_t i = 0; argv[i]; i++)
		if (way - (uintptr_t)argv[i] < strlen(argv[i]))
			remote->arguments[i][way - (uintptr_t)argv[i]] = '\0';
}

static int record_there(struct remote_options *remote, const struct record_options *options,
			char **argv)
{
	struct record_result result;
	g_autoptr(GError) error = NULL;
	take_arguments(remote, argv);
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
	struct record_arguments arguments = { 0 };
	struct record_options *options = &arguments.sampling.options;
	struct command_line line = { &parser,
				     &arguments,
				     &options->output,
				     .shared = { &sampling_parser },
				     .shared_input = &arguments.sampling,
				     .flags = ARGP_IN_ORDER };
	command_line_parse(&line, argc, argv);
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
