#include "analyze/tally/inclusive.h"

// The arcs of each routine in one direction, as linked lists: an arc's id leads to the next.
struct adjacency {
	uint32_t *first; // by routine
	uint32_t *next;	 // by arc
	uint32_t *ends;	 // by arc: the routine at its other end
};

static void adjacency_init(struct adjacency *adjacency, const struct analysis *analysis,
			   bool forward)
{
	uint32_t nr_arcs = profile_len(analysis->profile, TABLE_ARC);
	*adjacency = (struct adjacency){ g_new0(uint32_t, analysis->nr_routines),
					 g_new0(uint32_t, nr_arcs), g_new0(uint32_t, nr_arcs) };
	profile_for_each(analysis->profile, TABLE_ARC, id) {
		const struct arc *arc = profile_arc(analysis->profile, id);
		uint32_t caller = analysis->sites[analysis_arc_caller(analysis, arc)].routine;
		uint32_t callee = analysis->sites[analysis_arc_callee(analysis, arc)].routine;
		uint32_t *first = &adjacency->first[forward ? caller : callee];
		adjacency->next[id] = *first;
		adjacency->ends[id] = forward ? callee : caller;
		*first = id;
	}
}

static void adjacency_clear(struct adjacency *adjacency)
{
	g_free(adjacency->first);
	g_free(adjacency->next);
	g_free(adjacency->ends);
}

// Marks all that @start reaches and that has no mark yet, using up the lists as it goes. Appends
// each routine to @finished after those that it leads to.
static void visit(struct adjacency *adjacency, uint32_t start, uint32_t *marks, GArray *finished)
{
	if (marks[start])
		return;
	g_autoptr(GArray) path = g_array_new(false, false, sizeof(uint32_t));
	g_array_append_val(path, start);
	marks[start] = start + 1;
	while (path->len) {
		uint32_t routine = g_array_index(path, uint32_t, path->len - 1);
		uint32_t arc = adjacency->first[routine];
		adjacency->first[routine] = adjacency->next[arc];
		if (!arc) {
			g_array_append_val(finished, routine);
			g_array_set_size(path, path->len - 1);
		} else if (!marks[adjacency->ends[arc]]) {
			marks[adjacency->ends[arc]] = start + 1;
			g_array_append_val(path, adjacency->ends[arc]);
		}
	}
}

// Kosaraju's algorithm.
uint32_t *arc_cycles_find(const struct analysis *analysis)
{
	struct adjacency forward, backward;
	adjacency_init(&forward, analysis, true);
	adjacency_init(&backward, analysis, false);
	g_autoptr(GArray) finished = g_array_new(false, false, sizeof(uint32_t));
	g_autofree uint32_t *reached = g_new0(uint32_t, analysis->nr_routines);
	uint32_t *cycles = g_new0(uint32_t, analysis->nr_routines);
	for (uint32_t routine = 0; routine < analysis->nr_routines; routine++)
		visit(&forward, routine, reached, finished);
	for (uint32_t i = analysis->nr_routines; i-- > 0;)
		visit(&backward, g_array_index(finished, uint32_t, i), cycles, finished);
	adjacency_clear(&forward);
	adjacency_clear(&backward);
	return cycles;
}

struct cost *inclusive_from_arcs(const struct analysis *analysis)
{
	g_autofree uint32_t *cycles = arc_cycles_find(analysis);
	struct cost *totals =
		g_new0(struct cost, (size_t)analysis->nr_routines * analysis->nr_events);
	profile_for_each(analysis->profile, TABLE_ARC, id) {
		const struct arc *arc = profile_arc(analysis->profile, id);
		int event = analysis_arc_event(analysis, arc);
		size_t caller = analysis->sites[analysis_arc_caller(analysis, arc)].routine;
		size_t callee = analysis->sites[analysis_arc_callee(analysis, arc)].routine;
		if (event >= 0 && cycles[caller] != cycles[callee])
			cost_add(&totals[caller * analysis->nr_events + event],
				 analysis_arc_cost(analysis, arc));
	}
	return totals;
}
