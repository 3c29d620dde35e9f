#include "archive/model/recorded.h"

#include "base/error.h"
#include "base/text.h"

static void add_stretch(GArray *stretches, const struct source *source, int64_t origin,
			int64_t start, int64_t duration)
{
	struct date_range stretch;
	if (duration > 0 &&
	    !__builtin_add_overflow(source->start_time ?: origin, start, &stretch.since) &&
	    !__builtin_add_overflow(stretch.since, duration, &stretch.until) && stretch.until > 0)
		g_array_append_vals(
			stretches, &(struct date_range){ MAX(stretch.since, 0), stretch.until }, 1);
}

/** By source: when its last sample ends. */
static int64_t *find_ends(const struct profile *profile)
{
	int64_t *ends = g_new0(int64_t, profile_len(profile, TABLE_SOURCE));
	struct sample_reader reader;
	for (sample_reader_init(&reader, &profile->samples); sample_reader_next(&reader);) {
		const struct sample *sample = &reader.sample;
		int64_t *end = &ends[profile_series(profile, sample->series)->source];
		if (sample->has & SAMPLE_HAS_TIME)
			*end = MAX(*end,
				   (int64_t)((uint64_t)sample->time + MAX(sample->duration, 1)));
	}
	return ends;
}

GArray *profile_recorded(const struct profile *profile, const bool *sources, int64_t origin)
{
	GArray *stretches = g_array_new(false, false, sizeof(struct date_range));
	g_autofree bool *has_span = g_new0(bool, profile_len(profile, TABLE_SOURCE));
	profile_for_each(profile, TABLE_SPAN, id) {
		const struct span *span = profile_span(profile, id);
		has_span[span->source] = true;
		if (sources && !sources[span->source])
			continue;
		add_stretch(stretches, profile_source(profile, span->source), origin, span->start,
			    span->duration);
	}
	g_autofree int64_t *ends = NULL;
	profile_for_each(profile, TABLE_SOURCE, id) {
		if (has_span[id] || (sources && !sources[id]))
			continue;
		ends = ends ?: find_ends(profile);
		add_stretch(stretches, profile_source(profile, id), origin, 0, ends[id]);
	}
	date_ranges_join(stretches, 0);
	return stretches;
}

/** The spans of one source. Doubles, since a stranger's numbers must not overflow. */
struct extent {
	double start, end, duration;
};

static struct extent *measure_spans(const struct profile *profile, uint32_t first, uint32_t end)
{
	struct extent *extents = g_new0(struct extent, profile_len(profile, TABLE_SOURCE));
	for (uint32_t id = first; id < end; id++) {
		const struct span *span = profile_span(profile, id);
		struct extent *all = &extents[span->source];
		double start = (double)span->start, duration = (double)span->duration;
		*all = (struct extent){ all->duration ? MIN(all->start, start) : start,
					MAX(all->end, start + duration), all->duration + duration };
	}
	return extents;
}

static bool is_dated(const struct profile *profile)
{
	profile_for_each(profile, TABLE_SOURCE, id)
		if (!profile_source(profile, id)->start_time)
			return false;
	return profile_len(profile, TABLE_SPAN) > 1;
}

enum repeat profile_find_repeat(const struct profile *profile, const struct profile_mark *mark)
{
	uint32_t first = mark->lens[TABLE_SPAN], end = profile_len(profile, TABLE_SPAN);
	// Equal sources and spans are one row, so an exact copy adds nothing but its costs.
	if (first == end && profile_len(profile, TABLE_SOURCE) == mark->lens[TABLE_SOURCE])
		return is_dated(profile) ? REPEAT_ALL : REPEAT_NONE;
	bool has_known = false;
	for (uint32_t id = first; id < end; id++)
		has_known |= profile_span(profile, id)->source < mark->lens[TABLE_SOURCE];
	if (!has_known)
		return REPEAT_NONE;
	g_autofree struct extent *before = measure_spans(profile, 1, first);
	g_autofree struct extent *added = measure_spans(profile, first, end);
	bool has_some = false, has_all = true;
	profile_for_each(profile, TABLE_SOURCE, id) {
		struct extent old = before[id], late = added[id];
		has_some |= profile_source(profile, id)->start_time && old.start < late.end &&
			    late.start < old.end;
		has_all &= !late.duration || (old.start <= late.start && late.end <= old.end &&
					      late.duration <= old.duration);
	}
	return !has_some ? REPEAT_NONE : has_all ? REPEAT_ALL : REPEAT_SOME;
}

bool profile_refuse_undated(const struct profile *profile, uint32_t source, GError **error)
{
	const struct source *row = profile_source(profile, source);
	g_autofree char *tool = text_clean(profile_string(profile, row->tool));
	return fail(error, ERROR_UNSUPPORTED, "--since and --until need a clock, but %s%s %s",
		    *tool ? "the input made by " : "an input", tool,
		    row->start_time ? "has samples without a time"
				    : "does not say when it was recorded");
}
