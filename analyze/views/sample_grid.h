// Samples added up by event, thread, time and stack, at a resolution that bounds their number: what
// a viewer needs to select a part of a recording by itself.
#pragma once

#include "analyze/names/namesakes.h"
#include "analyze/tally/tally.h"
#include "analyze/views/time_axis.h"

#define GRID_LANES 64		     // the last takes all the other threads
#define GRID_BUCKETS 1000	     // at most, with stacks; as many again for spikes
#define GRID_FINE_BUCKETS 100000     // at most, of a long recording's activity
#define GRID_CELLS (1000 * 1000)     // past this, buckets are made longer
#define GRID_NODES (4 * 1000 * 1000) // past this, there is no grid

/** A node of the call tree. They are in depth-first order, and node 0 is the root. */
struct grid_node {
	uint32_t depth;
	uint32_t function; // index in grid->functions
};

struct grid_key {
	uint32_t event, lane;
	int32_t bucket; // -1 for samples without a time
	uint32_t node;
};

struct grid_cell {
	struct grid_key key;
	struct cost cost; // a wait's weight is spread over its buckets; its count is in the first
};

struct sample_grid {
	GPtrArray *functions; // of const struct routine. The first is the root's.
	GPtrArray *labels;    // of each of those
	GArray *nodes;
	GPtrArray *lanes;  // their names, busiest first
	uint32_t *lane_of; // by thread
	double *heats;	   // likewise; 0 for one without samples, whose lane means nothing
	struct time_axis axis;
	bool on_clock; // the axis is aligned to it, and is to be shown by it
	GArray *cells;
	// In a long recording a cell stands for all buckets up to the next edge. Else both are
	// empty.
	GArray *edges;		// of uint32_t, from 0 to the number of buckets
	GArray *activity;	// cells for each bucket, without nodes
	GArray *gaps;		// of struct bucket_run: where nothing was recorded
	GArray *baseline_cells; // without lanes or times, and with the analysis's events

	// Private.
	const struct analysis *analysis;
	const struct function_match *match; // NULL without a baseline
	uint32_t *function_of; // by matched function, or else by routine; 0 if not yet known
};

/**
 * With a @baseline, which may be NULL, the tree holds the stacks of both and the functions that
 * @match joins are one. Fails with ERROR_LIMIT past GRID_NODES.
 */
struct sample_grid *sample_grid_build(const struct analysis *analysis,
				      const struct analysis *baseline,
				      const struct function_match *match, GError **error);
void sample_grid_free(struct sample_grid *grid);
typedef struct sample_grid SampleGrid;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SampleGrid, sample_grid_free)

/** The function that a routine of the analysis is, which is added if no stack has it. */
uint32_t sample_grid_function(struct sample_grid *grid, uint32_t routine);
