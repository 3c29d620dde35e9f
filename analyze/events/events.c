// Turns the values of a profile's series into events.
#include <string.h>

#include "analyze/analysis_private.h"
#include "analyze/events/wall.h"
#include "archive/model/levels.h"
#include "archive/model/waiting.h"
#include "base/error.h"

// "cycles" also selects "cycles:u", which is what an unprivileged recording of it is called.
static bool event_passes(const struct selection *selection, const char *name)
{
	const char *colon = strrchr(name, ':');
	g_autofree char *stem = colon ? g_strndup(name, colon - name) : NULL;
	return filter_passes(selection, FILTER_EVENT, name) ||
	       (stem && filter_passes(selection, FILTER_EVENT, stem));
}

static int find_event(const struct event *events, uint32_t count, const struct event *wanted)
{
	for (uint32_t i = 0; i < count; i++)
		if (g_str_equal(events[i].name, wanted->name) &&
		    g_str_equal(events[i].unit, wanted->unit))
			return i;
	return -1;
}

int analysis_find_event(const struct analysis *analysis, const struct event *wanted)
{
	return find_event(analysis->events, analysis->nr_events, wanted);
}

static int add_event(GArray *events, const struct event *added)
{
	int index = find_event((struct event *)events->data, events->len, added);
	if (index < 0)
		return g_array_append_vals(events, added, 1)->len - 1;
	struct event *event = &g_array_index(events, struct event, index);
	if (added->shape != SHAPE_STACKS && event->shape != SHAPE_ARCS)
		event->shape = added->shape;
	return index;
}

static struct event event_of(const struct analysis *analysis, uint32_t id, uint32_t value)
{
	const struct series *series = profile_series(analysis->profile, id);
	uint32_t name = series->values[value].name ?: series->name;
	uint32_t unit = series->values[value].unit;
	return (struct event){
		.name = name ? analysis_text(analysis, name) : "samples",
		.unit = unit ? analysis_text(analysis, unit) : "count",
		.series = id,
		.shape = series->shape,
	};
}

static bool refuse_event(const GArray *others, GError **error)
{
	g_autoptr(GString) names = g_string_new(NULL);
	for (guint i = 0; i < others->len; i++)
		g_string_append_printf(names, "%s%s", i ? ", " : "",
				       g_array_index(others, struct event, i).name);
	return fail(error, ERROR_NOT_FOUND, "--event matches none of the profile's events: %s",
		    others->len ? names->str : "it has none");
}

// Whoever has recorded the heap wants to see that first. What a ledger took over is no event.
static GArray *order_series(const struct analysis *analysis)
{
	const struct profile *profile = analysis->profile;
	GArray *order = g_array_new(false, false, sizeof(uint32_t));
	for (int is_later = 0; is_later < 2; is_later++) {
		profile_for_each(profile, TABLE_SERIES, id) {
			if (level_piece_of(profile, id).is_opening ||
			    !analysis_has_source(analysis, profile_series(profile, id)->source))
				memset(analysis->internal->series[id].events, -1,
				       sizeof(analysis->internal->series[id].events));
			else if (series_is_of_heap(profile, id) != is_later)
				g_array_append_val(order, id);
		}
	}
	return order;
}

static bool has_event(const struct profile *profile, const char *name)
{
	profile_for_each(profile, TABLE_SERIES, id) {
		const struct series *series = profile_series(profile, id);
		for (uint32_t i = 0; i < series->nr_values; i++)
			if (g_str_equal(
				    profile_string(profile, series->values[i].name ?: series->name),
				    name))
				return true;
	}
	return false;
}

// It repeats the samples of other events, so no glob selects it.
static bool add_wall(struct profile *profile, const struct analysis_options *options,
		     GError **error)
{
	GPtrArray *wanted = options->selection.filters[FILTER_EVENT];
	bool is_named =
		wanted && g_ptr_array_find_with_equal_func(wanted, EVENT_WALL, g_str_equal, NULL);
	if ((!is_named && (wanted || !options->with_wall)) || wall_derive(profile) || !is_named ||
	    has_event(profile, EVENT_WALL))
		return true;
	return fail(
		error, ERROR_NOT_FOUND,
		"the event wall is made of cpu-clock, runnable and off-cpu, and no recording here "
		"has all three; record with --off-cpu, and with cpu-clock among any -e");
}

bool analysis_gather_events(struct analysis *analysis, GError **error)
{
	if (!add_wall(analysis->internal->overlay, analysis->options, error))
		return false;
	analysis->internal->series =
		g_new0(struct series_view, profile_len(analysis->profile, TABLE_SERIES));
	const struct selection *selection = &analysis->options->selection;
	g_autoptr(GArray) events = g_array_new(false, false, sizeof(struct event));
	g_autoptr(GArray) others = g_array_new(false, false, sizeof(struct event));
	bool wants_blocks = analysis->options->heap_blocks || selection->filters[FILTER_EVENT];
	g_autoptr(GArray) order = order_series(analysis);
	for (guint place = 0; place < order->len; place++) {
		uint32_t id = g_array_index(order, uint32_t, place);
		struct series_view *view = &analysis->internal->series[id];
		for (uint32_t i = 0; i < profile_series(analysis->profile, id)->nr_values; i++) {
			struct event event = event_of(analysis, id, i);
			if (i && series_is_of_heap(analysis->profile, id) && !wants_blocks) {
				view->events[i] = -1;
				continue;
			}
			bool passes = event_passes(selection, event.name);
			int index = add_event(passes ? events : others, &event);
			if (index == LIMIT_EVENTS)
				return fail(error, ERROR_LIMIT,
					    "there are more events than the limit of %d",
					    LIMIT_EVENTS);
			view->events[i] = passes ? index : -1;
			view->selected |= passes;
		}
	}
	if (!events->len && selection->filters[FILTER_EVENT])
		return refuse_event(others, error);
	// Even an archive that was cut before its first series gets a valid, empty report.
	if (!events->len)
		add_event(events, &(struct event){ "samples", "count", .shape = SHAPE_FLAT });
	analysis->nr_events = events->len;
	analysis->events = (struct event *)g_array_free(g_steal_pointer(&events), false);
	return true;
}
