#include "analyze/events/wall.h"

#include "archive/model/waiting.h"

enum state {
	STATE_RUNNING,
	STATE_RUNNABLE,
	STATE_BLOCKED,
	NR_STATES
};

/** Series, by id. */
struct parts {
	uint32_t of_state[NR_STATES];
	uint32_t wall;
	bool is_derived;
};

static bool is_in_nanoseconds(const struct profile *profile, const struct series *series)
{
	return g_str_equal(profile_string(profile, series->values[0].unit), "nanoseconds");
}

bool series_is_clock(const struct profile *profile, const struct series *series)
{
	const char *name = profile_string(profile, series->name);
	return (g_str_equal(name, "cpu-clock") || g_str_equal(name, "task-clock")) &&
	       is_in_nanoseconds(profile, series) &&
	       !(series->flags & (SERIES_NO_KERNEL | SERIES_NO_USER));
}

bool series_is_waiting(const struct profile *profile, const struct series *series, const char *name)
{
	return series->flags & SERIES_INTERVAL && is_in_nanoseconds(profile, series) &&
	       g_str_equal(profile_string(profile, series->name), name);
}

bool event_is_waiting(const struct analysis *analysis, const struct event *event)
{
	return profile_series(analysis->profile, event->series)->flags & SERIES_INTERVAL;
}

bool event_is(const struct analysis *analysis, const struct event *event, const char *name)
{
	return series_is_waiting(analysis->profile,
				 profile_series(analysis->profile, event->series), name);
}

/** Returns the parts of each source. */
static struct parts *find_parts(const struct profile *profile)
{
	struct parts *all = g_new0(struct parts, profile_len(profile, TABLE_SOURCE));
	profile_for_each(profile, TABLE_SERIES, id) {
		const struct series *series = profile_series(profile, id);
		struct parts *parts = &all[series->source];
		if (series_is_clock(profile, series) && !parts->of_state[STATE_RUNNING])
			parts->of_state[STATE_RUNNING] = id;
		else if (series_is_waiting(profile, series, EVENT_RUNNABLE))
			parts->of_state[STATE_RUNNABLE] = id;
		else if (series_is_waiting(profile, series, EVENT_BLOCKED))
			parts->of_state[STATE_BLOCKED] = id;
		else if (series_is_waiting(profile, series, EVENT_WALL))
			parts->wall = id;
	}
	return all;
}

static uint32_t add_series(struct profile *profile, uint32_t source, const struct parts *parts)
{
	struct series row = { .source = source,
			      .name = profile_add_string(profile, EVENT_WALL),
			      .shape = SHAPE_STACKS,
			      .flags = SERIES_INTERVAL,
			      .nr_values = 1 };
	row.values[0].unit =
		profile_series(profile, parts->of_state[STATE_BLOCKED])->values[0].unit;
	return profile_add_series(profile, &row);
}

static void derive_samples(struct profile *profile, const struct parts *all, struct sample_log *out)
{
	const uint32_t markers[NR_STATES] = { profile_add_marker(profile, FRAME_NAME_RUNNING),
					      profile_add_marker(profile, FRAME_NAME_RUNNABLE),
					      profile_add_marker(profile, FRAME_NAME_BLOCKED) };
	uint32_t throttled = profile_add_marker(profile, FRAME_NAME_THROTTLED);
	struct sample_reader reader;
	for (sample_reader_init(&reader, &profile->samples); sample_reader_next(&reader);) {
		struct sample sample = reader.sample;
		const struct parts *parts = &all[profile_series(profile, sample.series)->source];
		enum state state = 0;
		while (state < NR_STATES && parts->of_state[state] != sample.series)
			state++;
		// The idle task is no thread.
		if (!parts->is_derived || state == NR_STATES ||
		    (sample.thread && !profile_thread(profile, sample.thread)->tid))
			continue;
		if (profile_stack(profile, sample.stack)->frame != throttled)
			sample.stack = profile_push_frame(profile, sample.stack, markers[state]);
		sample.series = parts->wall;
		sample_log_add(out, &sample, 1);
	}
}

bool wall_derive(struct profile *profile)
{
	g_autofree struct parts *all = find_parts(profile);
	bool has_wall = false, derives = false;
	profile_for_each(profile, TABLE_SOURCE, source) {
		struct parts *parts = &all[source];
		parts->is_derived = !parts->wall && parts->of_state[STATE_RUNNING] &&
				    parts->of_state[STATE_RUNNABLE] &&
				    parts->of_state[STATE_BLOCKED];
		if (parts->is_derived)
			parts->wall = add_series(profile, source, parts);
		has_wall |= parts->wall != 0;
		derives |= parts->is_derived;
	}
	if (!derives)
		return has_wall;
	struct sample_log derived = { 0 };
	derive_samples(profile, all, &derived);
	struct sample_reader reader;
	for (sample_reader_init(&reader, &derived); sample_reader_next(&reader);)
		profile_add_sample(profile, &reader.sample);
	sample_log_clear(&derived);
	return true;
}

bool routine_is_state(const struct routine *routine)
{
	static const char *const names[] = { FRAME_NAME_RUNNING, FRAME_NAME_RUNNABLE,
					     FRAME_NAME_THROTTLED, FRAME_NAME_BLOCKED, NULL };
	return *routine->name == '[' && g_strv_contains(names, routine->name);
}
