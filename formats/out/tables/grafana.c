// The rows of Grafana's flame graph panel, as CSV: a tree in depth-first order.
#include "analyze/views/call_tree.h"
#include "formats/out/encoders/csv_field.h"
#include "formats/out/encoders/scalars.h"
#include "formats/out/export.h"

static bool write_grafana(const struct analysis *analysis, const struct export_options *options,
			  FILE *out, GError **error)
{
	struct call_tree_options shape = { .inverted = options->inverted,
					   .by_command = true,
					   .by_name = true };
	g_autoptr(CallTree) tree = call_tree_build(analysis, &shape);
	bool by_weight = options->by_weight[0];
	for (uint32_t i = 0; i < tree->nr_nodes; i++)
		if (cost_amount(call_tree_self(tree, i, 0), by_weight) < 0)
			return export_refuse_negative("grafana", error);

	fputs("level,value,self,label\n", out);
	for (uint32_t i = 0; i < tree->nr_nodes; i++) {
		int64_t total = cost_amount(call_tree_total(tree, i, 0), by_weight);
		if (i && !total)
			continue;
		int64_t numbers[] = { tree->nodes[i].depth, total,
				      cost_amount(call_tree_self(tree, i, 0), by_weight) };
		for (size_t column = 0; column < G_N_ELEMENTS(numbers); column++) {
			write_integer(out, numbers[column]);
			fputc_unlocked(',', out);
		}
		csv_write_text(out, tree->nodes[i].name);
		fputc_unlocked('\n', out);
	}
	return true;
}

const struct export_format export_grafana = {
	.name = "grafana",
	.summary = "CSV for Grafana's flame graph panel",
	.flags = EXPORT_ONE_EVENT | EXPORT_NO_ARCS,
	.heeds = EXPORT_INVERTED | EXPORT_MEASURE,
	.write = write_grafana,
};
