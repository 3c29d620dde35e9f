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

bool profile_refuse_undated(const struct profile *profile, uint32_t source, GError **error)
{
	const struct source *row = profile_source(profile, source);
	g_autofree char *tool = text_clean(profile_string(profile, row->tool));
	return fail(error, ERROR_UNSUPPORTED, "--since and --until need a clock, but %s%s %s",
		    *tool ? "the input made by " : "an input", tool,
		    row->start_time ? "has samples without a time"
				    : "does not say when it was recorded");
}
