#include "analyze/views/sample_grid.h"

#include "base/error.h"

#define SHORTEST_BUCKET 100000
#define LONGEST_TIME (INT64_MAX / 16) // whatever an archive claims, sums of times cannot overflow

/** The analysis or the baseline. */
struct side {
	const struct analysis *analysis;
	const uint32_t *matched; // by routine: its function in the match; NULL without a baseline
	uint32_t *function_of;	 // by routine; 0 if not yet known
	uint32_t *node_of;	 // by stack; likewise
};

struct branch {
	uint32_t parent, function;
};

struct grid_private {
	struct side own, baseline;
	const struct function_match *match;
	uint32_t *function_of_matched;
	struct table branches; // the nodes, in order of arrival
	GArray *scratch;
	uint32_t *lane_of; // by thread
};

/** One thread under all its names. */
struct lane {
	uint32_t thread; // its last row
	double heat;
	uint32_t id;
};

static uint32_t function_of(struct sample_grid *grid, struct side *side, uint32_t routine)
{
	struct routine *about = &side->analysis->routines[routine];
	uint32_t *function = side->matched
				     ? &grid->private->function_of_matched[side->matched[routine]]
				     : &side->function_of[routine];
	if (!*function) {
		const char *label =
			side->matched
				? grid->private->match->functions[side->matched[routine]].label
				: about->label;
		*function = grid->functions->len;
		g_ptr_array_add(grid->functions, about);
		g_ptr_array_add(grid->labels, (char *)label);
	}
	return *function;
}

uint32_t sample_grid_function(struct sample_grid *grid, uint32_t routine)
{
	return function_of(grid, &grid->private->own, routine);
}

static uint32_t step_to(struct sample_grid *grid, struct side *side, uint32_t node, uint32_t site)
{
	struct branch branch = { node,
				 function_of(grid, side, side->analysis->sites[site].routine) };
	struct table *branches = &grid->private->branches;
	return branches->len > GRID_NODES ? node : table_intern(branches, &branch);
}

static uint32_t node_of(struct sample_grid *grid, struct side *side, uint32_t leaf)
{
	const struct analysis *analysis = side->analysis;
	if (!leaf)
		return step_to(grid, side, 0, analysis_leaf_site(analysis, 0));
	GArray *unknown = g_array_set_size(grid->private->scratch, 0);
	uint32_t stack = leaf;
	for (; stack && !side->node_of[stack];
	     stack = profile_stack(analysis->profile, stack)->parent)
		g_array_append_val(unknown, stack);
	uint32_t node = side->node_of[stack];
	for (guint i = unknown->len; i--;) {
		stack = g_array_index(unknown, uint32_t, i);
		const uint32_t *sites =
			&analysis->first_site[profile_stack(analysis->profile, stack)->frame];
		for (uint32_t site = sites[0]; site < sites[1]; site++)
			node = step_to(grid, side, node, site);
		side->node_of[stack] = node;
	}
	return node;
}

static int64_t bounded_time(int64_t time)
{
	return CLAMP(time, -LONGEST_TIME, LONGEST_TIME);
}

static int64_t hit_end(const struct hit *hit)
{
	return bounded_time(hit->time) + CLAMP(hit->duration, 1, LONGEST_TIME);
}

static int compare_lanes(const void *left, const void *right)
{
	const struct lane *a = left, *b = right;
	return (a->heat < b->heat) - (a->heat > b->heat);
}

static char *lane_name(const struct analysis *analysis, uint32_t thread)
{
	const char *command = analysis_command(analysis, thread);
	int32_t tid = profile_thread(analysis->profile, thread)->tid;
	if (!thread || tid == NUMBER_UNKNOWN)
		return g_strdup(*command ? command : "all threads");
	return g_strdup_printf("%s %d", *command ? command : "thread", tid);
}

static void choose_lanes(struct sample_grid *grid, const double *heats)
{
	const struct analysis *analysis = grid->private->own.analysis;
	uint32_t nr_threads = profile_len(analysis->profile, TABLE_THREAD);
	uint32_t *lane_of = grid->private->lane_of = g_new0(uint32_t, nr_threads);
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
}

/** Finds the lanes, and when the samples begin and end. */
static void survey(struct sample_grid *grid, int64_t *first, int64_t *end)
{
	const struct analysis *analysis = grid->private->own.analysis;
	g_autofree double *heats = g_new0(double, profile_len(analysis->profile, TABLE_THREAD));
	*first = LONGEST_TIME;
	*end = -LONGEST_TIME;
	struct hit_reader reader;
	for (hit_reader_init(&reader, analysis); hit_reader_next(&reader);) {
		const struct hit *hit = &reader.hit;
		double share =
			(double)hit->cost.weight / (analysis->events[hit->event].total.weight ?: 1);
		heats[hit->thread] += MAX(share, G_MINFLOAT);
		if (hit->has_time) {
			*first = MIN(*first, bounded_time(hit->time));
			*end = MAX(*end, hit_end(hit));
		}
	}
	if (*first > *end)
		*first = *end = 0;
	choose_lanes(grid, heats);
}

/** Buckets are 1, 2 or 5 times a power of ten long, and begin at multiples of that. */
static void choose_buckets(struct sample_grid *grid, int64_t first, int64_t end, uint32_t most)
{
	static const int factors[] = { 1, 2, 5 };
	int64_t power = SHORTEST_BUCKET;
	for (int i = 0;; i++) {
		int64_t size = grid->bucket_size = power * factors[i % 3];
		grid->start = first - (first % size + size) % size;
		int64_t count = (end - grid->start + size - 1) / size;
		grid->nr_buckets = MAX(count, 1);
		if (count <= MAX(most, 2))
			return;
		power *= i % 3 == 2 ? 10 : 1;
	}
}

static void add_cell(struct table *keys, GArray *cells, struct grid_key key, struct cost cost)
{
	uint32_t index = table_intern(keys, &key) - 1;
	if (index == cells->len)
		g_array_append_val(cells, (struct grid_cell){ key });
	cost_add(&g_array_index(cells, struct grid_cell, index).cost, cost);
}

static void add_hit(struct sample_grid *grid, struct table *keys, const struct hit *hit)
{
	struct grid_key key = { hit->event, grid->private->lane_of[hit->thread], -1,
				node_of(grid, &grid->private->own, hit->stack) };
	struct cost left = hit->cost;
	if (hit->has_time) {
		int64_t at = bounded_time(hit->time) - grid->start,
			end = hit_end(hit) - grid->start;
		for (key.bucket = at / grid->bucket_size;
		     (key.bucket + 1) * grid->bucket_size < end; key.bucket++) {
			int64_t edge = (key.bucket + 1) * grid->bucket_size;
			struct cost part = { left.samples,
					     (__int128)left.weight * (edge - at) / (end - at) };
			add_cell(keys, grid->cells, key, part);
			left = (struct cost){ 0, left.weight - part.weight };
			at = edge;
		}
	}
	add_cell(keys, grid->cells, key, left);
}

/** Gives up if there are too many cells and longer buckets might help. */
static bool fill_cells(struct sample_grid *grid)
{
	g_auto(Table) keys;
	table_init(&keys, sizeof(struct grid_key));
	g_array_set_size(grid->cells, 0);
	struct hit_reader reader;
	for (hit_reader_init(&reader, grid->private->own.analysis); hit_reader_next(&reader);) {
		add_hit(grid, &keys, &reader.hit);
		if (grid->cells->len > GRID_CELLS && grid->nr_buckets > 2)
			return false;
	}
	return true;
}

static void fill_baseline_cells(struct sample_grid *grid)
{
	struct side *side = &grid->private->baseline;
	int events[LIMIT_EVENTS];
	for (uint32_t i = 0; i < side->analysis->nr_events; i++)
		events[i] = analysis_find_event(grid->private->own.analysis,
						&side->analysis->events[i]);
	g_auto(Table) keys;
	table_init(&keys, sizeof(struct grid_key));
	struct hit_reader reader;
	for (hit_reader_init(&reader, side->analysis); hit_reader_next(&reader);) {
		const struct hit *hit = &reader.hit;
		if (events[hit->event] < 0)
			continue;
		struct grid_key key = { events[hit->event], 0, -1,
					node_of(grid, side, hit->stack) };
		add_cell(&keys, grid->baseline_cells, key, hit->cost);
	}
}

static void renumber(GArray *cells, const uint32_t *places)
{
	for (guint i = 0; i < cells->len; i++) {
		uint32_t *node = &g_array_index(cells, struct grid_cell, i).key.node;
		*node = places[*node];
	}
}

static void order_nodes(struct sample_grid *grid)
{
	uint32_t count = grid->private->branches.len;
	const struct branch *branches = table_row(&grid->private->branches, 0);
	g_autofree uint32_t *descendants = g_new0(uint32_t, count);
	for (uint32_t id = count - 1; id; id--)
		descendants[branches[id].parent] += descendants[id] + 1;

	g_autofree uint32_t *places = g_new0(uint32_t, count);
	g_autofree uint32_t *taken = g_new0(uint32_t, count);
	struct grid_node *nodes = (void *)g_array_set_size(grid->nodes, count)->data;
	for (uint32_t id = 1; id < count; id++) {
		uint32_t parent = branches[id].parent;
		places[id] = places[parent] + 1 + taken[parent];
		taken[parent] += descendants[id] + 1;
		nodes[places[id]] = (struct grid_node){ nodes[places[parent]].depth + 1,
							branches[id].function };
	}
	renumber(grid->cells, places);
	renumber(grid->baseline_cells, places);
}

static struct side side_of(const struct analysis *analysis)
{
	return (struct side){ analysis, NULL, g_new0(uint32_t, analysis->nr_routines),
			      g_new0(uint32_t, profile_len(analysis->profile, TABLE_STACK)) };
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
		.private = g_new0(struct grid_private, 1),
	};
	g_ptr_array_add(grid->functions, &root);
	g_ptr_array_add(grid->labels, (char *)root.name);
	grid->private->own = side_of(analysis);
	grid->private->scratch = g_array_new(false, false, sizeof(uint32_t));
	table_init(&grid->private->branches, sizeof(struct branch));
	if (baseline) {
		grid->private->baseline = side_of(baseline);
		grid->private->baseline.matched = match->before;
		grid->private->own.matched = match->after;
		grid->private->match = match;
		grid->private->function_of_matched = g_new0(uint32_t, match->nr_functions);
	}

	int64_t first, end;
	survey(grid, &first, &end);
	choose_buckets(grid, first, end, GRID_BUCKETS);
	while (!fill_cells(grid))
		choose_buckets(grid, first, end, grid->nr_buckets / 4);
	if (baseline)
		fill_baseline_cells(grid);
	if (grid->private->branches.len > GRID_NODES) {
		fail(error, ERROR_LIMIT,
		     "the call tree has more than %d nodes; select less, such as with --process or "
		     "--time, or give --no-inlines",
		     GRID_NODES);
		return NULL;
	}
	order_nodes(grid);
	return g_steal_pointer(&grid);
}

void sample_grid_free(struct sample_grid *grid)
{
	struct grid_private *private = grid->private;
	g_free(private->own.function_of);
	g_free(private->own.node_of);
	g_free(private->baseline.function_of);
	g_free(private->baseline.node_of);
	g_free(private->function_of_matched);
	table_clear(&private->branches);
	g_array_unref(private->scratch);
	g_free(private->lane_of);
	g_free(private);
	g_ptr_array_unref(grid->functions);
	g_ptr_array_unref(grid->labels);
	g_array_unref(grid->nodes);
	g_ptr_array_unref(grid->lanes);
	g_array_unref(grid->cells);
	g_array_unref(grid->baseline_cells);
	g_free(grid);
}
