// operf: OProfile's options over the recorder.
#include <inttypes.h>
#include <stdlib.h>

#include "capture/record/recorder.h"
#include "cli/commands/commands.h"
#include "cli/common/arguments.h"
#include "cli/common/messages.h"
#include "cli/oprofile/event_spec.h"
#include "cli/oprofile/session_slot.h"
#include "cli/oprofile/tool.h"

enum {
	KEY_SAMPLER = 256
};

struct operf {
	struct record_options record;
	pid_t pid;
	char **events;
	const char *session;
	bool append, verbose;
};

static const struct argp_option options[] = {
	{ NULL, 0, NULL, 0, "What to record, instead of a command:" },
	{ "pid", 'p', "PID", 0, "A running process, until it exits or Ctrl-C" },
	{ "system-wide", 's', NULL, 0, "The whole machine, until Ctrl-C" },
	{ NULL, 0, NULL, 0, "How:" },
	{ "events", 'e', "LIST", 0, "NAME:COUNT[:MASK[:KERNEL[:USER]]],...; ophelp lists names" },
	{ "callgraph", 'g', NULL, 0, "Record call stacks" },
	{ "separate-thread", 't', NULL, 0, "Let opreport show each thread apart" },
	{ "separate-cpu", 'c', NULL, 0, "Let opreport show each CPU apart" },
	{ "vmlinux", 'k', "FILE", 0, "Store this kernel image, for its lines and code" },
	{ "session-dir", 'd', "DIR", 0, "Where the session is (default ./oprofile_data)" },
	{ "append", 'a', NULL, 0, "Add to the current session instead of replacing it" },
	{ "sampler", KEY_SAMPLER, "perf|timer", 0,
	  "With perf events alone, or without any, as is done for a command where they are "
	  "denied" },
	{ "lazy-conversion", 'l', NULL, 0, "Accepted; it has no effect" },
	{ "verbose", 'V', "LIST", 0,
	  "Show what the kernel is asked for, with any of debug, record, convert, misc, sfile, "
	  "arcs and all" },
	{ 0 },
};

static void check_verbosity(struct argp_state *state, const char *list)
{
	static const char *const levels[] = { "debug", "record", "convert", "misc",
					      "sfile", "arcs",	 "all" };
	g_auto(GStrv) words = g_strsplit(list, ",", 0);
	for (char **word = words; *word; word++)
		argument_choice(state, *word, levels, G_N_ELEMENTS(levels));
}

static void set_attribute(struct operf *operf, const char *attribute)
{
	const char *const *set = (const char *const *)operf->record.attributes;
	if (!set || !g_strv_contains(set, attribute))
		argument_append(&operf->record.attributes, attribute);
}

static error_t parse_option(int key, char *arg, struct argp_state *state)
{
	struct operf *operf = state->input;
	struct target_options *target = &operf->record.target;
	switch (key) {
	case 'p':
		if (target->nr_pids++)
			argp_error(state, "--pid may be given only once");
		operf->pid = (pid_t)argument_number(state, arg, 1, INT32_MAX);
		target->pids = &operf->pid;
		break;
	case 's':
		target->all = true;
		break;
	case 'e':
		argument_append(&operf->events, arg);
		break;
	case 'g':
		operf->record.call_graph = CALL_GRAPH_DWARF;
		set_attribute(operf, "callgraph=1");
		break;
	case 't':
		set_attribute(operf, "separate_thread=1");
		break;
	case 'c':
		set_attribute(operf, "separate_cpu=1");
		break;
	case 'k':
		operf->record.vmlinux = arg;
		break;
	case 'd':
		if (!*arg)
			argp_error(state, "--session-dir needs a folder");
		operf->session = arg;
		break;
	case 'a':
		operf->append = true;
		break;
	case KEY_SAMPLER:
		argument_choice(state, arg, (const char *const[]){ "perf", "timer" }, 2);
		operf->record.sampler = arg;
		break;
	case 'l':
		break;
	case 'V':
		check_verbosity(state, arg);
		operf->verbose = true;
		break;
	case ARGP_KEY_ARGS:
		target->command = state->argv + state->next;
		break;
	case ARGP_KEY_END:
		if (!!target->command + target->nr_pids + target->all != 1)
			argp_error(state, "give exactly one of a command, --pid and --system-wide");
		break;
	default:
		return ARGP_ERR_UNKNOWN;
	}
	return 0;
}

static const struct argp argp = {
	options,
	parse_option,
	"COMMAND [ARGUMENT...]\n--pid PID\n--system-wide",
	"Records samples into a session, for opreport and opannotate. Each run is one opar "
	"archive, which holds the binaries too.",
};

static bool promote(void *slot, GError **error)
{
	return session_slot_promote(slot, error);
}

static bool record_run(struct operf *operf, GError **error)
{
	g_autoptr(SessionSlot) slot = session_slot_take(operf->session, operf->append, error);
	if (!slot)
		return false;
	operf->record.output = slot->output;
	operf->record.on_samples = promote;
	operf->record.user = slot;
	char **command = operf->record.target.command;
	if (!command)
		tool_say_how_to_stop("profiling");

	struct record_result result = { .wait_status = -1 };
	if (!record(&operf->record, cli_feedback(), &result, error)) {
		if (!result.holds_samples)
			session_slot_discard(slot);
		else if (slot->is_waiting)
			cli_say("the session is left as it was; this run is in %s", slot->output);
		return false;
	}
	if (command)
		tool_report_command(command[0], result.wait_status);
	if (result.nr_lost)
		cli_say("%" PRIu64 " %s lost; a higher COUNT would help", result.nr_lost,
			result.nr_lost == 1 ? "record was" : "records were");
	if (slot->is_waiting) {
		session_slot_discard(slot);
		cli_say("Profiling done: no samples, so the session is still the earlier one");
		return true;
	}
	cli_say("Profiling done: %" PRIu64 " sample%s in %s", result.nr_samples,
		result.nr_samples == 1 ? "" : "s", slot->path);
	return true;
}

static int run(int argc, char **argv)
{
	struct operf operf = { .record.call_graph = CALL_GRAPH_NONE, .session = "oprofile_data" };
	tool_parse_before_command(&argp, argc, argv, &operf);

	g_autoptr(GError) error = NULL;
	g_autoptr(GArray) specs = event_specs_new();
	if (event_specs_parse(specs, operf.events, EVENT_FOR_SAMPLING,
			      operf.record.call_graph != CALL_GRAPH_NONE, cli_feedback(), &error)) {
		g_autoptr(GPtrArray) events = event_specs_events(specs);
		if (operf.verbose)
			event_specs_describe(specs);
		operf.record.events = events;
		record_run(&operf, &error);
	}
	g_strfreev(operf.events);
	g_strfreev(operf.record.attributes);
	return error ? tool_fail(error) : EXIT_SUCCESS;
}

const struct command command_operf = { "operf", "Record samples into a session", run };
