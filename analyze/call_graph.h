// Who calls whom, from stacks or from a profile's arcs.
#pragma once

#include "analyze/analysis.h"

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
