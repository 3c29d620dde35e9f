#include "archive/model/sum_limit.h"

#include <math.h>

#include "base/error.h"

// Well short of the limit, for what floating point rounds away.
#define SURELY_WITHIN 0x1p62

/** Signs are dropped, since a selection may take the amounts of one sign alone. */
static bool add_size(uint64_t *sum, int64_t amount)
{
	*sum += amount < 0 ? -(uint64_t)amount : (uint64_t)amount;
	return *sum <= INT64_MAX;
}

/** Returns, by series and value, a number below @nr_events that all of one name and unit share. */
static uint32_t *number_events(const struct profile *profile, uint32_t *nr_events)
{
	uint32_t *numbers =
		g_new0(uint32_t, (size_t)profile_len(profile, TABLE_SERIES) * LIMIT_SERIES_VALUES);
	g_auto(Table) events;
	table_init(&events, 2 * sizeof(uint32_t));
	profile_for_each(profile, TABLE_SERIES, id) {
		const struct series *series = profile_series(profile, id);
		for (uint32_t i = 0; i < series->nr_values; i++) {
			// Reports have words of their own for a name or unit that is absent.
			const char *name =
				profile_string(profile, series->values[i].name ?: series->name);
			const char *unit = profile_string(profile, series->values[i].unit);
			uint32_t key[] = {
				g_str_equal(name, "samples") ? 0 : series->values[i].name ?: series->name,
				g_str_equal(unit, "count") ? 0 : series->values[i].unit,
			};
			numbers[(size_t)id * LIMIT_SERIES_VALUES + i] = table_intern(&events, key);
		}
	}
	*nr_events = events.len;
	return numbers;
}

static bool sums_fit(const struct profile *profile)
{
	uint32_t nr_events;
	g_autofree uint32_t *events = number_events(profile, &nr_events);
	g_autofree uint64_t *weights = g_new0(uint64_t, nr_events);
	uint64_t samples = 0, calls = 0, missed = 0;
	bool fits = true;
	struct sample_reader reader;
	for (sample_reader_init(&reader, &profile->samples); fits && sample_reader_next(&reader);) {
		const struct sample *sample = &reader.sample;
		const uint32_t *own = events + (size_t)sample->series * LIMIT_SERIES_VALUES;
		fits = add_size(&samples, sample->count);
		for (uint32_t i = 0; i < reader.nr_values; i++)
			fits &= add_size(&weights[own[i]], sample->values[i]);
	}
	// A function's total is its own cost and that of the arcs that leave it.
	profile_for_each(profile, TABLE_ARC, id) {
		const struct arc *arc = profile_arc(profile, id);
		uint32_t event =
			events[(size_t)arc->series * LIMIT_SERIES_VALUES + arc->value_index];
		bool is_counted = !(profile_series(profile, arc->series)->flags & SERIES_UNCOUNTED);
		fits = fits && add_size(&weights[event], arc->value) &&
		       add_size(&samples, is_counted ? arc->count : 0) &&
		       add_size(&calls, arc->calls);
	}
	profile_for_each(profile, TABLE_GAP, id)
		fits = fits && add_size(&missed, profile_gap(profile, id)->amount);
	return fits;
}

bool profile_limit_sums(struct profile *profile, const struct profile_mark *before, GError **error)
{
	for (uint32_t id = before->lens[TABLE_ARC]; id < profile_len(profile, TABLE_ARC); id++) {
		const struct arc *arc = profile_arc(profile, id);
		profile->rows_magnitude += fabs((double)arc->value) + fabs((double)arc->count) +
					   fabs((double)arc->calls);
	}
	for (uint32_t id = before->lens[TABLE_GAP]; id < profile_len(profile, TABLE_GAP); id++)
		profile->rows_magnitude += fabs((double)profile_gap(profile, id)->amount);
	// Real profiles are far below the limit, and are spared a pass over their samples.
	if (profile->samples.magnitude + profile->rows_magnitude < SURELY_WITHIN ||
	    sums_fit(profile))
		return true;
	profile_rewind(profile, before);
	return fail(error, ERROR_LIMIT, "its amounts%s add up to more than the limit of 2^63",
		    before->samples.len ? " and those of the inputs before it" : "");
}
