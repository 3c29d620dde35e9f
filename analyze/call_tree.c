#include "analyze/call_tree.h"

#include <string.h>

#include "analyze/tally.h"

// The tree grows in a table, in order of arrival, and is then laid out depth first.
struct branch {
	uint32_t parent;
	uint32_t routine; // or, under the root of a tree by command, the id of the command's name
	uint32_t is_command;
};

struct builder {
	const struct analysis *analysis;
	const struct call_tree_options *options;
	uint32_t *stand_ins; // by routine: the one that its node is filed under
	struct table branches;
	struct cost *self, *total;
};

static uint32_t *choose_stand_ins(const struct analysis *analysis, bool by_name)
{
	uint32_t *stand_ins = g_new(uint32_t, analysis->nr_routines);
	g_autoptr(GHashTable) firsts = g_hash_table_new(g_str_hash, g_str_equal);
	for (uint32_t i = 0; i < analysis->nr_routines; i++) {
		void *name = (void *)analysis->routines[i].name;
		const uint32_t *first = by_name ? g_hash_table_lookup(firsts, name) : NULL;
		stand_ins[i] = first ? *first : i;
		if (by_name && !first)
			g_hash_table_insert(firsts, name, &stand_ins[i]);
	}
	return stand_ins;
}

static uint32_t descend(struct builder *builder, uint32_t node, uint32_t site)
{
	uint32_t routine = builder->stand_ins[builder->analysis->sites[site].routine];
	return table_intern(&builder->branches, &(struct branch){ node, routine });
}

static uint32_t command_node(struct builder *builder, uint32_t thread_id)
{
	const struct profile *profile = builder->analysis->profile;
	const struct thread *thread = profile_thread(profile, thread_id);
	uint32_t name = thread->name ?: profile_process(profile, thread->process)->name;
	return name ? table_intern(&builder->branches, &(struct branch){ 0, name, true }) : 0;
}

// Where a stack ended when it was last followed. Most of a new stack's path is then known.
struct shortcut {
	uint32_t root, node;
};

static uint32_t follow_down(struct builder *builder, struct shortcut *shortcuts, uint32_t root,
			    uint32_t stack, GArray *pending)
{
	const struct analysis *analysis = builder->analysis;
	if (!stack)
		return descend(builder, root, 0);
	g_array_set_size(pending, 0);
	for (; stack && !(shortcuts[stack].node && shortcuts[stack].root == root);
	     stack = profile_stack(analysis->profile, stack)->parent)
		g_array_append_val(pending, stack);

	uint32_t node = stack ? shortcuts[stack].node : root;
	for (uint32_t i = pending->len; i-- > 0;) {
		stack = g_array_index(pending, uint32_t, i);
		uint32_t frame = profile_stack(analysis->profile, stack)->frame;
		for (uint32_t site = analysis->first_site[frame];
		     site < analysis->first_site[frame + 1]; site++)
			node = descend(builder, node, site);
		shortcuts[stack] = (struct shortcut){ root, node };
	}
	return node;
}

static uint32_t follow_up(struct builder *builder, uint32_t node, uint32_t stack, GArray *sites)
{
	analysis_stack_sites(builder->analysis, stack, sites);
	for (uint32_t i = sites->len; i-- > 0;)
		node = descend(builder, node, g_array_index(sites, uint32_t, i));
	return node;
}

static const struct branch *branch_at(const struct builder *builder, uint32_t id)
{
	return table_row(&builder->branches, id);
}

static void grow(struct builder *builder)
{
	const struct analysis *analysis = builder->analysis;
	g_autoptr(Tally) tally =
		tally_build(analysis, builder->options->by_command ? TALLY_COMMAND : 0, 0);
	g_autofree struct shortcut *shortcuts =
		g_new0(struct shortcut, profile_len(analysis->profile, TABLE_STACK));
	g_autofree uint32_t *ends = g_new(uint32_t, tally->nr_rows);
	g_autoptr(GArray) scratch = g_array_new(false, false, sizeof(uint32_t));
	for (uint32_t i = 0; i < tally->nr_rows; i++) {
		uint32_t root = command_node(builder, tally->keys[i].thread);
		uint32_t stack = tally->keys[i].stack;
		ends[i] = builder->options->inverted
				  ? follow_up(builder, root, stack, scratch)
				  : follow_down(builder, shortcuts, root, stack, scratch);
	}

	size_t nr_events = analysis->nr_events, nr_costs = builder->branches.len * nr_events;
	builder->self = g_new0(struct cost, nr_costs);
	for (uint32_t i = 0; i < tally->nr_rows; i++)
		costs_add(analysis, builder->self + ends[i] * nr_events, tally_costs(tally, i));
	builder->total = g_memdup2(builder->self, nr_costs * sizeof(struct cost));
	for (uint32_t id = builder->branches.len - 1; id; id--)
		costs_add(analysis, builder->total + branch_at(builder, id)->parent * nr_events,
			  builder->total + id * nr_events);
}

static const char *branch_name(const struct builder *builder, uint32_t id)
{
	const struct branch *branch = branch_at(builder, id);
	return branch->is_command ? analysis_text(builder->analysis, branch->routine)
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

// Returns, by branch, its place in depth-first order.
static uint32_t *order_depth_first(struct builder *builder)
{
	uint32_t count = builder->branches.len;
	g_autofree uint32_t *sizes = g_new0(uint32_t, count);	   // of each subtree, less its root
	g_autofree uint32_t *firsts = g_new0(uint32_t, count + 1); // of each one's children
	for (uint32_t id = count - 1; id; id--) {
		sizes[branch_at(builder, id)->parent] += sizes[id] + 1;
		firsts[branch_at(builder, id)->parent]++;
	}
	for (uint32_t id = 1; id <= count; id++)
		firsts[id] += firsts[id - 1];
	g_autofree uint32_t *children = g_new(uint32_t, count);
	for (uint32_t id = count - 1; id; id--)
		children[--firsts[branch_at(builder, id)->parent]] = id;

	uint32_t *places = g_new0(uint32_t, count);
	for (uint32_t id = 0; id < count; id++) {
		uint32_t nr_children = firsts[id + 1] - firsts[id], next = places[id] + 1;
		uint32_t *own = children + firsts[id];
		if (nr_children > 1)
			g_qsort_with_data(own, nr_children, sizeof(*own), compare_siblings,
					  builder);
		for (uint32_t i = 0; i < nr_children; i++) {
			places[own[i]] = next;
			next += sizes[own[i]] + 1;
		}
	}
	return places;
}

static struct cost *reorder_costs(struct cost *costs, const uint32_t *places,
				  const struct call_tree *tree)
{
	size_t nr_events = tree->nr_events;
	struct cost *ordered = g_new(struct cost, tree->nr_nodes * nr_events);
	for (uint32_t id = 0; id < tree->nr_nodes; id++)
		memcpy(ordered + places[id] * nr_events, costs + id * nr_events,
		       nr_events * sizeof(*costs));
	g_free(costs);
	return ordered;
}

struct call_tree *call_tree_build(const struct analysis *analysis,
				  const struct call_tree_options *options)
{
	g_autofree uint32_t *stand_ins = choose_stand_ins(analysis, options->by_name);
	struct builder builder = { analysis, options, stand_ins };
	table_init(&builder.branches, sizeof(struct branch));
	grow(&builder);
	g_autofree uint32_t *places = order_depth_first(&builder);

	struct call_tree *tree = g_new(struct call_tree, 1);
	tree->nr_nodes = builder.branches.len;
	tree->nr_events = analysis->nr_events;
	tree->self = reorder_costs(builder.self, places, tree);
	tree->total = reorder_costs(builder.total, places, tree);
	tree->nodes = g_new(struct call_node, tree->nr_nodes);
	tree->nodes[0] = (struct call_node){ "all", NO_ROUTINE };
	for (uint32_t id = 1; id < tree->nr_nodes; id++) {
		const struct branch *branch = branch_at(&builder, id);
		tree->nodes[places[id]] = (struct call_node){
			.name = branch_name(&builder, id),
			.routine = branch->is_command ? NO_ROUTINE : branch->routine,
			.parent = places[branch->parent],
			.depth = tree->nodes[places[branch->parent]].depth + 1,
		};
	}
	table_clear(&builder.branches);
	return tree;
}

void call_tree_free(struct call_tree *tree)
{
	g_free(tree->nodes);
	g_free(tree->self);
	g_free(tree->total);
	g_free(tree);
}
