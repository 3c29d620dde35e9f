// The one pass over the samples that every analysis makes. Most reports need no other.
#include "analyze/analysis_private.h"
#include "analyze/events/balances.h"
#include "analyze/events/measure.h"
#include "analyze/events/wall.h"

// With millions of stacks each addition would wait for memory, so this many are put off while
// their sums are fetched.
#define NR_DEFERRED 16

enum trait {
	TRAIT_TRUNCATED = 1 << 0,
	TRAIT_UNWIND_FAILED = 1 << 1,
	TRAIT_UNNAMED = 1 << 2,
	NR_TRAIT_SETS = 1 << 3,
};

struct addition {
	struct cost cost;
	struct cost *sum;
	int64_t nr_samples; // for the quality
	uint32_t stack, event;
};

struct adder {
	const uint8_t *traits; // by stack
	uint64_t nr_samples[NR_TRAIT_SETS], weights[LIMIT_EVENTS][NR_TRAIT_SETS];
	struct addition deferred[NR_DEFERRED];
};

static uint8_t *find_stack_traits(const struct analysis *analysis)
{
	const struct profile *profile = analysis->profile;
	g_autofree uint8_t *of_frame = g_new(uint8_t, profile_len(profile, TABLE_FRAME));
	for (uint32_t id = 0; id < profile_len(profile, TABLE_FRAME); id++) {
		uint32_t kind = profile_frame(profile, id)->kind;
		bool named =
			analysis_site_routine(analysis, analysis->first_site[id + 1] - 1)->named;
		of_frame[id] = (named ? 0 : TRAIT_UNNAMED) |
			       (kind == FRAME_TRUNCATED ? TRAIT_TRUNCATED : 0) |
			       (kind == FRAME_UNWIND_FAILED ? TRAIT_UNWIND_FAILED : 0);
	}
	uint8_t *traits = g_new0(uint8_t, profile_len(profile, TABLE_STACK));
	for (uint32_t id = 0; id < profile_len(profile, TABLE_STACK); id++) {
		const struct stack *node = profile_stack(profile, id);
		traits[id] = (traits[node->parent] & ~TRAIT_UNNAMED) | of_frame[node->frame];
	}
	return traits;
}

static inline void settle(struct adder *adder, const struct addition *addition)
{
	if (!addition->sum)
		return;
	cost_add(addition->sum, addition->cost);
	unsigned traits = adder->traits[addition->stack];
	adder->nr_samples[traits] += addition->nr_samples;
	adder->weights[addition->event][traits] += addition->cost.weight;
}

static int64_t sum_with(const uint64_t *by_traits, unsigned traits)
{
	uint64_t sum = 0;
	for (unsigned set = 0; set < NR_TRAIT_SETS; set++)
		sum += (set & traits) == traits ? by_traits[set] : 0;
	return sum;
}

static void add_up_gaps(struct analysis *analysis)
{
	struct quality *quality = &analysis->quality;
	profile_for_each(analysis->profile, TABLE_GAP, id) {
		const struct gap *gap = profile_gap(analysis->profile, id);
		if (!analysis->selected_sources[gap->source])
			continue;
		int64_t amount = analysis_selected_part(analysis, gap->source, gap->start,
							gap->duration, gap->amount);
		if (gap->cause == GAP_LOST || gap->cause == GAP_DROPPED)
			quality->lost = (uint64_t)quality->lost + amount;
		if (gap->cause == GAP_THROTTLED)
			quality->throttled = (uint64_t)quality->throttled + amount;
	}
}

void analysis_add_up(struct analysis *analysis)
{
	size_t nr_stacks = profile_len(analysis->profile, TABLE_STACK);
	size_t nr_events = analysis->nr_events, turn = 0;
	struct cost *sums = analysis->stack_costs = g_new0(struct cost, nr_stacks * nr_events);
	g_autofree uint8_t *traits = find_stack_traits(analysis);
	struct adder adder = { traits };
	bool has_timed[LIMIT_EVENTS] = { 0 }, has_untimed[LIMIT_EVENTS] = { 0 };
	int64_t end = 0, first_hit = LONGEST_TIME, end_of_hits = -LONGEST_TIME;
	struct hit_reader reader;
	hit_reader_init(&reader, analysis);
	reader.sums_series = true;
	while (hit_reader_next(&reader)) {
		const struct hit *hit = &reader.hit;
		const struct series *series = profile_series(analysis->profile, hit->series);
		// A sample's own label may pass a filter that its recording does not.
		analysis->selected_sources[hit->source] = true;
		// A sample with several values counts once. Costs without samples count by the
		// first event.
		bool counts =
			hit->is_first && (!(series->flags & SERIES_UNCOUNTED) || hit->event == 0);
		struct addition *addition = &adder.deferred[turn++ % NR_DEFERRED];
		settle(&adder, addition);
		*addition = (struct addition){
			.cost = hit->cost,
			.sum = &sums[hit->stack * nr_events + hit->event],
			.nr_samples = counts ? hit->cost.samples : 0,
			.stack = hit->stack,
			.event = hit->event,
		};
		__builtin_prefetch(addition->sum, true);
		__builtin_prefetch(&traits[hit->stack]);
		cost_add(&analysis->events[hit->event].total, hit->cost);
		(hit->has_time ? has_timed : has_untimed)[hit->event] = true;
		end = MAX(end, (int64_t)((uint64_t)hit->time + hit->duration));
		if (hit->has_time) {
			int64_t time = CLAMP(hit->time, -LONGEST_TIME, LONGEST_TIME);
			first_hit = MIN(first_hit, time);
			end_of_hits =
				MAX(end_of_hits, time + CLAMP(hit->duration, 1, LONGEST_TIME));
		}
	}
	for (int i = 0; i < NR_DEFERRED; i++)
		settle(&adder, &adder.deferred[i]);

	for (uint32_t i = 0; i < nr_events; i++) {
		analysis->events[i].timed = (has_timed[i] && !has_untimed[i]) ||
					    event_is_level(analysis, &analysis->events[i]);
		analysis->events[i].flaws =
			(struct flaws){ sum_with(adder.weights[i], TRAIT_TRUNCATED),
					sum_with(adder.weights[i], TRAIT_UNWIND_FAILED),
					sum_with(adder.weights[i], TRAIT_UNNAMED) };
	}
	struct quality *quality = &analysis->quality;
	quality->samples = sum_with(adder.nr_samples, 0);
	quality->truncated = sum_with(adder.nr_samples, TRAIT_TRUNCATED);
	quality->unwind_failed = sum_with(adder.nr_samples, TRAIT_UNWIND_FAILED);
	quality->unnamed = sum_with(adder.nr_samples, TRAIT_UNNAMED);
	quality->unselected = reader.nr_unselected;
	// A level's changes are spread over all the time that its hits sum up.
	struct selected_range span = balances_span(analysis->internal->balances);
	if (span.first <= span.last) {
		first_hit = MIN(first_hit, CLAMP(span.first, -LONGEST_TIME, LONGEST_TIME));
		end_of_hits = MAX(end_of_hits, CLAMP(span.last, -LONGEST_TIME, LONGEST_TIME) + 1);
	}
	if (first_hit < end_of_hits) {
		analysis->first_hit = first_hit;
		analysis->end_of_hits = end_of_hits;
	}
	add_up_gaps(analysis);
	analysis_find_window(analysis, end);
}

void analysis_move_costs(struct analysis *analysis, const uint32_t *twins, uint32_t count, bool all)
{
	size_t nr_events = analysis->nr_events;
	struct cost *costs =
		g_new0(struct cost, profile_len(analysis->profile, TABLE_STACK) * nr_events);
	for (uint32_t event = 0; event < nr_events; event++) {
		bool moves = all || event_is_waiting(analysis, &analysis->events[event]);
		for (uint32_t id = 0; id < count; id++)
			cost_add(&costs[(moves ? twins[id] : id) * nr_events + event],
				 analysis_stack_costs(analysis, id)[event]);
	}
	g_free(analysis->stack_costs);
	analysis->stack_costs = costs;
}
