// opreport: samples by image, symbol or address, callers and callees, differentials, and XML.
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "analyze/oprofile/difference.h"
#include "cli/commands/commands.h"
#include "cli/common/arguments.h"
#include "cli/common/output.h"
#include "cli/oprofile/query.h"
#include "cli/oprofile/tool.h"
#include "formats/out/documents/report_xml.h"
#include "formats/out/oprofile/text.h"

struct request {
	struct query *query;
	struct op_text_options text;
	bool symbols, xml;
	bool has_other_options; // than Eclipse gives
};

static bool sorts_by(const struct app_options *options, enum app_sort_key key)
{
	for (unsigned i = 0; i < options->nr_sort_keys; i++)
		if (options->sort[i] == key)
			return true;
	return false;
}

static void parse_sort(struct app_options *options, struct argp_state *state, const char *list)
{
	static const char *const names[NR_SORT_KEYS] = { "sample", "image", "app-name",
							 "symbol", "debug", "vma" };
	g_auto(GStrv) parts = g_strsplit(list, ",", 0);
	for (char **part = parts; *part; part++) {
		enum app_sort_key key = argument_choice(state, *part, names, NR_SORT_KEYS);
		if (!sorts_by(options, key))
			options->sort[options->nr_sort_keys++] = key;
	}
}

static const char *find_conflict(const struct request *request)
{
	const struct app_options *options = &request->query->options;
	const struct op_text_options *text = &request->text;
	bool differential = request->query->nr_specs == 2;
	if (options->call_graph && options->details)
		return "--callgraph and --details exclude each other";
	if (request->xml && (text->accumulated || text->global_percent))
		return "--xml has no percentages, so it takes neither --accumulated nor "
		       "--global-percent";
	if (differential && (options->call_graph || options->details || request->xml))
		return "a differential takes none of --callgraph, --details and --xml";
	if (differential && !request->symbols)
		return "a differential needs --symbols";
	if (!request->symbols &&
	    (text->addresses || text->lines || text->accumulated ||
	     request->query->filter.include_symbols || request->query->filter.exclude_symbols ||
	     sorts_by(options, SORT_VMA)))
		return "--show-address, --debug-info, --accumulated, --include-symbols, "
		       "--exclude-symbols and --sort vma need --symbols";
	if (text->global_percent && request->symbols && !options->details && !options->call_graph)
		return "with --symbols alone percentages are global already; --global-percent "
		       "needs --details or --callgraph";
	return NULL;
}

static error_t parse_option(int key, char *arg, struct argp_state *state)
{
	struct request *request = state->input;
	struct app_options *options = &request->query->options;
	const struct {
		int key;
		bool *flag;
	} flags[] = {
		{ 'l', &request->symbols },	     { 'd', &options->details },
		{ 'c', &options->call_graph },	     { 'X', &request->xml },
		{ 'g', &request->text.lines },	     { 'w', &request->text.addresses },
		{ 'a', &request->text.accumulated }, { '%', &request->text.global_percent },
		{ 'f', &options->long_names },	     { 'n', &request->text.no_header },
		{ 'r', &options->reverse },
	};
	if (key > 0 && key < 0x80 && !strchr("Xdg", key))
		request->has_other_options = true;
	for (size_t i = 0; i < G_N_ELEMENTS(flags); i++) {
		if (flags[i].key == key) {
			*flags[i].flag = true;
			request->symbols |= options->details || options->call_graph || request->xml;
			return 0;
		}
	}
	switch (key) {
	case 's':
		parse_sort(options, state, arg);
		return 0;
	case ARGP_KEY_SUCCESS:
		if (find_conflict(request))
			argp_error(state, "%s", find_conflict(request));
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp_option option_table[] = {
	{ "symbols", 'l', NULL, 0, "List symbols, not images" },
	{ "details", 'd', NULL, 0, "List each symbol's addresses too" },
	{ "callgraph", 'c', NULL, 0, "List each symbol's callers and callees too" },
	{ "xml", 'X', NULL, 0, "Write XML" },
	{ "debug-info", 'g', NULL, 0, "Show source files and lines" },
	{ "show-address", 'w', NULL, 0, "Show each symbol's address" },
	{ "accumulated", 'a', NULL, 0, "Show running sums" },
	{ "global-percent", '%', NULL, 0, "Give every percentage of the whole profile" },
	{ "long-filenames", 'f', NULL, 0, "Show whole paths" },
	{ "no-header", 'n', NULL, 0, "Leave out the headings" },
	{ "sort", 's', "KEYS", 0, "Sort by sample, image, app-name, symbol, debug or vma" },
	{ "reverse-sort", 'r', NULL, 0, "Reverse the order" },
	{ "output-file", 'o', "FILE", 0, "Write to FILE" },
	{ 0 },
};

static const struct argp argp = {
	option_table,
	parse_option,
	NULL,
	"Reports the samples of an operf session, an oparchive or an opar archive."
	"\vA SPECIFICATION is made of archive:PATH, session:, session-exclude:, image:, "
	"lib-image:, image-exclude:, event:, count:, unit-mask:, tgid:, tid:, cpu: and paths or "
	"globs of images. { BEFORE } { AFTER } compares two.",
};

static char *join_list(GPtrArray *list)
{
	if (!list)
		return NULL;
	GString *text = g_string_new(NULL);
	for (unsigned i = 0; i < list->len; i++)
		g_string_append_printf(text, "%s%s", i ? "," : "", (char *)list->pdata[i]);
	return g_string_free(text, false);
}

static bool write_xml(const struct request *request, FILE *out, GError **error)
{
	const struct query *query = request->query;
	const struct app_options *options = &query->options;
	g_autofree char *session = query->words ? g_strjoinv(" ", query->words) : NULL;
	g_autofree char *paths = query->image_paths ? g_strjoinv(",", query->image_paths) : NULL;
	g_autofree char *merges = query->merges ? g_strjoinv(",", query->merges) : NULL;
	g_autofree char *included = join_list(query->filter.include_symbols);
	g_autofree char *excluded = join_list(query->filter.exclude_symbols);
	const char *const echo[][2] = {
		{ "session", session },
		{ "debuginfo", request->text.lines ? "true" : NULL },
		{ "details", options->details ? "true" : NULL },
		{ "excludedependent", query->filter.exclude_dependent ? "true" : NULL },
		{ "excludesymbols", excluded },
		{ "includesymbols", included },
		{ "imagepath", paths },
		{ "merge", merges },
		{ "reversesort", options->reverse ? "true" : NULL },
		{ NULL },
	};
	struct report_xml_options layout = {
		.title = query->command_line,
		.echo = echo,
		.lines = request->text.lines,
		.bytes = options->details,
		.notes = feedback_notes(query->feedback),
	};
	return report_xml_write(query->sides[0].report, &layout, out, error);
}

static bool write_report(const struct request *request, double threshold, FILE *out, GError **error)
{
	const struct app_report *first = request->query->sides[0].report;
	const struct app_report *second = request->query->sides[1].report;
	if (request->xml)
		return write_xml(request, out, error);
	if (!query_check_axes(first, error))
		return false;
	if (second) {
		g_autoptr(GArray) changes = op_difference(first, second, threshold, error);
		if (changes)
			op_text_difference(first, second, changes, &request->text, out);
		return changes != NULL;
	}
	(request->symbols ? op_text_symbols : op_text_images)(first, &request->text, out);
	return true;
}

/** Eclipse runs `--session-dir=DIR -X -d`, and then the same with `-g event:NAME`. */
static bool is_eclipse(const struct request *request)
{
	const struct query *query = request->query;
	const struct app_options *options = &query->options;
	bool only_events = true;
	for (char **word = query->words; word && *word; word++)
		only_events &= g_str_has_prefix(*word, "event:");
	return request->xml && options->details && query->session_dir && only_events &&
	       !request->has_other_options && !query->output && !query->root &&
	       !query->image_paths && !query->merges && !query->filter.exclude_dependent &&
	       !query->filter.include_symbols && !query->filter.exclude_symbols &&
	       !options->threshold;
}

/** Eclipse reads the first binary alone, so the other programs become its modules. */
static void join_applications(struct query_side *side)
{
	g_autoptr(GPtrArray) owners = app_report_listed_owners(side->report);
	if (owners->len < 2)
		return;
	g_autoptr(AppReport) apart = side->report;
	struct app_options options = apart->options;
	options.sole_app = ((struct app_owner *)owners->pdata[0])->app;
	side->report = app_report_build(side->analysis, &options);
}

static int run(int argc, char **argv)
{
	g_autoptr(Feedback) silent = feedback_new(NULL, NULL);
	g_auto(Query) query = { 0 };
	struct request request = { &query };
	query_parse(&query, true, &argp, argc, argv, &request);

	struct app_options *options = &query.options;
	options->threads_own = query.allow_empty = request.xml;
	options->entry_lines = request.text.lines || sorts_by(options, SORT_DEBUG);
	query.depth = options->details	? DEPTH_ADDRESSES
		      : request.symbols ? DEPTH_SYMBOLS
					: DEPTH_IMAGES;
	// Eclipse runs just this, and takes any word on standard error for a failure. The XML has
	// the warnings as comments.
	if (request.xml && options->details && query.session_dir && !isatty(STDERR_FILENO))
		query.feedback = silent;
	// It also reads one count of each element, and throws on the form that has threads.
	bool for_eclipse = is_eclipse(&request);
	if (for_eclipse)
		options->merge = MERGE_TO_EVENTS;
	// A symbol under the threshold on one side only must not seem to be absent from it.
	double threshold = options->threshold;
	if (query.nr_specs == 2)
		options->threshold = 0;

	g_autoptr(GError) error = NULL;
	g_auto(Output) output = { 0 };
	if (!query_run(&query, &error))
		return tool_fail(error);
	if (for_eclipse)
		join_applications(&query.sides[0]);
	if (!output_open(&output, query.output, &error) ||
	    !write_report(&request, threshold, output.file, &error) ||
	    !output_finish(&output, &error))
		return tool_fail(error);
	return EXIT_SUCCESS;
}

const struct command command_opreport = { "opreport", "report a session as OProfile does", run };
