// The stretch of time that an analysis is of, and the part of an interval that lies within it.
#include "analyze/analysis_private.h"
#include "base/wide.h"

int64_t amount_between(int64_t amount, int64_t duration, int64_t from, int64_t to)
{
	// Each end is rounded by itself, so that parts which meet add up to the whole.
	return (uint64_t)wide_scale(amount, to, duration) - wide_scale(amount, from, duration);
}

/** How many of the @duration numbers from @start on are at most @last. */
static int64_t count_up_to(int64_t last, int64_t start, int64_t duration)
{
	if (last < start)
		return 0;
	uint64_t distance = (uint64_t)last - start;
	return duration > 0 && distance < (uint64_t)duration ? (int64_t)distance + 1 : duration;
}

struct overlap range_overlap(const struct selected_range *range, int64_t start, int64_t duration)
{
	int64_t from = range->first > start ? count_up_to(range->first - 1, start, duration) : 0;
	return (struct overlap){ from, count_up_to(range->last, start, duration) };
}

void analysis_select_times(struct analysis *analysis)
{
	const struct selection *selection = &analysis->options->selection;
	const struct date_range *dates = &selection->dates;
	if (selection->times)
		analysis->internal->times = g_array_ref(selection->times);
	if (!date_range_is_set(dates))
		return;
	int64_t origin = MAX(analysis->origin, 0);
	struct selected_range range = { dates->since ? dates->since - origin : INT64_MIN,
					dates->until ? dates->until - origin - 1 : INT64_MAX - 1 };
	analysis->internal->times =
		g_array_append_val(g_array_new(false, false, sizeof(range)), range);
}

int64_t analysis_selected_part(const struct analysis *analysis, uint32_t source, int64_t start,
			       int64_t duration, int64_t amount)
{
	const GArray *times = analysis->internal->times;
	if (!times)
		return amount;
	start = (uint64_t)start + analysis_source_shift(analysis, source);
	duration = MAX(duration, 1);
	int64_t part = 0;
	for (guint i = 0; i < times->len; i++) {
		struct overlap overlap = range_overlap(
			&g_array_index(times, struct selected_range, i), start, duration);
		// Measured from the end, so that what cannot be divided counts where it begins.
		part += amount_between(amount, duration, duration - overlap.to,
				       duration - overlap.from);
	}
	return part;
}

// What comes before the first span, such as the recorder's setup, was not recorded. A source
// without spans begins at once.
static int64_t find_beginning(const struct analysis *analysis)
{
	const struct profile *profile = analysis->profile;
	g_autofree bool *has_span = g_new0(bool, profile_len(profile, TABLE_SOURCE));
	int64_t first = INT64_MAX;
	profile_for_each(profile, TABLE_SPAN, id) {
		const struct span *span = profile_span(profile, id);
		int64_t start =
			(uint64_t)span->start + analysis_source_shift(analysis, span->source);
		if (analysis->selected_sources[span->source])
			first = MIN(first, start);
		has_span[span->source] = true;
	}
	profile_for_each(profile, TABLE_SOURCE, id)
		if (!has_span[id] && analysis->selected_sources[id])
			first = MIN(first, analysis_source_shift(analysis, id));
	return first == INT64_MAX ? 0 : MAX(first, 0);
}

static int64_t find_end(const struct analysis *analysis, int64_t end)
{
	const struct profile *profile = analysis->profile;
	profile_for_each(profile, TABLE_SPAN, id) {
		const struct span *span = profile_span(profile, id);
		uint64_t shift = analysis_source_shift(analysis, span->source);
		if (analysis->selected_sources[span->source])
			end = MAX(end, (int64_t)(shift + span->start + span->duration));
	}
	if (!analysis->internal->times && !analysis->internal->has_levels)
		return end;
	// The recording goes on past the last hit: beyond the range, or after a level's peak.
	profile_for_each(profile, TABLE_SERIES, id)
		if (analysis->selected_sources[analysis->internal->series[id].source])
			end = MAX(end, analysis->internal->series[id].sums.end);
	return end;
}

void analysis_find_window(struct analysis *analysis, int64_t end_of_hits)
{
	int64_t first = find_beginning(analysis), end = find_end(analysis, end_of_hits);
	int64_t whole = MAX(end, first) - first;
	const GArray *times = analysis->internal->times;
	analysis->duration = times ? 0 : whole;
	for (guint i = 0; times && i < times->len; i++) {
		struct overlap overlap = range_overlap(
			&g_array_index(times, struct selected_range, i), first, whole);
		analysis->duration += overlap.to - overlap.from;
	}
	const struct selected_range *last =
		times ? &g_array_index(times, struct selected_range, times->len - 1) : NULL;
	analysis->end_offset = first + (last ? range_overlap(last, first, whole).to : whole);
	if (times)
		first +=
			range_overlap(&g_array_index(times, struct selected_range, 0), first, whole)
				.from;
	analysis->start_offset = first;
	analysis->start_time = analysis->origin ? (uint64_t)analysis->origin + first : 0;
}
