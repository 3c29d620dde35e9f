#include "analyze/views/function_costs.h"

#include <math.h>

#include "analyze/charging/wait_callers.h"

#define SAME_TOTAL 0.05 // the share by which two totals may differ

struct entry {
	struct function_cost cost;
	uint64_t last_stack; // the number of the last addition that it was in
	// A running vote, which any caller that has over half of the total wins.
	uint32_t caller;
	double lead;
};

struct function_adder {
	const struct analysis *analysis;
	const uint32_t *alike;
	uint8_t *ranks;	       // by routine: enum wait_rank
	struct entry *entries; // by routine
	GArray *used;	       // of uint32_t: routines
	GArray *sites;
	uint64_t nr_stacks;
};

struct function_adder *function_adder_new(const struct analysis *analysis, const uint32_t *alike)
{
	struct function_adder *adder = g_new(struct function_adder, 1);
	*adder = (struct function_adder){
		.analysis = analysis,
		.alike = alike,
		.ranks = wait_callers_rank(analysis),
		.entries = g_new0(struct entry, analysis->nr_routines),
		.used = g_array_new(false, false, sizeof(uint32_t)),
		.sites = g_array_new(false, false, sizeof(uint32_t)),
	};
	return adder;
}

void function_adder_free(struct function_adder *adder)
{
	g_free(adder->ranks);
	g_free(adder->entries);
	g_array_unref(adder->used);
	g_array_unref(adder->sites);
	g_free(adder);
}

static void vote(struct entry *entry, uint32_t caller, double weight)
{
	entry->lead += entry->caller == caller ? weight : -weight;
	if (entry->lead < 0) {
		entry->caller = caller;
		entry->lead = -entry->lead;
	}
}

void function_adder_add(struct function_adder *adder, uint32_t event, uint32_t stack,
			struct cost cost)
{
	const struct analysis *analysis = adder->analysis;
	uint8_t rank = event_is_waiting(analysis, &analysis->events[event]) ? WAIT_RANK_KERNEL
									    : WAIT_RANK_OWN;
	struct entry *entry = NULL, *owner = NULL;
	analysis_stack_sites(analysis, stack, adder->sites);
	adder->nr_stacks++;
	for (guint i = 0; i < adder->sites->len; i++) {
		uint32_t actual = analysis->sites[g_array_index(adder->sites, uint32_t, i)].routine;
		uint32_t routine = adder->alike ? adder->alike[actual] : actual;
		uint32_t caller = entry ? entry->cost.routine : routine;
		entry = &adder->entries[routine];
		if (!entry->last_stack) {
			*entry = (struct entry){ .cost.routine = routine, .caller = caller };
			g_array_append_val(adder->used, routine);
		}
		if (entry->last_stack != adder->nr_stacks) {
			entry->last_stack = adder->nr_stacks;
			cost_add(&entry->cost.total, cost);
			vote(entry, caller, fabs((double)cost.weight));
		}
		if (adder->ranks[actual] >= rank) {
			rank = adder->ranks[actual];
			owner = entry;
		}
	}
	if (entry)
		cost_add(&entry->cost.self, cost);
	if (owner)
		cost_add(&owner->cost.own, cost);
}

// Where paths part or meet, or where one kind of code calls another.
static bool is_landmark(const struct function_adder *adder, const struct entry *entry)
{
	double own = (double)entry->cost.total.weight;
	double callers = (double)adder->entries[entry->caller].cost.total.weight;
	return entry->caller == entry->cost.routine || fabs(own - callers) > SAME_TOTAL * own ||
	       adder->ranks[entry->caller] != adder->ranks[entry->cost.routine];
}

GArray *function_adder_take(struct function_adder *adder)
{
	GArray *costs = g_array_new(false, false, sizeof(struct function_cost));
	for (guint i = 0; i < adder->used->len; i++) {
		struct entry *entry = &adder->entries[g_array_index(adder->used, uint32_t, i)];
		entry->cost.is_landmark = is_landmark(adder, entry);
		entry->last_stack = 0;
		g_array_append_val(costs, entry->cost);
	}
	g_array_set_size(adder->used, 0);
	return costs;
}
