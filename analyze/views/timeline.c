#include "analyze/views/timeline.h"

#include "analyze/events/measure.h"
#include "base/error.h"
#include "base/sorted.h"

struct track_key {
	uint32_t event, source, process;
	int32_t tid;
	uint32_t thread; // only if there is no tid to know it by
};

static uint32_t find_track(const struct analysis *analysis, struct timeline *timeline,
			   struct table *keys, const struct hit *hit)
{
	const struct thread *thread = profile_thread(analysis->profile, hit->thread);
	uint32_t process = analysis_process(analysis, hit->thread);
	struct track_key key = { hit->event, process ? 0 : hit->source, process, thread->tid,
				 thread->tid == NUMBER_UNKNOWN ? hit->thread : 0 };
	uint32_t index = table_intern(keys, &key) - 1;
	if (index == timeline->tracks->len)
		g_array_append_vals(timeline->tracks, &(struct track){ hit->event, hit->source },
				    1);
	return index;
}

static bool add_points(const struct analysis *analysis, struct timeline *timeline,
		       const bool *by_weight, GError **error)
{
	g_auto(Table) keys = { 0 };
	table_init(&keys, sizeof(struct track_key));
	struct hit_reader reader;
	for (hit_reader_init(&reader, analysis); hit_reader_next(&reader);) {
		const struct hit *hit = &reader.hit;
		const struct event *event = &analysis->events[hit->event];
		int64_t amount = cost_amount(hit->cost, by_weight[hit->event]);
		if (amount < 0)
			return fail(error, ERROR_UNSUPPORTED,
				    "%s has negative amounts, which a timeline cannot hold; "
				    "pprof and csv can",
				    event->name);
		if (!amount)
			continue;
		struct timeline_point point = { event->timed ? hit->time : 0, amount, hit->stack,
						find_track(analysis, timeline, &keys, hit) };
		g_array_append_val(timeline->points, point);
		struct track *track = &g_array_index(timeline->tracks, struct track, point.track);
		track->thread = hit->thread;
		track->amount = (uint64_t)track->amount + amount;
		track->nr_points++;
	}
	return true;
}

static int compare_points(const void *left, const void *right, void *unused)
{
	const struct timeline_point *a = left, *b = right;
	return COMPARE(a->time, b->time);
}

static void group_points(struct timeline *timeline)
{
	g_autoptr(GArray) mixed = timeline->points;
	timeline->points = g_array_new(false, false, sizeof(struct timeline_point));
	struct timeline_point *points =
		(void *)g_array_set_size(timeline->points, mixed->len)->data;
	struct track *tracks = (struct track *)timeline->tracks->data;
	g_autofree size_t *next = g_new(size_t, timeline->tracks->len);
	for (size_t i = 0, start = 0; i < timeline->tracks->len; start += tracks[i++].nr_points) {
		next[i] = start;
		tracks[i].points = points + start;
	}
	for (guint i = 0; i < mixed->len; i++) {
		const struct timeline_point *point =
			&g_array_index(mixed, struct timeline_point, i);
		points[next[point->track]++] = *point;
	}
	// One event may have several series, and archives may be given in any order.
	for (guint i = 0; i < timeline->tracks->len; i++)
		g_qsort_with_data(tracks[i].points, tracks[i].nr_points, sizeof(*points),
				  compare_points, NULL);
}

static int compare_tracks(const void *left, const void *right)
{
	const struct track *a = left, *b = right;
	return (int)(a->event - b->event) ?: COMPARE(b->amount, a->amount);
}

struct timeline *timeline_build(const struct analysis *analysis, const bool *by_weight,
				GError **error)
{
	g_autoptr(Timeline) timeline = g_new(struct timeline, 1);
	timeline->tracks = g_array_new(false, false, sizeof(struct track));
	timeline->points = g_array_new(false, false, sizeof(struct timeline_point));
	if (!add_points(analysis, timeline, by_weight, error))
		return NULL;
	group_points(timeline);
	g_array_sort(timeline->tracks, compare_tracks);
	for (guint i = 0; i < timeline->tracks->len; i++) {
		uint32_t event = g_array_index(timeline->tracks, struct track, i).event;
		if (!analysis->events[event].timed)
			feedback_note(analysis->feedback,
				      "%s has samples without a time, so it has no timeline: its "
				      "totals are right, but the order shown means nothing",
				      analysis->events[event].name);
	}
	return g_steal_pointer(&timeline);
}

void timeline_free(struct timeline *timeline)
{
	g_array_unref(timeline->tracks);
	g_array_unref(timeline->points);
	g_free(timeline);
}

char *track_title(const struct analysis *analysis, const struct track *track, bool with_tid)
{
	const struct profile *profile = analysis->profile;
	const char *command = analysis_command(analysis, track->thread);
	GString *title = g_string_new(*command ? command : "all");
	int32_t tid = profile_thread(profile, track->thread)->tid;
	if (with_tid && track->thread && tid != NUMBER_UNKNOWN)
		g_string_append_printf(title, " %d", tid);
	uint32_t host = profile_source(profile, track->source)->host;
	if (host && profile_len(profile, TABLE_SOURCE) > 2)
		g_string_append_printf(title, " on %s", analysis_text(analysis, host));
	if (analysis->nr_events > 1)
		g_string_append_printf(title, " (%s)", analysis->events[track->event].name);
	if (!analysis->events[track->event].timed)
		g_string_append(title, " [no times]");
	return g_string_free(title, false);
}
