// The time taken follows the number of stack nodes, and not the depth of stacks.
// A key's total is the sum of the subtrees at whose roots it first appears on a path. Each step is
// a plain pass over an array: following the tree's links would wait for memory at every node.
#include "analyze/tally/inclusive.h"

#define LOOK_AHEAD 16

/** A stack in depth-first order, in which its subtree reaches up to @end. */
struct stop {
	uint32_t stack, frame, end;
};

static struct cost *sum_subtrees(const struct analysis *analysis)
{
	size_t nr_stacks = profile_len(analysis->profile, TABLE_STACK),
	       nr_events = analysis->nr_events;
	struct cost *sums = g_memdup2(analysis->stack_costs, nr_stacks * nr_events * sizeof(*sums));
	for (size_t id = nr_stacks - 1; id; id--) {
		// The empty stack has a site, but is not the caller of the others.
		size_t parent = profile_stack(analysis->profile, id)->parent;
		if (parent)
			costs_add(analysis, sums + parent * nr_events, sums + id * nr_events);
	}
	return sums;
}

static struct stop *order_depth_first(const struct profile *profile)
{
	uint32_t nr_stacks = profile_len(profile, TABLE_STACK);
	// By stack: its number of descendants and, once it has a place, that of its next child.
	g_autofree uint32_t *numbers = g_new0(uint32_t, nr_stacks);
	for (uint32_t id = nr_stacks - 1; id; id--)
		numbers[profile_stack(profile, id)->parent] += numbers[id] + 1;
	struct stop *stops = g_new0(struct stop, nr_stacks + LOOK_AHEAD);
	stops[0].end = numbers[0] = 1;
	for (uint32_t id = 1; id < nr_stacks; id++) {
		const struct stack *node = profile_stack(profile, id);
		uint32_t place = numbers[node->parent], end = place + 1 + numbers[id];
		stops[place] = (struct stop){ id, node->frame, end };
		numbers[node->parent] = end;
		numbers[id] = place + 1;
	}
	return stops;
}

struct cost *inclusive_from_stacks(const struct analysis *analysis, const uint32_t *site_keys,
				   uint32_t nr_keys)
{
	size_t nr_events = analysis->nr_events;
	g_autofree struct stop *stops = order_depth_first(analysis->profile);
	g_autofree struct cost *subtrees = sum_subtrees(analysis);
	g_autofree uint32_t *counted_until = g_new0(uint32_t, nr_keys);
	struct cost *totals = g_new0(struct cost, nr_keys * nr_events);
	for (uint32_t at = 0; at < profile_len(analysis->profile, TABLE_STACK); at++) {
		__builtin_prefetch(subtrees + stops[at + LOOK_AHEAD].stack * nr_events);
		const uint32_t *sites = &analysis->first_site[stops[at].frame];
		for (uint32_t site = sites[0]; site < sites[1]; site++) {
			uint32_t key = site_keys[site];
			if (at < counted_until[key])
				continue;
			counted_until[key] = stops[at].end;
			costs_add(analysis, totals + key * nr_events,
				  subtrees + stops[at].stack * nr_events);
		}
	}
	return totals;
}
