#include "analyze/views/snapshots.h"

#include "analyze/events/measure.h"
#include "archive/model/levels.h"
#include "base/error.h"
#include "base/sorted.h"

#define TREE_EVERY 10

struct change {
	int64_t time, bytes;
	uint32_t stack;
};

/** A stack that has not yet been followed past the node at hand. */
struct climber {
	int64_t bytes;
	uint32_t stack, site; // the site is one of the stack's innermost frame
	bool is_done;
};

struct group {
	struct climber *first;
	size_t len;
	int64_t bytes;
};

struct tree_builder {
	const struct analysis *analysis;
	GArray *nodes;
	int64_t least; // bytes of a node
};

static struct climber climber_at(const struct analysis *analysis, uint32_t stack, int64_t bytes)
{
	return (struct climber){ bytes, stack, analysis_leaf_site(analysis, stack) };
}

static void climb(const struct analysis *analysis, struct climber *climber)
{
	const struct stack *node = profile_stack(analysis->profile, climber->stack);
	if (climber->site > analysis->first_site[node->frame])
		climber->site--;
	else if (node->parent)
		*climber = climber_at(analysis, node->parent, climber->bytes);
	else
		climber->is_done = true;
}

/** Equal sites of different builds or addresses are one place. Those that are done come last. */
static int compare_places(const void *left, const void *right, void *data)
{
	const struct climber *a = left, *b = right;
	const struct site *sites = ((const struct analysis *)data)->sites;
	const struct site *one = &sites[a->site], *other = &sites[b->site];
	return a->is_done - b->is_done
		       ?: COMPARE(one->routine, other->routine)
		       ?: COMPARE(one->line, other->line);
}

DEFINE_FALLING_ORDER(compare_sizes, struct group, bytes)

static GArray *group_callers(const struct analysis *analysis, struct group callee)
{
	g_qsort_with_data(callee.first, (int)callee.len, sizeof(*callee.first), compare_places,
			  (void *)analysis);
	GArray *groups = g_array_new(false, false, sizeof(struct group));
	for (size_t i = 0; i < callee.len && !callee.first[i].is_done; i++) {
		struct climber *at = &callee.first[i];
		if (!i || compare_places(at - 1, at, (void *)analysis))
			g_array_append_vals(groups, &(struct group){ at }, 1);
		struct group *group = &g_array_index(groups, struct group, groups->len - 1);
		group->len++;
		group->bytes = (uint64_t)group->bytes + at->bytes;
	}
	g_array_sort(groups, compare_sizes);
	return groups;
}

static void add_node(struct tree_builder *builder, struct group group, uint32_t depth)
{
	struct snapshot_node node = { group.bytes, depth, .site = depth ? group.first->site : 0 };
	for (size_t i = 0; depth && i < group.len; i++)
		climb(builder->analysis, &group.first[i]);
	if (depth == LIMIT_STACK_DEPTH)
		group.len = 0;
	g_autoptr(GArray) callers = group_callers(builder->analysis, group);
	struct snapshot_node rest = { .depth = depth + 1 };
	for (guint i = 0; i < callers->len; i++) {
		int64_t bytes = g_array_index(callers, struct group, i).bytes;
		rest.nr_places += bytes < builder->least;
		rest.bytes = (uint64_t)rest.bytes + (bytes < builder->least ? bytes : 0);
	}
	node.nr_children = callers->len - rest.nr_places + !!rest.nr_places;
	g_array_append_val(builder->nodes, node);
	for (guint i = 0; i < callers->len - rest.nr_places; i++)
		add_node(builder, g_array_index(callers, struct group, i), depth + 1);
	if (rest.nr_places)
		g_array_append_val(builder->nodes, rest);
}

static GArray *build_tree(const struct analysis *analysis, const int64_t *by_stack, int64_t bytes)
{
	g_autoptr(GArray) climbers = g_array_new(false, false, sizeof(struct climber));
	for (uint32_t stack = 0; stack < profile_len(analysis->profile, TABLE_STACK); stack++) {
		struct climber climber = climber_at(analysis, stack, by_stack[stack]);
		if (climber.bytes > 0)
			g_array_append_val(climbers, climber);
	}
	struct tree_builder builder = { analysis,
					g_array_new(false, false, sizeof(struct snapshot_node)),
					bytes / 100 * SNAPSHOT_THRESHOLD_PERCENT };
	add_node(&builder, (struct group){ (void *)climbers->data, climbers->len, bytes }, 0);
	return builder.nodes;
}

DEFINE_RISING_ORDER(compare_times, struct change, time)

static GArray *gather_changes(const struct analysis *analysis, uint32_t event)
{
	GArray *changes = g_array_new(false, false, sizeof(struct change));
	struct hit_reader reader;
	for (hit_reader_init_changes(&reader, analysis); hit_reader_next(&reader);) {
		const struct hit *hit = &reader.hit;
		struct change change = { (int64_t)((uint64_t)hit->time - analysis->start_offset),
					 hit->cost.weight, hit->stack };
		change.time = MAX(change.time, 0);
		if (hit->event == event)
			g_array_append_val(changes, change);
	}
	g_array_sort(changes, compare_times);
	return changes;
}

static int64_t find_peak_time(const GArray *changes)
{
	const struct change *all = (const void *)changes->data;
	int64_t level = 0, peak = 0, time = 0;
	for (guint i = 0; i < changes->len; i++) {
		level = (uint64_t)level + all[i].bytes;
		if (level > peak && (i + 1 == changes->len || all[i + 1].time > all[i].time)) {
			peak = level;
			time = all[i].time;
		}
	}
	return time;
}

static void clear_snapshot(void *snapshot)
{
	g_clear_pointer(&((struct snapshot *)snapshot)->nodes, g_array_unref);
}

static GArray *choose_moments(int64_t peak, int64_t end)
{
	GArray *snapshots = g_array_new(false, false, sizeof(struct snapshot));
	g_array_set_clear_func(snapshots, clear_snapshot);
	int64_t last = -1;
	for (int i = 0; i < NR_SNAPSHOTS - 1; i++) {
		int64_t time = amount_between(end, NR_SNAPSHOTS - 2, 0, i);
		if (last < peak && peak < time)
			g_array_append_vals(snapshots, &(struct snapshot){ peak, .is_peak = true },
					    1);
		if (last < time)
			g_array_append_vals(snapshots,
					    &(struct snapshot){ time, .is_peak = time == peak }, 1);
		last = time;
	}
	return snapshots;
}

GArray *snapshots_take(const struct analysis *analysis, GError **error)
{
	int event = analysis_find_event(analysis, &(struct event){ EVENT_HEAP_LIVE, "bytes" });
	if (event < 0 || !event_is_level(analysis, &analysis->events[event]))
		return fail_null(error, ERROR_UNSUPPORTED,
				 "snapshots of the heap need the event " EVENT_HEAP_LIVE
				 ", which `opar record --heap` gives");
	g_autoptr(GArray) changes = gather_changes(analysis, event);
	const struct change *all = (const void *)changes->data;
	GArray *snapshots = choose_moments(
		find_peak_time(changes),
		MAX(MAX(analysis->duration, 0), changes->len ? all[changes->len - 1].time : 0));
	g_autofree int64_t *by_stack = g_new0(int64_t, profile_len(analysis->profile, TABLE_STACK));
	int64_t level = 0;
	for (guint i = 0, next = 0; i < snapshots->len; i++) {
		struct snapshot *snapshot = &g_array_index(snapshots, struct snapshot, i);
		for (; next < changes->len && all[next].time <= snapshot->time; next++) {
			level = (uint64_t)level + all[next].bytes;
			by_stack[all[next].stack] =
				(uint64_t)by_stack[all[next].stack] + all[next].bytes;
		}
		snapshot->bytes = MAX(level, 0);
		if (snapshot->is_peak || i % TREE_EVERY == TREE_EVERY - 1 ||
		    i + 1 == snapshots->len)
			snapshot->nodes = build_tree(analysis, by_stack, snapshot->bytes);
	}
	return snapshots;
}
