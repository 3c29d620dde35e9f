#include "analyze/views/call_graph.h"

#include <string.h>

#include "analyze/tally/tally.h"
#include "base/row_map.h"
#include "base/sorted.h"

struct edge_key {
	uint32_t caller, callee, file, line;
};

struct builder {
	const struct analysis *analysis;
	bool by_line;
	struct row_map costs; // by edge_key
	GArray *edges;	      // by its id, less one
	GArray *last_seen;    // likewise: the last tally row that was added to it
};

static uint32_t find_edge(struct builder *builder, uint32_t from, uint32_t to)
{
	const struct site *caller = &builder->analysis->sites[from];
	struct edge_key key = { caller->routine, builder->analysis->sites[to].routine };
	if (builder->by_line) {
		key.file = caller->file;
		key.line = caller->line;
	}
	uint32_t id = row_map_add(&builder->costs, &key);
	if (id > builder->edges->len) {
		struct call_edge edge = { key.caller, key.callee, from, NUMBER_UNKNOWN };
		g_array_append_val(builder->edges, edge);
		g_array_set_size(builder->last_seen, id);
	}
	return id - 1;
}

static struct cost *edge_costs(const struct builder *builder, uint32_t edge)
{
	return row_map_at(&builder->costs, edge + 1);
}

static void add_stacks(struct builder *builder)
{
	const struct analysis *analysis = builder->analysis;
	g_autoptr(Tally) tally = tally_build(analysis, 0);
	g_autoptr(GArray) sites = g_array_new(false, false, sizeof(uint32_t));
	// By calling site: the callee that it had last and their edge. Most sites have one callee.
	struct recent {
		uint32_t callee, edge;
	};
	g_autofree struct recent *recents = g_new0(struct recent, analysis->nr_sites);
	for (uint32_t row = 0; row < tally->nr_rows; row++) {
		analysis_stack_sites(analysis, tally->keys[row].stack, sites);
		const uint32_t *path = (const uint32_t *)sites->data;
		for (uint32_t i = 1; i < sites->len; i++) {
			struct recent *recent = &recents[path[i - 1]];
			uint32_t callee = analysis->sites[path[i]].routine + 1;
			if (recent->callee != callee)
				*recent = (struct recent){ callee, find_edge(builder, path[i - 1],
									     path[i]) };
			uint32_t *seen = &g_array_index(builder->last_seen, uint32_t, recent->edge);
			if (*seen != row + 1)
				costs_add(analysis, edge_costs(builder, recent->edge),
					  tally_costs(tally, row));
			*seen = row + 1;
		}
	}
	for (uint32_t i = 0; i < builder->edges->len; i++)
		g_array_index(builder->edges, struct call_edge, i).has_cost = true;
}

// Each value of a series has an arc of its own, and all of them repeat the number of calls.
static bool counts_calls(const struct analysis *analysis, struct arc arc)
{
	while (arc.value_index--)
		if (analysis_arc_event(analysis, &arc) >= 0)
			return false;
	return arc.has & ARC_HAS_CALLS;
}

static void add_arc(struct builder *builder, const struct arc *arc)
{
	const struct analysis *analysis = builder->analysis;
	int event = analysis_arc_event(analysis, arc);
	if (event < 0)
		return;
	uint32_t index = find_edge(builder, analysis_arc_caller(analysis, arc),
				   analysis_arc_callee(analysis, arc));
	struct call_edge *edge = &g_array_index(builder->edges, struct call_edge, index);
	if (counts_calls(analysis, *arc))
		edge->calls = (uint64_t)MAX(edge->calls, 0) + arc->calls;
	cost_add(edge_costs(builder, index) + event, analysis_arc_cost(analysis, arc));
	edge->has_cost |= (arc->has & ARC_HAS_COST) != 0;
}

static int compare_edges(const void *left, const void *right, void *user)
{
	const struct analysis *analysis = user;
	const struct call_edge *a = left, *b = right;
	const struct routine *routines = analysis->routines;
	return costs_compare(analysis, a->costs, b->costs)
		       ?: COMPARE(b->calls, a->calls)
		       ?: strcmp(routines[a->caller].name, routines[b->caller].name)
		       ?: strcmp(routines[a->callee].name, routines[b->callee].name);
}

struct call_graph *call_graph_build(const struct analysis *analysis, bool by_line)
{
	struct builder builder = {
		.analysis = analysis,
		.by_line = by_line,
		.edges = g_array_new(false, false, sizeof(struct call_edge)),
		.last_seen = g_array_new(false, true, sizeof(uint32_t)),
	};
	row_map_init(&builder.costs, sizeof(struct edge_key),
		     analysis->nr_events * sizeof(struct cost));
	add_stacks(&builder);
	profile_for_each(analysis->profile, TABLE_ARC, id)
		add_arc(&builder, profile_arc(analysis->profile, id));
	for (uint32_t i = 0; i < builder.edges->len; i++)
		g_array_index(builder.edges, struct call_edge, i).costs = edge_costs(&builder, i);
	g_array_sort_with_data(builder.edges, compare_edges, (void *)analysis);

	struct call_graph *graph = g_new(struct call_graph, 1);
	graph->nr_edges = builder.edges->len;
	graph->edges = (struct call_edge *)g_array_free(builder.edges, false);
	graph->costs = (struct cost *)g_array_free(builder.costs.values, false);
	g_array_unref(builder.last_seen);
	table_clear(&builder.costs.keys);
	return graph;
}

void call_graph_free(struct call_graph *graph)
{
	g_free(graph->edges);
	g_free(graph->costs);
	g_free(graph);
}

static void neighbourhood_clear(void *data)
{
	struct neighbourhood *neighbourhood = data;
	g_clear_pointer(&neighbourhood->callers, g_ptr_array_unref);
	g_clear_pointer(&neighbourhood->callees, g_ptr_array_unref);
}

struct gathering {
	const struct neighbourhood_options *options;
	bool *wanted;			 // by routine, until it has been added
	uint32_t *places;		 // by routine: one more than its index in the list
	const struct ranking_row **rows; // by routine; NULL if no sample fell in or under it
	GArray *list;
};

static void gather(struct gathering *gathering, uint32_t routine)
{
	const struct neighbourhood_options *options = gathering->options;
	if (!gathering->wanted[routine] ||
	    (options->limit && gathering->list->len == options->limit))
		return;
	const struct ranking_row *row = gathering->rows[routine];
	struct neighbourhood neighbourhood = {
		routine,
		row ? row->self : no_costs,
		row ? row->total : no_costs,
		options->callers ? g_ptr_array_new() : NULL,
		options->callees ? g_ptr_array_new() : NULL,
	};
	g_array_append_val(gathering->list, neighbourhood);
	gathering->places[routine] = gathering->list->len;
	gathering->wanted[routine] = false;
}

static void gather_edge(struct gathering *gathering, struct call_edge *edge)
{
	struct neighbourhood *all = (struct neighbourhood *)gathering->list->data;
	if (gathering->options->callers && gathering->places[edge->callee])
		g_ptr_array_add(all[gathering->places[edge->callee] - 1].callers, edge);
	if (gathering->options->callees && gathering->places[edge->caller])
		g_ptr_array_add(all[gathering->places[edge->caller] - 1].callees, edge);
}

GArray *call_graph_neighbourhoods(const struct analysis *analysis, const struct call_graph *graph,
				  const struct ranking *functions,
				  const struct neighbourhood_options *options)
{
	g_autofree bool *wanted = g_new(bool, analysis->nr_routines);
	g_autofree uint32_t *places = g_new0(uint32_t, analysis->nr_routines);
	memset(wanted, !options->routines, analysis->nr_routines);
	for (guint i = 0; options->routines && i < options->routines->len; i++)
		wanted[g_array_index(options->routines, uint32_t, i)] = true;
	g_autofree const struct ranking_row **rows =
		g_new0(const struct ranking_row *, analysis->nr_routines);
	struct gathering gathering = { options, wanted, places, rows,
				       g_array_new(false, false, sizeof(struct neighbourhood)) };
	g_array_set_clear_func(gathering.list, neighbourhood_clear);

	for (uint32_t i = 0; i < functions->nr_rows; i++) {
		const struct ranking_row *row = &functions->rows[i];
		uint32_t routine = analysis->sites[row->site].routine;
		rows[routine] = row;
		if (options->routines || costs_reach(analysis, row->total, options->threshold))
			gather(&gathering, routine);
	}
	// In a profile of arcs, a function can matter although no sample fell in it.
	for (uint32_t i = 0; i < graph->nr_edges; i++) {
		struct call_edge *edge = &graph->edges[i];
		if (edge->has_cost && !costs_reach(analysis, edge->costs, options->threshold))
			continue;
		gather(&gathering, edge->caller);
		gather(&gathering, edge->callee);
		gather_edge(&gathering, edge);
	}
	return gathering.list;
}
