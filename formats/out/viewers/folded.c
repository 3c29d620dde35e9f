// Folded stacks: "command;outermost;...;leaf COUNT".
#include <inttypes.h>

#include "analyze/views/call_tree.h"
#include "formats/out/export.h"

static bool write_folded(const struct analysis *analysis, const struct export_options *options,
			 FILE *out, GError **error)
{
	struct call_tree_options shape = { .inverted = options->inverted,
					   .by_command = true,
					   .by_name = true };
	g_autoptr(CallTree) tree = call_tree_build(analysis, &shape);
	g_autoptr(GString) path = g_string_new(NULL);
	g_autofree size_t *lengths = g_new0(size_t, tree->nr_nodes); // of the path to each node
	for (uint32_t i = 1; i < tree->nr_nodes; i++) {
		const struct call_node *node = &tree->nodes[i];
		g_string_truncate(path, lengths[node->parent]);
		size_t start = g_string_append(path, node->parent ? ";" : "")->len;
		// The format has no escapes, so a name must do without the separator.
		g_strdelimit(g_string_append(path, node->name)->str + start, ";", ':');
		lengths[i] = path->len;

		int64_t amount = cost_amount(call_tree_self(tree, i, 0), options->by_weight[0]);
		if (amount) {
			fwrite(path->str, 1, path->len, out);
			fprintf(out, " %" PRId64 "\n", amount);
		}
	}
	return true;
}

const struct export_format export_folded = {
	.name = "folded",
	.summary = "a line for each stack, for flame graph tools",
	.flags = EXPORT_ONE_EVENT | EXPORT_NO_ARCS,
	.heeds = EXPORT_INVERTED | EXPORT_MEASURE,
	.write = write_folded,
};
