#include "analyze/views/call_tree.h"

#include <string.h>

#include "analyze/tally/tally.h"
#include "base/order.h"
#include "base/row_map.h"

// The tree grows in a table, parents first, and is then laid out depth first.
struct branch {
	uint32_t parent;
	uint32_t routine; // or, under the root of a tree by command, a thread of that name
	uint32_t is_command;
};

struct builder {
	const struct analysis *analysis;
	const struct call_tree_options *options;
	const struct tally *tally;
	struct paths paths;
	struct table branches;
	uint32_t *ends; // by tally row: the branch where its path ends
	struct cost *self, *total;
};

/** The branch that a path last became, and under which command. */
struct graft {
	uint32_t root, branch;
};

static const struct branch *branch_at(const struct builder *builder, uint32_t id)
{
	return table_row(&builder->branches, id);
}

static bool reaches_threshold(const struct builder *builder, const struct cost *costs)
{
	double threshold = builder->options->threshold;
	return !threshold || costs_reach(builder->analysis, costs, threshold);
}

static uint32_t graft_path(struct builder *builder, struct graft *grafts, uint32_t root,
			   uint32_t path)
{
	uint32_t count = 0, known = path;
	for (; known && !(grafts[known].branch && grafts[known].root == root); count++)
		known = paths_node(&builder->paths, known)->parent;

	// The new branches are filled in from the innermost, which is the way that a path leads.
	uint32_t first = builder->branches.len, above = known ? grafts[known].branch : root;
	for (uint32_t i = 0; i < count; i++)
		table_append(&builder->branches, &(struct branch){ i ? first + i - 1 : above });
	for (uint32_t at = path; count--; at = paths_node(&builder->paths, at)->parent) {
		((struct branch *)builder->branches.rows)[first + count].routine =
			paths_node(&builder->paths, at)->step;
		grafts[at] = (struct graft){ root, first + count };
	}
	return grafts[path].branch;
}

// Each command's tree is a part of the tree of paths. Taking one command at a time, no branch need
// be looked for.
static void grow_down(struct builder *builder, const uint32_t *row_paths)
{
	const struct tally *tally = builder->tally;
	g_autofree uint32_t *order =
		order_by_id(&tally->keys->thread, sizeof(*tally->keys), tally->nr_rows,
			    profile_len(builder->analysis->profile, TABLE_THREAD));
	g_autofree struct graft *grafts = g_new0(struct graft, builder->paths.nodes.len);
	for (uint32_t i = 0, thread = 0, root = 0; i < tally->nr_rows; i++) {
		uint32_t row = order[i];
		if (tally->keys[row].thread != thread) {
			thread = tally->keys[row].thread;
			root = table_append(&builder->branches,
					    &(struct branch){ 0, thread, true });
		}
		builder->ends[row] = graft_path(builder, grafts, root, row_paths[row]);
	}
}

// An inverted tree shares little, and so is huge. It grows a level at a time, so that a branch's
// total is known before its children are made, and those of a light one never are.
static void grow_up(struct builder *builder, uint32_t *row_paths)
{
	const struct analysis *analysis = builder->analysis;
	const struct tally *tally = builder->tally;
	uint32_t nr_growing = tally->nr_rows, *ends = builder->ends;
	g_autofree uint32_t *growing = g_new(uint32_t, nr_growing);
	for (uint32_t row = 0; row < nr_growing; row++) {
		uint32_t thread = tally->keys[row].thread;
		ends[row] = thread ? table_intern(&builder->branches,
						  &(struct branch){ 0, thread, true })
				   : 0;
		growing[row] = row;
	}
	size_t nr_events = analysis->nr_events;
	while (nr_growing) {
		// A level has a table of its own, which stays in the cache.
		g_auto(Table) level;
		table_init(&level, sizeof(struct branch));
		g_autofree struct cost *totals = g_new0(struct cost, (nr_growing + 1) * nr_events);
		for (uint32_t i = 0; i < nr_growing; i++) {
			uint32_t row = growing[i];
			const struct path_node *node = paths_node(&builder->paths, row_paths[row]);
			ends[row] = table_intern(&level, &(struct branch){ ends[row], node->step });
			row_paths[row] = node->parent;
			costs_add(analysis, totals + ends[row] * nr_events,
				  tally_costs(tally, row));
		}
		uint32_t nr_left = 0, last = builder->branches.len - 1;
		for (uint32_t id = 1; id < level.len; id++)
			table_append(&builder->branches, table_row(&level, id));
		for (uint32_t i = 0; i < nr_growing; i++) {
			uint32_t row = growing[i];
			if (row_paths[row] &&
			    reaches_threshold(builder, totals + ends[row] * nr_events))
				growing[nr_left++] = row;
			ends[row] += last;
		}
		nr_growing = nr_left;
	}
}

// By routine: the first that is one function with it.
static uint32_t *find_stand_ins(const struct builder *builder)
{
	const struct analysis *analysis = builder->analysis;
	const struct call_tree_options *options = builder->options;
	uint32_t *stand_ins = g_new(uint32_t, analysis->nr_routines);
	g_auto(RowMap) firsts; // by function: one more than the routine
	row_map_init(&firsts, sizeof(uint32_t), sizeof(uint32_t));
	for (uint32_t i = 0; i < analysis->nr_routines; i++) {
		stand_ins[i] = options->by_name ? analysis->routines[i].first_alike : i;
		if (!options->functions)
			continue;
		uint32_t *first = row_map_get(&firsts, &options->functions[i]);
		*first = *first ?: i + 1;
		stand_ins[i] = *first - 1;
	}
	return stand_ins;
}

static void grow(struct builder *builder)
{
	const struct analysis *analysis = builder->analysis;
	const struct call_tree_options *options = builder->options;
	g_autoptr(Tally) tally = tally_build(analysis, options->by_command ? TALLY_COMMAND : 0);
	g_autofree uint32_t *row_paths = g_new(uint32_t, tally->nr_rows);
	g_autofree uint32_t *ends = g_new(uint32_t, tally->nr_rows);
	builder->tally = tally;
	builder->ends = ends;
	g_autofree uint32_t *stand_ins = find_stand_ins(builder);
	paths_init(&builder->paths, analysis, STEP_ROUTINE);
	paths_take_from(&builder->paths, analysis, stand_ins);
	for (uint32_t row = 0; row < tally->nr_rows; row++)
		row_paths[row] = paths_add(&builder->paths, tally->keys[row].stack);
	if (options->inverted)
		grow_up(builder, row_paths);
	else
		grow_down(builder, row_paths);
	paths_clear(&builder->paths);

	size_t nr_events = analysis->nr_events, nr_costs = builder->branches.len * nr_events;
	builder->self = g_new0(struct cost, nr_costs);
	for (uint32_t row = 0; row < tally->nr_rows; row++)
		costs_add(analysis, builder->self + ends[row] * nr_events, tally_costs(tally, row));
	builder->total = g_memdup2(builder->self, nr_costs * sizeof(struct cost));
	for (uint32_t id = builder->branches.len - 1; id; id--)
		costs_add(analysis, builder->total + branch_at(builder, id)->parent * nr_events,
			  builder->total + id * nr_events);
}

static const char *branch_name(const struct builder *builder, uint32_t id)
{
	const struct branch *branch = branch_at(builder, id);
	return branch->is_command ? analysis_command(builder->analysis, branch->routine)
				  : builder->analysis->routines[branch->routine].name;
}

static int compare_siblings(const void *left, const void *right, void *user)
{
	const struct builder *builder = user;
	size_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
	uint32_t nr_events = builder->analysis->nr_events;
	int by_weight = costs_compare(builder->analysis, builder->total + a * nr_events,
				      builder->total + b * nr_events);
	if (builder->options->by_weight && by_weight)
		return by_weight;
	return strcmp(branch_name(builder, a), branch_name(builder, b)) ?: by_weight;
}

// Returns, by branch, how many nodes its subtree has; 0 if it is left out.
static uint32_t *measure_subtrees(const struct builder *builder)
{
	uint32_t count = builder->branches.len, *sizes = g_new(uint32_t, count);
	sizes[0] = 1;
	for (size_t id = 1; id < count; id++)
		sizes[id] = sizes[branch_at(builder, id)->parent] &&
			    reaches_threshold(builder,
					      builder->total + id * builder->analysis->nr_events);
	for (uint32_t id = count - 1; id; id--)
		sizes[branch_at(builder, id)->parent] += sizes[id];
	return sizes;
}

// Returns, by branch, its place in depth-first order; 0 if it is left out.
static uint32_t *order_depth_first(struct builder *builder, const uint32_t *sizes)
{
	// The root comes first as its own child, and is passed over.
	uint32_t count = builder->branches.len;
	g_autofree uint32_t *by_parent =
		order_by_id(&branch_at(builder, 0)->parent, sizeof(struct branch), count, count);
	uint32_t *places = g_new0(uint32_t, count);
	for (uint32_t at = 1; at < count;) {
		uint32_t *siblings = by_parent + at, nr_siblings = 0;
		uint32_t parent = branch_at(builder, *siblings)->parent;
		for (; at < count && branch_at(builder, by_parent[at])->parent == parent; at++)
			if (sizes[by_parent[at]])
				siblings[nr_siblings++] = by_parent[at];
		if (nr_siblings > 1)
			g_qsort_with_data(siblings, nr_siblings, sizeof(*siblings),
					  compare_siblings, builder);
		for (uint32_t i = 0, next = places[parent] + 1; i < nr_siblings; i++) {
			places[siblings[i]] = next;
			next += sizes[siblings[i]];
		}
	}
	return places;
}

static struct cost *reorder_costs(const struct builder *builder, struct cost *costs,
				  const uint32_t *places, const struct call_tree *tree)
{
	size_t nr_events = tree->nr_events;
	struct cost *ordered = g_new(struct cost, tree->nr_nodes * nr_events);
	for (uint32_t id = 0; id < builder->branches.len; id++)
		if (places[id] || !id)
			memcpy(ordered + places[id] * nr_events, costs + id * nr_events,
			       nr_events * sizeof(*costs));
	g_free(costs);
	return ordered;
}

// Other tools know a function by its bare name, so that is kept wherever it cannot mislead.
static void label_namesakes(const struct builder *builder, struct call_tree *tree)
{
	const struct routine *routines = builder->analysis->routines;
	g_autofree uint32_t *last_child = g_new0(uint32_t, tree->nr_nodes); // that has a label
	for (uint32_t i = 1; i < tree->nr_nodes; i++) {
		struct call_node *node = &tree->nodes[i];
		if (node->routine == NO_ROUTINE || routines[node->routine].label == node->name)
			continue;
		struct call_node *elder = &tree->nodes[last_child[node->parent]];
		bool is_twin = elder != tree->nodes &&
			       g_str_equal(routines[elder->routine].name, node->name);
		if (is_twin)
			elder->name = routines[elder->routine].label;
		if (is_twin || !builder->options->by_name || builder->options->by_weight)
			node->name = routines[node->routine].label;
		last_child[node->parent] = i;
	}
}

struct call_tree *call_tree_build(const struct analysis *analysis,
				  const struct call_tree_options *options)
{
	struct builder builder = { analysis, options };
	table_init(&builder.branches, sizeof(struct branch));
	grow(&builder);
	g_autofree uint32_t *sizes = measure_subtrees(&builder);
	g_autofree uint32_t *places = order_depth_first(&builder, sizes);

	struct call_tree *tree = g_new(struct call_tree, 1);
	tree->nr_nodes = sizes[0];
	tree->nr_events = analysis->nr_events;
	tree->self = reorder_costs(&builder, builder.self, places, tree);
	tree->total = reorder_costs(&builder, builder.total, places, tree);
	tree->nodes = g_new(struct call_node, tree->nr_nodes);
	tree->nodes[0] = (struct call_node){ "all", NO_ROUTINE };
	for (uint32_t id = 1; id < builder.branches.len; id++) {
		const struct branch *branch = branch_at(&builder, id);
		if (sizes[id])
			tree->nodes[places[id]] = (struct call_node){
				.name = branch_name(&builder, id),
				.routine = branch->is_command ? NO_ROUTINE : branch->routine,
				.parent = places[branch->parent],
				.depth = tree->nodes[places[branch->parent]].depth + 1,
			};
	}
	table_clear(&builder.branches);
	label_namesakes(&builder, tree);
	return tree;
}

void call_tree_free(struct call_tree *tree)
{
	g_free(tree->nodes);
	g_free(tree->self);
	g_free(tree->total);
	g_free(tree);
}
