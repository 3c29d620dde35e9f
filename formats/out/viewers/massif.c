// Massif's snapshots, as ms_print and Eclipse read them: single spaces, and a place in parentheses
// at the end of every line that has an address.
#include <inttypes.h>

#include "analyze/views/snapshots.h"
#include "base/quantity.h"
#include "formats/out/export.h"

#define RULE "#-----------\n"

static void write_place(const struct analysis *analysis, const struct site *site, FILE *out)
{
	const struct routine *routine = &analysis->routines[site->routine];
	const char *file = analysis_text(analysis, site->file);
	fprintf(out, "0x%" PRIX64 ": %s ", analysis_frame_address(analysis, site->frame),
		routine->name);
	if (*file && site->line)
		fprintf(out, "(%s:%u)\n", file, site->line);
	else
		fprintf(out, "(in %s)\n", *routine->object_path ? routine->object_path : "???");
}

static void write_node(const struct analysis *analysis, const struct snapshot_node *node, FILE *out)
{
	fprintf(out, "%*sn%u: %" PRId64 " ", (int)node->depth, "", node->nr_children, node->bytes);
	if (!node->depth)
		fputs("(heap allocation functions) malloc/new/new[], --alloc-fns, etc.\n", out);
	else if (node->nr_places)
		fprintf(out, "in %u %s below massif's threshold (%d.00%%)\n", node->nr_places,
			node->nr_places == 1 ? "place," : "places, all",
			SNAPSHOT_THRESHOLD_PERCENT);
	else
		write_place(analysis, &analysis->sites[node->site], out);
}

static bool write_massif(const struct analysis *analysis, const struct export_options *options,
			 FILE *out, GError **error)
{
	g_autoptr(GArray) snapshots = snapshots_take(analysis, error);
	if (!snapshots)
		return false;
	const struct profile *profile = analysis->profile;
	const struct series *series = profile_series(profile, analysis->events->series);
	const char *target =
		analysis_text(analysis, profile_source(profile, series->source)->target);
	fprintf(out, "desc: estimated from opar's samples\ncmd: %s\ntime_unit: ms\n",
		*target ? target : "unknown");
	for (guint i = 0; i < snapshots->len; i++) {
		const struct snapshot *snapshot = &g_array_index(snapshots, struct snapshot, i);
		fprintf(out,
			RULE "snapshot=%u\n" RULE "time=%" PRId64 "\nmem_heap_B=%" PRId64
			     "\nmem_heap_extra_B=0\nmem_stacks_B=0\nheap_tree=%s\n",
			i, snapshot->time / MILLISECOND, snapshot->bytes,
			snapshot->is_peak ? "peak"
			: snapshot->nodes ? "detailed"
					  : "empty");
		for (guint j = 0; snapshot->nodes && j < snapshot->nodes->len; j++)
			write_node(analysis,
				   &g_array_index(snapshot->nodes, struct snapshot_node, j), out);
	}
	return true;
}

const struct export_format export_massif = {
	.name = "massif",
	.summary = "the live heap over time, for ms_print and Eclipse",
	.write = write_massif,
};
