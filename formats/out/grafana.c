// The rows of Grafana's flame graph panel, as CSV: a tree in depth-first order.
#include <inttypes.h>

#include "analyze/call_tree.h"
#include "formats/out/csv_field.h"
#include "formats/out/export.h"

static bool write_grafana(const struct analysis *analysis, const struct export_options *options,
			  FILE *out, GError **error)
{
	struct call_tree_options shape = { .inverted = options->inverted,
					   .by_command = true,
					   .by_name = true };
	g_autoptr(CallTree) tree = call_tree_build(analysis, &shape);
	uint32_t nr_nodes = analysis->nr_events ? tree->nr_nodes : 0;
	for (uint32_t i = 0; i < nr_nodes; i++)
		if (export_amount(options, call_tree_self(tree, i, 0)) < 0)
			return export_refuse_negative("grafana", error);

	fputs("level,value,self,label\n", out);
	for (uint32_t i = 0; i < nr_nodes; i++) {
		int64_t total = export_amount(options, call_tree_total(tree, i, 0));
		if (i && !total)
			continue;
		fprintf(out, "%u,%" PRId64 ",%" PRId64 ",", tree->nodes[i].depth, total,
			export_amount(options, call_tree_self(tree, i, 0)));
		csv_write_text(out, tree->nodes[i].name);
		fputc('\n', out);
	}
	return true;
}

const struct export_format export_grafana = {
	.name = "grafana",
	.summary = "CSV for Grafana's flame graph panel",
	.flags = EXPORT_ONE_EVENT | EXPORT_NO_ARCS,
	.write = write_grafana,
};
