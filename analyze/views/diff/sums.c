#include "analyze/views/diff/sums.h"

// A wait is measured, so a long one is far more evidence than one sample. It counts as if a clock
// with this period, in nanoseconds, had sampled it.
#define WAIT_QUANTUM 10e6

// The squares take a pass of their own, as they would make every report's stack costs half as
// large again.
static void sum_stacks(struct amounts *amounts, uint32_t event, uint32_t source)
{
	const struct analysis *analysis = amounts->analysis;
	uint32_t series = analysis->events[event].series;
	bool is_time = g_str_equal(analysis->events[event].unit, "nanoseconds");
	amounts->exact = profile_series(analysis->profile, series)->flags & SERIES_UNCOUNTED;
	struct hit_reader reader;
	for (hit_reader_init(&reader, analysis); hit_reader_next(&reader);) {
		struct cost cost = reader.hit.cost;
		if (reader.hit.event != event || (source && reader.hit.source != source))
			continue;
		double each = (double)cost.weight / MAX(cost.samples, 1);
		if (is_time && reader.hit.duration)
			each = MIN(each, WAIT_QUANTUM);
		struct amount amount = { cost, cost.weight * each };
		amount_add(&amounts->by_stack[reader.hit.stack], amount);
		amount_add(&amounts->all, amount);
		// No model of sampling fits negative values, or a sum that has wrapped around.
		amounts->exact |= cost.weight < 0 || amounts->all.cost.weight < 0;
	}
}

struct amounts amounts_sum(const struct analysis *analysis, uint32_t event, uint32_t source,
			   const uint32_t *of_routine, uint32_t nr_functions)
{
	struct amounts amounts = {
		analysis,
		of_routine,
		nr_functions,
		.by_stack = g_new0(struct amount, profile_len(analysis->profile, TABLE_STACK)),
		.self = g_new0(struct amount, nr_functions),
		.total = g_new0(struct amount, nr_functions),
	};
	sum_stacks(&amounts, event, source);
	g_autofree uint32_t *last_stack = g_new0(uint32_t, nr_functions);
	for (struct stack_walk walk = { &amounts }; stack_walk_next(&walk);) {
		for (uint32_t i = 0; i < walk.depth; i++) {
			uint32_t function = walk.functions[i];
			if (last_stack[function] != walk.number)
				amount_add(&amounts.total[function], walk.amount);
			last_stack[function] = walk.number;
		}
		amount_add(&amounts.self[walk.functions[walk.depth - 1]], walk.amount);
	}
	return amounts;
}

void amounts_clear(struct amounts *amounts)
{
	g_free(amounts->by_stack);
	g_free(amounts->self);
	g_free(amounts->total);
}

bool stack_walk_next(struct stack_walk *walk)
{
	const struct amounts *amounts = walk->amounts;
	const struct analysis *analysis = amounts->analysis;
	walk->buffer = walk->buffer ?: g_array_new(false, false, sizeof(uint32_t));
	while (walk->number < profile_len(analysis->profile, TABLE_STACK)) {
		uint32_t stack = walk->number++;
		walk->amount = amounts->by_stack[stack];
		if (amount_is_zero(walk->amount))
			continue;
		analysis_stack_sites(analysis, stack, walk->buffer);
		uint32_t *steps = &g_array_index(walk->buffer, uint32_t, 0);
		walk->depth = walk->buffer->len;
		for (uint32_t i = 0; i < walk->depth; i++)
			steps[i] = amounts->of_routine[analysis->sites[steps[i]].routine];
		walk->functions = steps;
		return true;
	}
	g_clear_pointer(&walk->buffer, g_array_unref);
	return false;
}
