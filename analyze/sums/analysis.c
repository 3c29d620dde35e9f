#include <math.h>
#include <string.h>

#include "analyze/sums/analysis_private.h"
#include "base/error.h"
#include "base/quantity.h"
#include "base/text.h"

const struct cost no_costs[LIMIT_EVENTS];

const char *analysis_text(const struct analysis *analysis, uint32_t string)
{
	GPtrArray *texts = analysis->internal->texts;
	if (string >= texts->len)
		g_ptr_array_set_size(texts, analysis->profile->strings->len);
	if (!texts->pdata[string]) {
		const char *bytes = profile_string(analysis->profile, string);
		g_autofree char *cleaned = text_is_clean(bytes) ? NULL : text_clean(bytes);
		texts->pdata[string] =
			cleaned ? g_string_chunk_insert(analysis->internal->text_bytes, cleaned)
				: (char *)bytes;
	}
	return texts->pdata[string];
}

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

static bool gather_events(struct analysis *analysis, GError **error)
{
	const struct selection *selection = &analysis->options->selection;
	g_autoptr(GArray) events = g_array_new(false, false, sizeof(struct event));
	g_autoptr(GArray) others = g_array_new(false, false, sizeof(struct event));
	profile_for_each(analysis->profile, TABLE_SERIES, id) {
		struct series_view *view = &analysis->internal->series[id];
		for (uint32_t i = 0; i < profile_series(analysis->profile, id)->nr_values; i++) {
			struct event event = event_of(analysis, id, i);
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

int64_t analysis_source_shift(const struct analysis *analysis, uint32_t source)
{
	int64_t start = profile_source(analysis->profile, source)->start_time;
	return start ? (uint64_t)start - analysis->origin : 0;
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

bool analysis_is_empty(const struct analysis *analysis)
{
	for (uint32_t i = 0; i < analysis->nr_events; i++)
		if (analysis->events[i].total.samples || analysis->events[i].total.weight)
			return false;
	return true;
}

static void note_empty_selection(const struct analysis *analysis)
{
	if (!analysis->quality.unselected || !analysis_is_empty(analysis))
		return;
	g_autofree char *selection = selection_describe(&analysis->options->selection);
	feedback_note(analysis->feedback, "no sample matches %s", selection);
}

struct analysis *analysis_new(struct profile *profile, const struct analysis_options *options,
			      struct feedback *feedback, GError **error)
{
	g_autoptr(Analysis) analysis = g_new0(struct analysis, 1);
	analysis->profile = profile;
	analysis->options = options;
	analysis->feedback = feedback;
	analysis->quality.complete = !profile->incomplete;
	analysis->internal = g_new0(struct analysis_private, 1);
	analysis->internal->texts = g_ptr_array_new();
	analysis->internal->text_bytes = g_string_chunk_new(KIB);
	analysis->internal->series = g_new0(struct series_view, profile_len(profile, TABLE_SERIES));
	if (!gather_events(analysis, error))
		return NULL;
	analysis_make_sites(analysis);
	analysis->objects = object_facts_gather(profile);
	align_clocks(analysis);
	analysis->internal->first_processes = processes_find_firsts(profile);
	analysis_apply_selection(analysis);
	analysis_add_up(analysis);
	note_empty_selection(analysis);
	return g_steal_pointer(&analysis);
}

void analysis_free(struct analysis *analysis)
{
	if (!analysis)
		return;
	struct analysis_private *internal = analysis->internal;
	g_ptr_array_unref(internal->texts);
	g_string_chunk_free(internal->text_bytes);
	g_free(internal->series);
	g_free(internal->threads_selected);
	g_free(internal->first_processes);
	g_free(internal->stacks_selected);
	g_free(internal->routine_marks);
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

uint64_t analysis_frame_address(const struct analysis *analysis, uint32_t frame)
{
	const struct frame *row = profile_frame(analysis->profile, frame);
	uint64_t address = row->offset;
	object_facts_address(object_facts_at(analysis->objects, row->object), row->offset,
			     &address);
	return address;
}

const char *analysis_command(const struct analysis *analysis, uint32_t thread)
{
	const struct thread *row = profile_thread(analysis->profile, thread);
	return analysis_text(analysis,
			     row->name ?: profile_process(analysis->profile, row->process)->name);
}

bool costs_reach(const struct analysis *analysis, const struct cost *costs, double percent)
{
	for (uint32_t i = 0; i < analysis->nr_events; i++)
		if (fabs(percent_of(costs[i].weight, analysis->events[i].total.weight)) >= percent)
			return true;
	return false;
}
