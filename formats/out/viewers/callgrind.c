// Callgrind's format, for KCachegrind: self costs by line, and calls with their inclusive costs.
#include <inttypes.h>

#include "analyze/views/call_graph.h"
#include "base/hash.h"
#include "base/version.h"
#include "formats/out/viewers/grind.h"

struct callgrind {
	const struct analysis *analysis;
	const struct export_options *options;
	FILE *out;
	GHashTable *objects, *files, *functions; // of the names given so far, to their numbers
	const struct site *last;
};

// Every name is numbered, so that one which itself begins with "(1)" is not taken for a number.
static void write_name(struct callgrind *writer, const char *key, GHashTable *numbers,
		       const char *name)
{
	name = grind_name(name);
	unsigned number = GPOINTER_TO_UINT(g_hash_table_lookup(numbers, name));
	if (number) {
		fprintf(writer->out, "%s=(%u)\n", key, number);
		return;
	}
	number = g_hash_table_size(numbers) + 1;
	g_hash_table_insert(numbers, (char *)name, GUINT_TO_POINTER(number));
	fprintf(writer->out, "%s=(%u) %s\n", key, number, name);
}

static void move_to(struct callgrind *writer, const struct site *site)
{
	const struct site *last = writer->last;
	if (last && last->routine == site->routine && last->file == site->file)
		return;
	const struct routine *routine = &writer->analysis->routines[site->routine];
	const char *file = analysis_text(writer->analysis, site->file);
	fputc('\n', writer->out);
	write_name(writer, "ob", writer->objects, routine->object_path);
	write_name(writer, "fl", writer->files, routine->file);
	write_name(writer, "fn", writer->functions, routine->name);
	if (!g_str_equal(file, routine->file))
		write_name(writer, "fi", writer->files, file);
	writer->last = site;
}

static void write_call(struct callgrind *writer, const struct call_edge *edge)
{
	const struct analysis *analysis = writer->analysis;
	const struct site *site = &analysis->sites[edge->site];
	const struct routine *callee = &analysis->routines[edge->callee];
	move_to(writer, site);
	write_name(writer, "cob", writer->objects, callee->object_path);
	write_name(writer, "cfi", writer->files, callee->file);
	write_name(writer, "cfn", writer->functions, callee->name);
	// Sampling does not count calls. After "calls=0" readers would take the cost for self cost.
	fprintf(writer->out, "calls=%" PRId64 " %u\n%u", MAX(edge->calls, 1), callee->line,
		site->line);
	grind_write_costs(writer->out, analysis, writer->options, edge->costs);
}

static bool write_callgrind(const struct analysis *analysis, const struct export_options *options,
			    FILE *out, GError **error)
{
	g_autoptr(Ranking) lines = grind_lines(analysis, options, "callgrind", error);
	if (!lines)
		return false;
	g_autoptr(CallGraph) graph = call_graph_build(analysis, true);
	bool counts_calls = true;
	for (uint32_t i = 0; i < graph->nr_edges; i++)
		counts_calls &= graph->edges[i].calls != NUMBER_UNKNOWN;

	fputs("# callgrind format\nversion: 1\ncreator: opar " OPAR_VERSION "\n", out);
	if (!counts_calls)
		fputs("desc: Calls: not counted; each is given as 1\n", out);
	fputs("positions: line\n", out);
	grind_write_header(out, analysis, options);
	grind_write_totals(out, analysis, options, "summary:");

	g_autoptr(GHashTable) objects = g_hash_table_new(hash_string, g_str_equal);
	g_autoptr(GHashTable) files = g_hash_table_new(hash_string, g_str_equal);
	g_autoptr(GHashTable) functions = g_hash_table_new(hash_string, g_str_equal);
	struct callgrind writer = { analysis, options, out, objects, files, functions };
	for (uint32_t i = 0; i < lines->nr_rows; i++) {
		const struct ranking_row *row = &lines->rows[i];
		if (!grind_has_cost(analysis, options, row->self))
			continue;
		move_to(&writer, &analysis->sites[row->site]);
		fprintf(out, "%u", analysis->sites[row->site].line);
		grind_write_costs(out, analysis, options, row->self);
	}
	for (uint32_t i = 0; i < graph->nr_edges; i++)
		write_call(&writer, &graph->edges[i]);
	grind_write_totals(out, analysis, options, "\ntotals:");
	return true;
}

const struct export_format export_callgrind = {
	.name = "callgrind",
	.summary = "lines and calls, for KCachegrind",
	.heeds = EXPORT_MEASURE,
	.write = write_callgrind,
};
