#include "analyze/views/diff/sums.h"

#include "analyze/events/wall.h"
#include "archive/model/levels.h"

// A wait is measured, so a long one is far more evidence than one sample. It counts as if a clock
// with this period, in nanoseconds, had sampled it.
#define WAIT_QUANTUM 10e6

/**
 * How much of a heap's @sample is owed to chance. A large block is measured, and is as much
 * evidence as a sample for each period of it. That does not hold where it stands for others that
 * were missed.
 */
static double chance_in(const struct profile *profile, const struct sample *sample)
{
	const struct series *series = profile_series(profile, sample->series);
	if (series->nr_values < 2 || sample->values[0] <= 0 || sample->values[1] <= 0)
		return 1;
	double count = (double)sample->count, missed = 1 - count / (double)sample->values[1];
	return CLAMP(count * (double)series->period / (double)sample->values[0], missed, 1);
}

// The squares take a pass of their own, as they would make every report's stack costs half as
// large again.
static void sum_stacks(struct side_sums *side, uint32_t event, uint32_t source)
{
	const struct analysis *analysis = side->analysis;
	uint32_t series = analysis->events[event].series;
	bool is_time = g_str_equal(analysis->events[event].unit, "nanoseconds");
	bool is_heap = series_is_of_heap(analysis->profile, series);
	side->exact = profile_series(analysis->profile, series)->flags & SERIES_UNCOUNTED;
	struct hit_reader reader;
	for (hit_reader_init(&reader, analysis); hit_reader_next(&reader);) {
		struct cost cost = reader.hit.cost;
		if (reader.hit.event != event || (source && reader.hit.source != source))
			continue;
		double each = (double)cost.weight / MAX(cost.samples, 1);
		if (is_time && reader.hit.duration)
			each = MIN(each, WAIT_QUANTUM);
		else if (is_heap)
			each *= chance_in(analysis->profile, &reader.samples.sample);
		struct sums sums = { cost, cost.weight * each };
		sums_add(&side->by_stack[reader.hit.stack], sums);
		sums_add(&side->all, sums);
		// No model of sampling fits negative values, or a sum that has wrapped around.
		side->exact |= cost.weight < 0 || side->all.cost.weight < 0;
	}
}

struct side_sums side_sums_build(const struct analysis *analysis, uint32_t event, uint32_t source,
				 const uint32_t *of_routine, uint32_t nr_functions)
{
	struct side_sums side = {
		analysis,
		of_routine,
		nr_functions,
		.by_stack = g_new0(struct sums, profile_len(analysis->profile, TABLE_STACK)),
		.self = g_new0(struct sums, nr_functions),
		.total = g_new0(struct sums, nr_functions),
	};
	sum_stacks(&side, event, source);
	g_autofree uint32_t *last_stack = g_new0(uint32_t, nr_functions);
	for (struct stack_walk walk = { &side }; stack_walk_next(&walk);) {
		for (uint32_t i = 0; i < walk.depth; i++) {
			uint32_t function = walk.functions[i];
			if (last_stack[function] != walk.number)
				sums_add(&side.total[function], walk.sums);
			last_stack[function] = walk.number;
		}
		sums_add(&side.self[walk.functions[walk.depth - 1]], walk.sums);
	}
	return side;
}

void side_sums_clear(struct side_sums *side)
{
	g_free(side->by_stack);
	g_free(side->self);
	g_free(side->total);
}

bool stack_walk_next(struct stack_walk *walk)
{
	const struct side_sums *side = walk->side;
	const struct analysis *analysis = side->analysis;
	walk->buffer = walk->buffer ?: g_array_new(false, false, sizeof(uint32_t));
	while (walk->number < profile_len(analysis->profile, TABLE_STACK)) {
		uint32_t stack = walk->number++;
		walk->sums = side->by_stack[stack];
		if (sums_are_zero(walk->sums))
			continue;
		analysis_stack_sites(analysis, stack, walk->buffer);
		uint32_t *steps = &g_array_index(walk->buffer, uint32_t, 0);
		walk->depth = walk->buffer->len;
		const struct site *last = &analysis->sites[steps[walk->depth - 1]];
		walk->ends_in_state =
			walk->depth > 1 && routine_is_state(&analysis->routines[last->routine]);
		for (uint32_t i = 0; i < walk->depth; i++)
			steps[i] = side->of_routine[analysis->sites[steps[i]].routine];
		walk->functions = steps;
		return true;
	}
	g_clear_pointer(&walk->buffer, g_array_unref);
	return false;
}
