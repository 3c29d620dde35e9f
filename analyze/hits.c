// Streams the selected samples as hits.
#include "analyze/analysis_private.h"
#include "analyze/events/balances.h"
#include "analyze/events/wall.h"
#include "archive/model/waiting.h"

void hit_reader_init(struct hit_reader *reader, const struct analysis *analysis)
{
	*reader = (struct hit_reader){ .analysis = analysis };
	sample_reader_init(&reader->samples, &analysis->profile->samples);
}

void hit_reader_init_changes(struct hit_reader *reader, const struct analysis *analysis)
{
	hit_reader_init(reader, analysis);
	reader->wants_changes = true;
}

// Moves to the next part of the current sample that is in a range of time, if there is one.
static bool next_part(struct hit_reader *reader)
{
	const GArray *times = reader->analysis->internal->times;
	const struct sample *sample = &reader->samples.sample;
	int64_t start =
		series_time(&reader->analysis->internal->series[sample->series], sample->time);
	while (times && reader->next_range < times->len) {
		struct overlap part = range_overlap(
			&g_array_index(times, struct selected_range, reader->next_range++), start,
			sample->duration);
		if (part.from == part.to)
			continue;
		reader->from = part.from;
		reader->to = part.to;
		reader->hit.time = start + part.from;
		reader->hit.duration = part.to - part.from;
		reader->hit.is_first = true;
		reader->next_value = 0;
		return true;
	}
	reader->next_range = reader->from = reader->to = 0;
	return false;
}

// A waker's time may reach back into rotated archives that are not being read.
static void drop_unread_part(struct hit_reader *reader)
{
	const struct profile *profile = reader->analysis->profile;
	struct hit *hit = &reader->hit;
	if (reader->wants_unread || hit->duration <= 0 ||
	    !series_is_waiting(profile, profile_series(profile, hit->series), EVENT_WAKERS))
		return;
	int64_t early = -MAX(hit->time, -hit->duration);
	reader->to = reader->from + hit->duration;
	reader->from += early;
	hit->time = 0;
	hit->duration -= early;
}

// The audit needs the unselected samples too. Here they cost it no pass of its own.
static inline void add_to_series(const struct analysis *analysis, const struct sample *sample)
{
	struct series_view *view = &analysis->internal->series[sample->series];
	struct series_sums *sums = &view->sums;
	double weight = (double)sample->values[0];
	sums->samples += (double)sample->count;
	sums->weight += weight;
	sums->squares += weight * weight / (double)MAX(sample->count, 1);
	sums->selected_weight +=
		analysis->internal->times
			? (double)analysis_selected_part(analysis, view->source, sample->time,
							 sample->duration, sample->values[0])
			: weight;
	if (sample->thread && !profile_thread(analysis->profile, sample->thread)->tid)
		sums->idle_weight += weight;
	sums->has_untimed |= !(sample->has & SAMPLE_HAS_TIME);
	if (sample->has & SAMPLE_HAS_TIME)
		sums->end = MAX(sums->end, (int64_t)((uint64_t)series_time(view, sample->time) +
						     sample->duration));
}

// The profile's samples, and then what its ledgers come to in place of their changes.
static inline bool read_sample(struct hit_reader *reader)
{
	const struct analysis *analysis = reader->analysis;
	struct balances *balances = analysis->internal->balances;
	struct sample_reader *samples = &reader->samples;
	if (G_LIKELY(!balances) || samples->log != &analysis->profile->samples)
		return sample_reader_next(samples);
	while (sample_reader_next(samples))
		if (!balances_replace(balances, samples->sample.series))
			return true;
	sample_reader_init(samples, reader->wants_changes ? balances_changes(balances)
							  : balances_samples(balances));
	return sample_reader_next(samples);
}

// Returns the view of its series, or NULL after the last.
static inline const struct series_view *next_sample(struct hit_reader *reader)
{
	const struct analysis *analysis = reader->analysis;
	const struct sample *sample = &reader->samples.sample;
	if (reader->to && next_part(reader))
		return &analysis->internal->series[sample->series];
	while (read_sample(reader)) {
		const struct series_view *view = &analysis->internal->series[sample->series];
		if (reader->sums_series)
			add_to_series(analysis, sample);
		if (view->flags & SERIES_LEVEL && sample->time != view->peak_time)
			continue;
		if (analysis->internal->is_filtered && !analysis_selects(analysis, sample)) {
			if (analysis_is_about(analysis, sample))
				reader->nr_unselected =
					(uint64_t)reader->nr_unselected + sample->count;
			continue;
		}
		struct hit *hit = &reader->hit;
		hit->series = sample->series;
		const uint32_t *charged = analysis->internal->own_stacks;
		if (!charged && view->flags & SERIES_INTERVAL)
			charged = analysis->internal->wait_stacks;
		uint32_t stack = analysis_shown_stack(analysis, sample->stack);
		hit->stack = charged ? charged[stack] : stack;
		hit->thread = sample->thread;
		hit->labels = sample->labels;
		hit->source = view->source;
		hit->cpu = sample->has & SAMPLE_HAS_CPU ? (int32_t)sample->cpu : NUMBER_UNKNOWN;
		hit->is_first = true;
		hit->has_time = sample->has & SAMPLE_HAS_TIME;
		hit->time = hit->has_time ? series_time(view, sample->time) : 0;
		hit->duration = sample->duration;
		reader->next_value = 0;
		if (sample->duration > 0 && analysis->internal->times)
			next_part(reader);
		if (G_UNLIKELY(hit->time < 0))
			drop_unread_part(reader);
		return view;
	}
	reader->next_value = reader->samples.nr_values;
	return NULL;
}

bool hit_reader_next(struct hit_reader *reader)
{
	const struct sample *sample = &reader->samples.sample;
	const struct series_view *view = &reader->analysis->internal->series[sample->series];
	reader->hit.is_first = false;
	while (reader->next_value < reader->samples.nr_values || (view = next_sample(reader))) {
		uint32_t index = reader->next_value++;
		int event = view->events[index];
		int64_t value = sample->values[index], count = reader->from ? 0 : sample->count;
		if (reader->to)
			value = amount_between(value, sample->duration, reader->from, reader->to);
		bool is_counted = !(view->flags & SERIES_UNCOUNTED);
		if (event < 0 || (!is_counted && !value))
			continue;
		reader->hit.event = event;
		reader->hit.cost = (struct cost){ is_counted ? count : value, value };
		return true;
	}
	return false;
}
