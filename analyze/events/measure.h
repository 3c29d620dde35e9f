// The one number that stands for a cost, where a format has room for no more.
#pragma once

#include "analyze/analysis.h"
#include "base/quantity.h"

enum measure {
	MEASURE_IN_PROPORTION, // samples where they all weigh the same, and otherwise weight
	MEASURE_WEIGHT,
	MEASURE_SAMPLES, // but weight for costs that were not sampled
};

/**
 * Sets, for each event, whether it is told by its weight. Unselected samples have their say too, so
 * that exports of one input have one unit and add up.
 */
void measure_choose(const struct analysis *analysis, enum measure measure, bool *by_weight);

/** The amount that users expect beside a share: time waited or bytes, but otherwise samples. */
bool event_shows_weight(const struct analysis *analysis, const struct event *event);

/** Whether it is what is held at the end of the selected time, and no sum over that time. */
bool event_is_level(const struct analysis *analysis, const struct event *event);

/** That amount of @cost, for people. Returns @text. */
const char *event_amount(quantity_text text, const struct analysis *analysis,
			 const struct event *event, struct cost cost);

static inline int64_t cost_amount(struct cost cost, bool by_weight)
{
	return by_weight ? cost.weight : cost.samples;
}
