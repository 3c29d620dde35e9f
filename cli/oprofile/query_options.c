#include <string.h>

#include "analyze/oprofile/spelling.h"
#include "cli/common/arguments.h"
#include "cli/common/messages.h"
#include "cli/common/reading.h"
#include "cli/oprofile/query.h"
#include "cli/oprofile/tool.h"

enum {
	OPTION_SESSION_DIR = 0x300,
	OPTION_COUNTS,
};

static void append_list(char ***list, const char *text)
{
	g_autoptr(GPtrArray) parts = NULL;
	op_list_split(&parts, text);
	for (unsigned i = 0; parts && i < parts->len; i++)
		argument_append(list, parts->pdata[i]);
}

static void parse_specs(struct query *query, struct argp_state *state)
{
	g_autoptr(GError) error = NULL;
	query->nr_specs = op_spec_parse(query->specs, query->words, &error);
	if (error)
		argp_error(state, "%s", error->message);
}

static error_t parse_place(int key, char *arg, struct argp_state *state)
{
	struct query *query = state->input;
	switch (key) {
	case OPTION_SESSION_DIR:
		query->session_dir = arg;
		return 0;
	case OPTION_COUNTS:
		reading_parse_counts(state, arg, &query->import);
		return 0;
	case 'p':
		append_list(&query->image_paths, arg);
		return 0;
	case 'R':
		query->root = arg;
		return 0;
	case 'V':
		query->verbose = true;
		return 0;
	case ARGP_KEY_ARG:
		argument_append(&query->words, arg);
		return 0;
	case ARGP_KEY_END:
		parse_specs(query, state);
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp_option place_options[] = {
	{ "session-dir", OPTION_SESSION_DIR, "DIR", 0,
	  "Read the session there (default: ./oprofile_data, or else /var/lib/oprofile)" },
	{ "image-path", 'p', "DIRS", 0, "Look there for binaries that are missing" },
	{ "root", 'R', "DIR", 0, "Put DIR before the path of each binary" },
	{ "counts", OPTION_COUNTS, "HOW", 0, READING_COUNTS_HELP },
	{ "verbose", 'V', "TOPICS", 0, "Name the files that are read, whatever the topics" },
	{ 0 },
};
static const struct argp place_argp = { place_options, parse_place, "[SPECIFICATION...]" };

static void parse_merges(struct query *query, struct argp_state *state, const char *list)
{
	static const char *const names[] = { "cpu", "lib", "tid", "tgid", "unitmask", "all" };
	static const unsigned flags[] = {
		MERGE_CPU,	 MERGE_LIB,
		MERGE_TID,	 MERGE_TGID | MERGE_TID,
		MERGE_UNIT_MASK, MERGE_CPU | MERGE_LIB | MERGE_TID | MERGE_TGID | MERGE_UNIT_MASK
	};
	append_list(&query->merges, list);
	for (char **name = query->merges; name && *name; name++)
		query->options.merge |=
			flags[argument_choice(state, *name, names, G_N_ELEMENTS(names))];
}

static error_t parse_filter(int key, char *arg, struct argp_state *state)
{
	static const char *const demanglings[] = { "normal", "none", "smart" };
	struct query *query = state->input;
	switch (key) {
	case 'm':
		parse_merges(query, state, arg);
		return 0;
	case 'x':
		query->filter.exclude_dependent = true;
		return 0;
	case 'i':
		op_list_split(&query->filter.include_symbols, arg);
		return 0;
	case 'e':
		op_list_split(&query->filter.exclude_symbols, arg);
		return 0;
	case 't':
		query->options.threshold = argument_percent(state, arg);
		return 0;
	case 'D': {
		size_t how = argument_choice(state, arg, demanglings, G_N_ELEMENTS(demanglings));
		query->options.mangled = g_str_equal(demanglings[how], "none");
		query->options.respell =
			g_str_equal(demanglings[how], "smart") ? op_shorten_name : NULL;
		return 0;
	}
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp_option filter_options[] = {
	{ "merge", 'm', "LIST", 0, "Add up over cpu, lib, tid, tgid, unitmask or all" },
	{ "exclude-dependent", 'x', NULL, 0,
	  "Leave out an application's libraries and the kernel" },
	{ "include-symbols", 'i', "LIST", 0, "Only these symbols" },
	{ "exclude-symbols", 'e', "LIST", 0, "Not these symbols" },
	{ "threshold", 't', "PERCENT", 0, "Leave out what has a smaller share" },
	{ "demangle", 'D', "HOW", 0, "none, normal (the default) or smart" },
	{ 0 },
};
static const struct argp filter_argp = { filter_options, parse_filter };

void query_parse(struct query *query, bool with_filters, const struct argp *argp, int argc,
		 char **argv, void *request)
{
	// Now, because parsing reorders the words.
	query->command_line = g_strjoinv(" ", argv);
	query->feedback = cli_feedback();
	struct command_line line = { argp,
				     request,
				     &query->output,
				     { &place_argp, with_filters ? &filter_argp : NULL },
				     query };
	tool_parse(line, argc, argv);
}

void query_clear(struct query *query)
{
	for (size_t i = 0; i < G_N_ELEMENTS(query->sides); i++) {
		g_clear_pointer(&query->sides[i].report, app_report_free);
		g_clear_pointer(&query->sides[i].analysis, analysis_free);
		g_clear_pointer(&query->sides[i].profile, profile_free);
		op_spec_clear(&query->specs[i]);
	}
	g_clear_pointer(&query->filter.include_symbols, g_ptr_array_unref);
	g_clear_pointer(&query->filter.exclude_symbols, g_ptr_array_unref);
	g_strfreev(query->image_paths);
	g_strfreev(query->words);
	g_strfreev(query->merges);
	g_free(query->command_line);
}
