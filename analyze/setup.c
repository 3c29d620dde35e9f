// Makes an analysis, stage by stage.
#include <string.h>

#include "analyze/analysis_private.h"
#include "analyze/charging/dispatch.h"
#include "analyze/charging/own.h"
#include "analyze/events/balances.h"
#include "analyze/events/wall.h"
#include "analyze/parts.h"
#include "archive/model/levels.h"
#include "archive/model/recorded.h"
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

static bool gather_events(struct analysis *analysis, GError **error)
{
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

static void align_clocks(struct analysis *analysis)
{
	const struct profile *profile = analysis->profile;
	profile_for_each(profile, TABLE_SOURCE, id) {
		int64_t start = profile_source(profile, id)->start_time;
		if (start && (!analysis->origin || start < analysis->origin))
			analysis->origin = start;
	}
	profile_for_each(profile, TABLE_SERIES, id)
		analysis->internal->series[id].time_shift =
			analysis_source_shift(analysis, profile_series(profile, id)->source);
}

// Each archive of a rotation has a source of its own, and so its own row for a process that lives
// on. Read together, they are one process again.
static uint32_t *find_first_processes(const struct profile *profile)
{
	g_auto(Table) sources = { 0 };
	g_auto(Table) seen = { 0 };
	table_init(&sources, sizeof(struct source));
	table_init(&seen, sizeof(struct process));
	uint32_t *by_process = g_new0(uint32_t, profile_len(profile, TABLE_PROCESS));
	g_autofree uint32_t *by_key = g_new0(uint32_t, profile_len(profile, TABLE_PROCESS));
	profile_for_each(profile, TABLE_PROCESS, id) {
		struct process process = *profile_process(profile, id);
		struct source source = *profile_source(profile, process.source);
		// Only its start tells a process from a later one with its pid.
		if (process.start_time) {
			source.start_time = 0;
			process.source = table_intern(&sources, &source);
		}
		uint32_t key = table_intern(&seen, &process);
		by_process[id] = by_key[key] = by_key[key] ?: id;
	}
	return by_process;
}

// To leave such samples out would pass for an answer.
static bool check_clock(const struct analysis *analysis, GError **error)
{
	const struct profile *profile = analysis->profile;
	if (!date_range_is_set(&analysis->options->selection.dates))
		return true;
	profile_for_each(profile, TABLE_SERIES, id) {
		const struct series_view *view = &analysis->internal->series[id];
		if (view->selected &&
		    (view->sums.has_untimed || !profile_source(profile, view->source)->start_time))
			return profile_refuse_undated(profile, view->source, error);
	}
	return true;
}

static void note_empty_selection(const struct analysis *analysis)
{
	const struct date_range *dates = &analysis->options->selection.dates;
	if (date_range_is_set(dates) && analysis_is_empty(analysis)) {
		g_autoptr(GArray) recorded = profile_recorded(analysis->profile, analysis->origin);
		g_autofree char *miss = date_range_explain_miss(dates, recorded);
		if (miss) {
			feedback_note(analysis->feedback, "%s", miss);
			return;
		}
	}
	if (!analysis->quality.unselected || !analysis_is_empty(analysis))
		return;
	g_autofree char *selection = selection_describe(&analysis->options->selection);
	feedback_note(analysis->feedback, "no sample matches %s", selection);
}

static struct analysis *analyze(const struct profile *input, const bool *sources,
				const struct analysis_options *options, struct feedback *feedback,
				GError **error)
{
	g_autoptr(Analysis) analysis = g_new0(struct analysis, 1);
	struct profile *profile = profile_overlay(input);
	analysis->profile = profile;
	analysis->options = options;
	analysis->feedback = feedback;
	analysis->quality.complete = !profile->incomplete;
	analysis->internal = g_new0(struct analysis_private, 1);
	analysis->internal->input = input;
	analysis->internal->sources = sources;
	analysis->internal->overlay = profile;
	analysis->internal->texts = g_ptr_array_new();
	analysis->internal->text_bytes = g_string_chunk_new(KIB);
	if (!add_wall(profile, options, error))
		return NULL;
	analysis->internal->series = g_new0(struct series_view, profile_len(profile, TABLE_SERIES));
	if (!gather_events(analysis, error))
		return NULL;
	if (options->own && profile_len(profile, TABLE_ARC) > 1) {
		fail(error, ERROR_UNSUPPORTED,
		     "this profile holds call arcs, not stacks, so --own cannot tell who asked for "
		     "a "
		     "cost; use --call-graph");
		return NULL;
	}
	analysis_make_sites(analysis);
	if (!options->show_interpreter)
		analysis->internal->shown_stacks = dispatch_hide(analysis);
	if (options->short_names)
		analysis_shorten_names(analysis);
	align_clocks(analysis);
	analysis_select_times(analysis);
	analysis->internal->first_processes = find_first_processes(profile);
	analysis_apply_selection(analysis);
	analysis_add_up(analysis);
	if (!check_clock(analysis, error))
		return NULL;
	if (options->own)
		own_charge_samples(analysis);
	note_empty_selection(analysis);
	return g_steal_pointer(&analysis);
}

struct analysis *analysis_new(const struct profile *profile, const struct analysis_options *options,
			      struct feedback *feedback, GError **error)
{
	return analyze(profile, NULL, options, feedback, error);
}

struct analysis *analysis_new_part(const struct analysis *whole, const bool *sources)
{
	return analyze(whole->internal->input, sources, whole->options, NULL, NULL);
}

void analysis_free(struct analysis *analysis)
{
	if (!analysis)
		return;
	struct analysis_private *internal = analysis->internal;
	g_ptr_array_unref(internal->texts);
	g_string_chunk_free(internal->text_bytes);
	balances_free(internal->balances);
	g_free(internal->series);
	g_clear_pointer(&internal->times, g_array_unref);
	g_free(internal->threads_selected);
	g_clear_pointer(&internal->tenants, g_hash_table_unref);
	g_free(internal->first_processes);
	g_free(internal->stacks_selected);
	g_free(internal->routine_marks);
	g_free(internal->qualities);
	g_free(internal->short_names);
	g_free(internal->shown_stacks);
	g_free(internal->own_stacks);
	g_free(internal->wait_stacks);
	profile_free(internal->overlay);
	g_free(internal);
	g_free(analysis->events);
	g_free(analysis->stack_costs);
	g_free(analysis->routines);
	g_free(analysis->sites);
	g_free(analysis->first_site);
	g_free(analysis->names);
	g_clear_pointer(&analysis->objects, g_array_unref);
	g_free(analysis);
}
