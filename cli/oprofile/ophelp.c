// ophelp: what operf and ocount can be asked for.
#include <inttypes.h>
#include <stdlib.h>

#include "base/error.h"
#include "cli/commands/commands.h"
#include "cli/common/arguments.h"
#include "cli/common/messages.h"
#include "cli/common/output.h"
#include "cli/oprofile/event_menu.h"
#include "cli/oprofile/tool.h"

enum {
	KEY_CALLGRAPH = 256
};

struct ophelp {
	int mode; // the key of the option that chose it, or 0
	const char *cpu_type;
	bool ignore_count, callgraph;
	char **words;
};

static const struct argp_option options[] = {
	{ "xml", 'X', NULL, 0, "List the events as XML" },
	{ "cpu-type", 'c', "ARCH/MODEL", 0, "List another CPU's events, such as i386/skylake's" },
	{ "get-cpu-type", 'r', NULL, 0, "Print the CPU's name" },
	{ "get-default-event", 'd', NULL, 0, "Print what operf samples by default" },
	{ "check-events", 'e', NULL, 0, "Check that each SPECIFICATION can be sampled here" },
	{ "ignore-count", 'i', NULL, 0, "With -e, take specifications without COUNT" },
	{ "callgraph", KEY_CALLGRAPH, "DEPTH", 0, "With -d, the default for operf --callgraph" },
	{ "unit-mask", 'u', NULL, 0, "Print the default unit mask of EVENT" },
	{ "extra-mask", 'E', NULL, 0, "Print the bits that its unit mask sets past the low eight" },
	{ 0 },
};

static void check_words(struct argp_state *state, const struct ophelp *ophelp)
{
	unsigned nr_words = ophelp->words ? g_strv_length(ophelp->words) : 0;
	if (!nr_words && (ophelp->mode == 'e' || ophelp->mode == 'u' || ophelp->mode == 'E'))
		argp_error(state, "-%c needs an event", ophelp->mode);
	if (nr_words > 1 && ophelp->mode != 'e')
		argp_error(state, "only one event can be looked up");
	if (ophelp->cpu_type && (ophelp->mode == 'e' || ophelp->mode == 'E'))
		argp_error(state, "-%c tries events on this machine, so it takes no --cpu-type",
			   ophelp->mode);
}

static error_t parse_option(int key, char *arg, struct argp_state *state)
{
	struct ophelp *ophelp = state->input;
	switch (key) {
	case 'X':
	case 'r':
	case 'd':
	case 'e':
	case 'u':
	case 'E':
		if (ophelp->mode && ophelp->mode != key)
			argp_error(state, "-%c and -%c exclude each other", ophelp->mode, key);
		ophelp->mode = key;
		break;
	case 'c':
		ophelp->cpu_type = arg;
		break;
	case 'i':
		ophelp->ignore_count = true;
		break;
	case KEY_CALLGRAPH:
		ophelp->callgraph = argument_number(state, arg, 0, INT32_MAX) > 0;
		break;
	case ARGP_KEY_ARGS:
		ophelp->words = state->argv + state->next;
		break;
	case ARGP_KEY_END:
		check_words(state, ophelp);
		break;
	default:
		return ARGP_ERR_UNKNOWN;
	}
	return 0;
}

static const struct argp argp = {
	options,
	parse_option,
	"[EVENT]\n-e SPECIFICATION...",
	"Lists the events that operf can sample on this machine, the default one first. Given an "
	"EVENT, prints its code.",
};

static bool check_events(const struct ophelp *ophelp, FILE *out, GError **error)
{
	g_autoptr(GArray) specs = event_specs_new();
	// Only -E's word can be either form.
	g_auto(GStrv) fields = g_strsplit(ophelp->words[0], ":", 0);
	bool has_count =
		!ophelp->ignore_count && (ophelp->mode == 'e' || g_strv_length(fields) > 1);
	if (!event_specs_parse(specs, ophelp->words,
			       has_count ? EVENT_FOR_SAMPLING : EVENT_FOR_COUNTING, false,
			       cli_feedback(), error))
		return false;

	if (ophelp->mode == 'E') {
		fprintf(out, "%u\n", g_array_index(specs, struct event_spec, 0).mask >> 8 << 16);
		return true;
	}
	// OProfile prints the counter that each event would get.
	for (unsigned i = 0; i < specs->len; i++)
		fprintf(out, "%u ", i);
	fputc('\n', out);
	return true;
}

static bool look_up(const struct ophelp *ophelp, const struct event_menu *menu, FILE *out,
		    GError **error)
{
	g_autofree char *name = g_strndup(ophelp->words[0], strcspn(ophelp->words[0], ":"));
	const struct menu_item *item = event_menu_find(menu, name);
	if (!item)
		return fail(error, ERROR_NOT_FOUND,
			    "there is no event '%s' for %s; ophelp alone lists them", name,
			    menu->title);
	const struct unit_mask *mask = item->model ? event_spec_default_mask(item->model) : NULL;
	fprintf(out, "%" PRIu64 "\n", ophelp->mode != 'u' ? item->code : mask ? mask->code : 0);
	return true;
}

static bool answer(const struct ophelp *ophelp, FILE *out, GError **error)
{
	if (ophelp->mode == 'e' || ophelp->mode == 'E')
		return check_events(ophelp, out, error);
	if (ophelp->mode == 'r' || ophelp->mode == 'd') {
		g_autofree char *line = ophelp->mode == 'd'
						? event_spec_default(ophelp->callgraph)
						: event_menu_title(ophelp->cpu_type, error);
		if (line)
			fprintf(out, "%s\n", line);
		return line;
	}

	g_autoptr(EventMenu) menu = event_menu_new(ophelp->cpu_type, error);
	if (!menu)
		return false;
	if (ophelp->mode == 'X')
		return event_menu_print_xml(menu, out, error);
	if (ophelp->words)
		return look_up(ophelp, menu, out, error);
	event_menu_print(menu, out);
	return true;
}

static int run(int argc, char **argv)
{
	struct ophelp ophelp = { 0 };
	tool_parse((struct command_line){ &argp, &ophelp }, argc, argv);

	g_autoptr(GError) error = NULL;
	g_auto(Output) output = { 0 };
	if (!output_open(&output, NULL, &error) || !answer(&ophelp, output.file, &error) ||
	    !output_finish(&output, &error))
		return tool_fail(error);
	return EXIT_SUCCESS;
}

const struct command command_ophelp = { "ophelp", "List events", run };
