// Who calls whom, from stacks or from a profile's arcs.
#pragma once

#include "analyze/views/ranking.h"

struct call_edge {
	uint32_t caller, callee; // routines
	uint32_t site;		 // one of the calls, in the caller
	int64_t calls;		 // NUMBER_UNKNOWN unless the profile counted them
	bool has_cost;		 // gmon's arcs, for one, have none
	struct cost *costs; // inclusive, for each event; a stack counts once, however it recurses
};

struct call_graph {
	struct call_edge *edges; // heaviest first
	uint32_t nr_edges;
	struct cost *costs; // private
};

/** With @by_line, calls from different lines of one caller are different edges. */
struct call_graph *call_graph_build(const struct analysis *analysis, bool by_line);
void call_graph_free(struct call_graph *graph);
typedef struct call_graph CallGraph;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CallGraph, call_graph_free)

/** A function with the calls to it and from it. */
struct neighbourhood {
	uint32_t routine;
	const struct cost *self, *total;
	GPtrArray *callers, *callees; // of struct call_edge, heaviest first; NULL if not asked for
};

struct neighbourhood_options {
	const GArray *routines; // of uint32_t; NULL for all that reach the threshold
	bool callers, callees;
	double threshold; // percent, for functions and for edges that have a cost
	uint32_t limit;	  // on functions, unless 0
};

/**
 * Returns an array of struct neighbourhood, in the order of @functions, a whole ranking by
 * function. It points into that and into @graph.
 */
GArray *call_graph_neighbourhoods(const struct analysis *analysis, const struct call_graph *graph,
				  const struct ranking *functions,
				  const struct neighbourhood_options *options);
