#include "analyze/events/measure.h"

#include <math.h>

#include "analyze/analysis_private.h"
#include "archive/model/levels.h"
#include "base/wide.h"

#define RATE_TOLERANCE 0.01

struct weighing {
	struct cost cost;
	const struct series *series;
};

static bool weigh_the_same(struct weighing a, struct weighing b)
{
	if (wide_products_equal(a.cost.weight, b.cost.samples, b.cost.weight, a.cost.samples))
		return true;
	// Recorders turn one frequency into periods that differ by a trifle.
	double each = (double)a.cost.weight / (double)a.cost.samples;
	return a.series != b.series && a.series->frequency &&
	       a.series->frequency == b.series->frequency &&
	       fabs((double)b.cost.weight / (double)b.cost.samples - each) < RATE_TOLERANCE * each;
}

static void mark_uneven(const struct analysis *analysis, bool *uneven)
{
	struct weighing firsts[LIMIT_EVENTS] = { 0 };
	struct sample_reader reader;
	for (sample_reader_init(&reader, &analysis->profile->samples);
	     sample_reader_next(&reader);) {
		const int *events = analysis->internal->series[reader.sample.series].events;
		const struct series *series =
			profile_series(analysis->profile, reader.sample.series);
		for (uint32_t i = 0; i < reader.nr_values; i++) {
			struct weighing its = { { reader.sample.count, reader.sample.values[i] },
						series };
			if (events[i] < 0)
				continue;
			struct weighing *first = &firsts[events[i]];
			if (!first->cost.samples)
				*first = its;
			uneven[events[i]] |= its.cost.samples ? !weigh_the_same(*first, its)
							      : its.cost.weight != 0;
		}
	}
}

void measure_choose(const struct analysis *analysis, enum measure measure, bool *by_weight)
{
	for (uint32_t i = 0; i < analysis->nr_events; i++)
		by_weight[i] = measure == MEASURE_WEIGHT;
	// Waits are seldom equal, and --time cuts those that are.
	uint32_t telling = SERIES_UNCOUNTED | (measure == MEASURE_SAMPLES ? 0 : SERIES_INTERVAL);
	profile_for_each(analysis->profile, TABLE_SERIES, id) {
		const struct series *series = profile_series(analysis->profile, id);
		const int *events = analysis->internal->series[id].events;
		for (uint32_t i = 0; i < series->nr_values; i++)
			if (events[i] >= 0 &&
			    (series->flags & telling || (measure != MEASURE_SAMPLES &&
							 series_is_of_heap(analysis->profile, id))))
				by_weight[events[i]] = true;
	}
	if (measure == MEASURE_IN_PROPORTION)
		mark_uneven(analysis, by_weight);
}

bool event_shows_weight(const struct analysis *analysis, const struct event *event)
{
	uint32_t flags = profile_series(analysis->profile, event->series)->flags;
	return flags & (SERIES_INTERVAL | SERIES_UNCOUNTED | SERIES_LEVEL) ||
	       g_str_equal(event->unit, "bytes") ||
	       series_is_of_heap(analysis->profile, event->series);
}

bool event_is_level(const struct analysis *analysis, const struct event *event)
{
	return level_piece_of(analysis->profile, event->series).ledger;
}

const char *event_amount(quantity_text text, const struct analysis *analysis,
			 const struct event *event, struct cost cost)
{
	return event_shows_weight(analysis, event) ? quantity_of(text, cost.weight, event->unit)
						   : quantity_count(text, cost.samples);
}
