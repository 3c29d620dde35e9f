#include "analyze/views/sample_grid.h"

#include "analyze/views/spikes.h"
#include "archive/model/recorded.h"
#include "base/error.h"
#include "base/quantity.h"
#include "base/sorted.h"

#define SHORTEST_ON_CLOCK (300 * SECOND)
#define MOST_CROSSINGS (50LL * GRID_CELLS)

/** One thread under all its names. */
struct lane {
	uint32_t thread; // its last row
	double heat;
	uint32_t id;
};

static uint32_t function_of(struct sample_grid *grid, uint32_t step, const struct routine *routine)
{
	if (!grid->function_of[step]) {
		const char *label =
			grid->match ? grid->match->functions[step].label : routine->label;
		grid->function_of[step] = grid->functions->len;
		g_ptr_array_add(grid->functions, (void *)routine);
		g_ptr_array_add(grid->labels, (char *)label);
	}
	return grid->function_of[step];
}

uint32_t sample_grid_function(struct sample_grid *grid, uint32_t routine)
{
	return function_of(grid, grid->match ? grid->match->after[routine] : routine,
			   &grid->analysis->routines[routine]);
}

/** Of the routines that a match joins, the one that was sampled first stands for them all. */
static void add_matched(struct sample_grid *grid, const struct analysis *side,
			const uint32_t *steps)
{
	g_autoptr(Tally) tally = tally_build(side, TALLY_SOURCE); // in the samples' order
	g_autoptr(GArray) sites = g_array_new(false, false, sizeof(uint32_t));
	for (uint32_t row = 0; row < tally->nr_rows; row++) {
		analysis_stack_sites(side, tally->keys[row].stack, sites);
		for (guint i = 0; i < sites->len; i++) {
			uint32_t routine = side->sites[g_array_index(sites, uint32_t, i)].routine;
			function_of(grid, steps[routine], &side->routines[routine]);
		}
	}
}

DEFINE_FALLING_ORDER(compare_lanes, struct lane, heat)

static char *lane_name(const struct analysis *analysis, uint32_t thread)
{
	const char *command = analysis_command(analysis, thread);
	int32_t tid = profile_thread(analysis->profile, thread)->tid;
	if (!thread || tid == NUMBER_UNKNOWN)
		return g_strdup(*command ? command : "all threads");
	return g_strdup_printf("%s %d", *command ? command : "thread", tid);
}

/** Returns each thread's lane. */
static uint32_t *choose_lanes(struct sample_grid *grid, const double *heats)
{
	const struct analysis *analysis = grid->analysis;
	uint32_t nr_threads = profile_len(analysis->profile, TABLE_THREAD);
	uint32_t *lane_of = g_new0(uint32_t, nr_threads);
	g_autoptr(GArray) lanes = g_array_new(false, true, sizeof(struct lane));
	g_auto(Table) identities;
	table_init(&identities, 3 * sizeof(uint32_t));
	for (uint32_t id = 0; id < nr_threads; id++) {
		const struct thread *thread = profile_thread(analysis->profile, id);
		uint32_t process = analysis_process(analysis, id);
		uint32_t identity[] = { profile_process(analysis->profile, process)->source,
					thread->tid, thread->tid > 0 ? 0 : id + 1 };
		if (!heats[id])
			continue;
		lane_of[id] = table_intern(&identities, identity);
		g_array_set_size(lanes, identities.len - 1);
		struct lane *lane = &g_array_index(lanes, struct lane, lane_of[id] - 1);
		*lane = (struct lane){ id, lane->heat + heats[id], lane_of[id] };
	}
	g_array_sort(lanes, compare_lanes);

	g_autofree uint32_t *ranks = g_new0(uint32_t, identities.len);
	for (guint rank = 0; rank < lanes->len; rank++) {
		const struct lane *lane = &g_array_index(lanes, struct lane, rank);
		ranks[lane->id] = MIN(rank, GRID_LANES - 1);
		if (rank < GRID_LANES - 1 || lanes->len == GRID_LANES)
			g_ptr_array_add(grid->lanes, lane_name(analysis, lane->thread));
		else if (rank == GRID_LANES - 1)
			g_ptr_array_add(grid->lanes,
					g_strdup_printf("%u other threads", lanes->len - rank));
	}
	for (uint32_t id = 0; id < nr_threads; id++)
		lane_of[id] = ranks[lane_of[id]];
	return lane_of;
}

/** Returns each thread's lane. */
static uint32_t *survey(struct sample_grid *grid)
{
	const struct analysis *analysis = grid->analysis;
	double *heats = grid->heats = g_new0(double, profile_len(analysis->profile, TABLE_THREAD));
	g_autoptr(Tally) tally =
		tally_build(analysis, TALLY_THREAD | TALLY_NO_STACK | TALLY_CHANGES);
	for (uint32_t row = 0; row < tally->nr_rows; row++)
		for (uint32_t event = 0; event < tally->nr_events; event++) {
			double share = (double)tally_costs(tally, row)[event].weight /
				       (double)(analysis->events[event].total.weight ?: 1);
			heats[tally->keys[row].thread] += MAX(share, G_MINFLOAT);
		}
	return choose_lanes(grid, heats);
}

static void add_cells(const struct sample_grid *grid, GArray *cells, const struct tally *tally,
		      const uint32_t *places)
{
	for (uint32_t row = 0; tally && row < tally->nr_rows; row++) {
		const struct tally_cell *cell = &tally->cells[row];
		int32_t bucket = cell->bucket < 0 ? -1 : cell->bucket / grid->axis.size;
		struct grid_key key = { cell->event, cell->key.thread, bucket,
					places ? places[cell->key.stack] : 0 };
		g_array_append_vals(cells, &(struct grid_cell){ key, tally->costs[row] }, 1);
	}
}

static struct time_axis choose_axis(const struct sample_grid *grid, int64_t least, int64_t most)
{
	const struct analysis *analysis = grid->analysis;
	return time_axis_choose(analysis, grid->on_clock, analysis->first_hit,
				analysis->end_of_hits, least, most);
}

/** Returns NULL unless the recording is so long that a short spike would vanish in its bucket. */
static struct tally *tally_activity(struct sample_grid *grid, const uint32_t *lanes)
{
	int64_t coarse = choose_axis(grid, 0, GRID_BUCKETS).size;
	struct tally *tally = NULL;
	for (int64_t most = GRID_FINE_BUCKETS; !tally; most = grid->axis.count / 4) {
		grid->axis = choose_axis(grid, SECOND, most);
		if (grid->axis.size >= coarse)
			return NULL;
		struct cell_options options = {
			TALLY_NO_STACK | TALLY_CHANGES, .threads = lanes,
			.start = grid->axis.start,	.bucket_size = grid->axis.size,
			.most_rows = GRID_CELLS / 2,	.most_crossings = MOST_CROSSINGS
		};
		tally = tally_build_cells(grid->analysis, &options);
	}
	add_cells(grid, grid->activity, tally, NULL);
	return tally;
}

/** Makes the buckets, or their runs, longer while there are too many cells and that might help. */
static struct tally *tally_own(struct sample_grid *grid, struct paths *paths)
{
	const uint32_t *lanes = grid->lane_of = survey(grid);
	g_autoptr(Tally) activity = tally_activity(grid, lanes);
	for (int64_t most = GRID_BUCKETS;;) {
		struct time_axis coarse = choose_axis(grid, 0, most);
		grid->axis = activity ? grid->axis : coarse;
		g_autofree struct bucket_run *runs =
			activity ? spikes_keep_apart(grid->analysis, &grid->axis, activity,
						     coarse.size, most)
				 : NULL;
		struct cell_options options = { TALLY_CHANGES,
						.paths = paths,
						.threads = lanes,
						.start = grid->axis.start,
						.bucket_size = grid->axis.size,
						.runs = runs,
						.most_rows = coarse.count > 2 ? GRID_CELLS : 0 };
		struct tally *tally = tally_build_cells(grid->analysis, &options);
		most = coarse.count / 4;
		if (!tally)
			continue;
		for (uint32_t edge = 0; runs && edge <= grid->axis.count; edge++)
			if (edge == grid->axis.count || runs[edge].first == edge)
				g_array_append_val(grid->edges, edge);
		return tally;
	}
}

static void find_gaps(struct sample_grid *grid)
{
	const struct analysis *analysis = grid->analysis;
	g_autoptr(GArray) recorded =
		profile_recorded(analysis->profile, analysis->selected_sources, analysis->origin);
	const struct date_range *all = (struct date_range *)recorded->data;
	uint64_t zero = (uint64_t)analysis->origin + grid->axis.start;
	for (guint i = 1; i < recorded->len; i++) {
		int64_t first = (int64_t)(all[i - 1].until - zero - 1) / grid->axis.size + 1;
		int64_t end =
			MIN((int64_t)(all[i].since - zero) / grid->axis.size, grid->axis.count);
		if (MAX(first, 0) < end)
			g_array_append_vals(grid->gaps, &(struct bucket_run){ MAX(first, 0), end },
					    1);
	}
}

static struct tally *tally_baseline(const struct sample_grid *grid, const struct analysis *baseline,
				    struct paths *paths)
{
	int events[LIMIT_EVENTS];
	for (uint32_t i = 0; i < baseline->nr_events; i++)
		events[i] = analysis_find_event(grid->analysis, &baseline->events[i]);
	paths_take_from(paths, baseline, grid->match->before);
	return tally_build_cells(baseline,
				 &(struct cell_options){ .paths = paths, .events = events });
}

/** Returns each path's place among the nodes. */
static uint32_t *order_nodes(struct sample_grid *grid, const struct paths *paths)
{
	uint32_t count = paths->nodes.len;
	g_autofree uint32_t *descendants = g_new0(uint32_t, count);
	for (uint32_t id = count - 1; id; id--)
		descendants[paths_node(paths, id)->parent] += descendants[id] + 1;

	uint32_t *places = g_new0(uint32_t, count);
	g_autofree uint32_t *taken = g_new0(uint32_t, count);
	struct grid_node *nodes = (void *)g_array_set_size(grid->nodes, count)->data;
	for (uint32_t id = 1; id < count; id++) {
		uint32_t parent = paths_node(paths, id)->parent;
		places[id] = places[parent] + 1 + taken[parent];
		taken[parent] += descendants[id] + 1;
		uint32_t step = paths_node(paths, id)->step;
		nodes[places[id]] =
			(struct grid_node){ nodes[places[parent]].depth + 1,
					    grid->match ? grid->function_of[step]
							: sample_grid_function(grid, step) };
	}
	return places;
}

struct sample_grid *sample_grid_build(const struct analysis *analysis,
				      const struct analysis *baseline,
				      const struct function_match *match, GError **error)
{
	static struct routine root = { "all", "", "", "" };
	g_autoptr(SampleGrid) grid = g_new(struct sample_grid, 1);
	*grid = (struct sample_grid){
		.functions = g_ptr_array_new(),
		.labels = g_ptr_array_new(),
		.nodes = g_array_new(false, true, sizeof(struct grid_node)),
		.lanes = g_ptr_array_new_with_free_func(g_free),
		.cells = g_array_new(false, false, sizeof(struct grid_cell)),
		.baseline_cells = g_array_new(false, false, sizeof(struct grid_cell)),
		.edges = g_array_new(false, false, sizeof(uint32_t)),
		.activity = g_array_new(false, false, sizeof(struct grid_cell)),
		.gaps = g_array_new(false, false, sizeof(struct bucket_run)),
		.on_clock = analysis->origin > 0 &&
			    (date_range_is_set(&analysis->options->selection.dates) ||
			     analysis->end_of_hits - analysis->first_hit >= SHORTEST_ON_CLOCK),
		.analysis = analysis,
		.match = match,
		.function_of =
			g_new0(uint32_t, baseline ? match->nr_functions : analysis->nr_routines),
	};
	g_ptr_array_add(grid->functions, &root);
	g_ptr_array_add(grid->labels, (char *)root.name);

	g_auto(Paths) paths;
	paths_init(&paths, analysis, STEP_ROUTINE);
	paths.most_nodes = GRID_NODES;
	if (baseline)
		paths_take_from(&paths, analysis, match->after);
	g_autoptr(Tally) own = tally_own(grid, &paths);
	g_autoptr(Tally) before = baseline ? tally_baseline(grid, baseline, &paths) : NULL;
	if (paths.nodes.len > GRID_NODES) {
		fail(error, ERROR_LIMIT,
		     "the call tree has more than %d nodes; select less, such as with --process or "
		     "--time, or give --no-inlines",
		     GRID_NODES);
		return NULL;
	}
	if (baseline) {
		add_matched(grid, analysis, match->after);
		add_matched(grid, baseline, match->before);
	}
	g_autofree uint32_t *places = order_nodes(grid, &paths);
	paths_clear(&paths);
	add_cells(grid, grid->cells, own, places);
	add_cells(grid, grid->baseline_cells, before, places);
	find_gaps(grid);
	return g_steal_pointer(&grid);
}

void sample_grid_free(struct sample_grid *grid)
{
	g_free(grid->function_of);
	g_free(grid->lane_of);
	g_free(grid->heats);
	g_ptr_array_unref(grid->functions);
	g_ptr_array_unref(grid->labels);
	g_array_unref(grid->nodes);
	g_ptr_array_unref(grid->lanes);
	g_array_unref(grid->cells);
	g_array_unref(grid->baseline_cells);
	g_array_unref(grid->edges);
	g_array_unref(grid->activity);
	g_array_unref(grid->gaps);
	g_free(grid);
}
