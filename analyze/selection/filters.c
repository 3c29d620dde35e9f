// Applies the selection. Filters are settled once for each series, thread and stack, so that a
// sample costs a few look-ups.
#include <string.h>

#include "analyze/analysis_private.h"
#include "analyze/events/balances.h"
#include "analyze/labels.h"
#include "archive/model/alternatives.h"
#include "base/text.h"

enum mark {
	MARK_FUNCTION = 1 << 0,
	MARK_FOCUS = 1 << 1,
	MARK_IGNORE = 1 << 2,
};

static bool task_passes(const struct analysis *analysis, enum filter filter, int32_t id,
			uint32_t name)
{
	const struct selection *selection = &analysis->options->selection;
	char number[16];
	g_snprintf(number, sizeof(number), "%d", id);
	return filter_passes(selection, filter, analysis_text(analysis, name)) ||
	       (id != NUMBER_UNKNOWN && filter_passes(selection, filter, number));
}

static bool *select_threads(const struct analysis *analysis)
{
	const struct profile *profile = analysis->profile;
	bool *selected = g_new0(bool, profile_len(profile, TABLE_THREAD));
	profile_for_each(profile, TABLE_THREAD, id) {
		const struct thread *thread = profile_thread(profile, id);
		const struct process *process = profile_process(profile, thread->process);
		selected[id] = task_passes(analysis, FILTER_THREAD, thread->tid, thread->name) &&
			       task_passes(analysis, FILTER_PROCESS, process->pid, process->name);
	}
	return selected;
}

static bool regex_finds(const GRegex *regex, const char *name)
{
	g_autofree char *known = name_without_others(name);
	return g_regex_match(regex, name, 0, NULL) ||
	       (known && g_regex_match(regex, known, 0, NULL));
}

static void mark_by_regex(const struct analysis *analysis, enum filter filter, enum mark mark,
			  uint8_t *marks)
{
	const GPtrArray *patterns = analysis->options->selection.filters[filter];
	for (guint i = 0; patterns && i < patterns->len; i++) {
		const char *pattern = g_ptr_array_index(patterns, i);
		g_autoptr(GRegex) regex = selection_compile(pattern, NULL);
		for (uint32_t routine = 0; routine < analysis->nr_routines; routine++)
			if (regex_finds(regex, analysis->routines[routine].full_name) ||
			    regex_finds(regex, analysis_short_name(analysis, routine)) ||
			    analysis_is_shown_as(analysis, routine, pattern))
				marks[routine] |= mark;
	}
}

static uint8_t *mark_routines(const struct analysis *analysis)
{
	uint8_t *marks = g_new0(uint8_t, analysis->nr_routines);
	const GPtrArray *names = analysis->options->selection.filters[FILTER_FUNCTION];
	for (guint i = 0; names && i < names->len; i++) {
		g_autoptr(GError) fault = NULL;
		g_autoptr(GArray) found =
			analysis_find_routines(analysis, g_ptr_array_index(names, i), &fault);
		if (!found)
			feedback_note(analysis->feedback, "%s", fault->message);
		for (guint j = 0; found && j < found->len; j++)
			marks[g_array_index(found, uint32_t, j)] |= MARK_FUNCTION;
	}
	mark_by_regex(analysis, FILTER_FOCUS, MARK_FOCUS, marks);
	mark_by_regex(analysis, FILTER_IGNORE, MARK_IGNORE, marks);
	return marks;
}

static uint8_t frame_marks(const struct analysis *analysis, const uint8_t *marks, uint32_t frame)
{
	uint8_t all = 0;
	for (uint32_t i = analysis->first_site[frame]; i < analysis->first_site[frame + 1]; i++)
		all |= marks[analysis->sites[i].routine];
	return all;
}

static bool marks_pass(const struct selection *selection, uint8_t marks)
{
	return (!selection->filters[FILTER_FUNCTION] || marks & MARK_FUNCTION) &&
	       (!selection->filters[FILTER_FOCUS] || marks & MARK_FOCUS) && !(marks & MARK_IGNORE);
}

static bool object_passes(const struct analysis *analysis, uint32_t object)
{
	const struct selection *selection = &analysis->options->selection;
	const char *path = analysis_text(analysis, profile_object(analysis->profile, object)->path);
	return filter_passes(selection, FILTER_OBJECT, path) ||
	       filter_passes(selection, FILTER_OBJECT, text_base_name(path));
}

static bool *select_stacks(const struct analysis *analysis)
{
	const struct profile *profile = analysis->profile;
	g_autofree bool *objects = g_new(bool, profile_len(profile, TABLE_OBJECT));
	for (uint32_t id = 0; id < profile_len(profile, TABLE_OBJECT); id++)
		objects[id] = object_passes(analysis, id);

	uint32_t nr_stacks = profile_len(profile, TABLE_STACK);
	g_autofree uint8_t *marks = g_new0(uint8_t, nr_stacks);
	bool *selected = g_new(bool, nr_stacks);
	for (uint32_t id = 0; id < nr_stacks; id++) {
		const struct stack *node = profile_stack(profile, id);
		uint8_t all = marks[node->parent] |
			      frame_marks(analysis, analysis->internal->routine_marks, node->frame);
		marks[id] = id ? all : 0;
		uint32_t leaf = profile_stack(profile, analysis_shown_stack(analysis, id))->frame;
		selected[id] = marks_pass(&analysis->options->selection, all) &&
			       objects[profile_frame(profile, leaf)->object];
	}
	return selected;
}

// Returns NR_TENANTS if the KEY of a filter on labels is none.
static enum tenant tenant_of_filter(const char *filter)
{
	enum tenant tenant = 0;
	while (tenant < NR_TENANTS && !(g_str_has_prefix(filter, tenant_names[tenant]) &&
					filter[strlen(tenant_names[tenant])] == '='))
		tenant++;
	return tenant;
}

// As the recorder's options take them too: a unit without its suffix, or the start of an ID.
static bool tenant_matches(enum tenant tenant, const char *pattern, const char *name)
{
	if (name_matches(pattern, name))
		return true;
	if (tenant != TENANT_UNIT)
		return *pattern && g_str_has_prefix(name, pattern);
	g_autofree char *whole = unit_name_complete(pattern);
	return name_matches(whole, name);
}

static bool label_matches(const struct analysis *analysis, const char *filter, uint32_t own,
			  uint32_t source, uint32_t thread)
{
	const struct profile *profile = analysis->profile;
	const char *equals = strchr(filter, '=');
	g_autofree char *key = g_strndup(filter, equals - filter);
	const char *value =
		profile_find_label(profile, own, key)
			?: profile_find_label(profile, profile_source(profile, source)->labels,
					      key);
	enum tenant tenant = tenant_of_filter(filter);
	if (value || tenant == NR_TENANTS)
		return value && name_matches(equals + 1, value);
	value = labels_tenant(analysis, thread, tenant);
	return value && tenant_matches(tenant, equals + 1, value);
}

/** Whether any filter with the key of @filter matches. */
static bool key_passes(const struct analysis *analysis, const char *filter, uint32_t own,
		       uint32_t source, uint32_t thread)
{
	const GPtrArray *filters = analysis->options->selection.filters[FILTER_LABEL];
	for (guint i = 0; i < filters->len; i++)
		if (strncmp(filter, filters->pdata[i], strcspn(filter, "=") + 1) == 0 &&
		    label_matches(analysis, filters->pdata[i], own, source, thread))
			return true;
	return false;
}

static bool labels_pass(const struct analysis *analysis, uint32_t own, uint32_t series,
			uint32_t thread)
{
	const GPtrArray *filters = analysis->options->selection.filters[FILTER_LABEL];
	uint32_t source = profile_series(analysis->profile, series)->source;
	for (guint i = 0; i < filters->len; i++)
		if (!key_passes(analysis, filters->pdata[i], own, source, thread))
			return false;
	return true;
}

// A source without the key may have it in its samples, unless it is a key of recordings.
static void rule_out_by_label(const struct analysis *analysis, const char *filter, bool *selected)
{
	const struct profile *profile = analysis->profile;
	g_autofree char *key = g_strndup(filter, strcspn(filter, "="));
	bool is_of_recordings = false;
	profile_for_each(profile, TABLE_SOURCE, id)
		is_of_recordings |=
			profile_find_label(profile, profile_source(profile, id)->labels, key) &&
			tenant_of_filter(filter) == NR_TENANTS;
	profile_for_each(profile, TABLE_SOURCE, id)
		if (is_of_recordings ||
		    profile_find_label(profile, profile_source(profile, id)->labels, key))
			selected[id] &= key_passes(analysis, filter, 0, id, 0);
}

static bool *select_sources(const struct analysis *analysis)
{
	const struct profile *profile = analysis->profile;
	const struct selection *selection = &analysis->options->selection;
	bool *selected = g_new0(bool, profile_len(profile, TABLE_SOURCE));
	selected[0] = analysis_has_source(analysis, 0);
	profile_for_each(profile, TABLE_SERIES, id)
		selected[profile_series(profile, id)->source] |=
			analysis->internal->series[id].selected;
	profile_for_each(profile, TABLE_SOURCE, id) {
		const char *host = analysis_text(analysis, profile_source(profile, id)->host);
		selected[id] = (selected[id] || !selection->filters[FILTER_EVENT]) &&
			       analysis_has_source(analysis, id) &&
			       filter_passes(selection, FILTER_HOST, host);
	}
	const GPtrArray *labels = selection->filters[FILTER_LABEL];
	for (guint i = 0; labels && i < labels->len; i++)
		rule_out_by_label(analysis, labels->pdata[i], selected);
	return selected;
}

// Whether some range has one of the @length numbers from @start on.
static bool ranges_meet(const GArray *ranges, int64_t start, int64_t length)
{
	for (guint i = 0; i < ranges->len; i++) {
		const struct selected_range *range =
			&g_array_index(ranges, struct selected_range, i);
		int64_t end;
		bool overflows = __builtin_add_overflow(start, length, &end);
		if (start <= range->last && (overflows ? length > 0 : end > range->first))
			return true;
	}
	return false;
}

// The filters on thread, CPU and labels.
static inline bool origin_passes(const struct analysis *analysis, const struct sample *sample)
{
	const struct analysis_private *internal = analysis->internal;
	const struct selection *selection = &analysis->options->selection;
	const struct series_view *view = &internal->series[sample->series];
	if (internal->threads_selected && !internal->threads_selected[sample->thread])
		return false;
	if (selection->cpus &&
	    !(sample->has & SAMPLE_HAS_CPU && ranges_meet(selection->cpus, sample->cpu, 1)))
		return false;
	if (!selection->filters[FILTER_LABEL])
		return true;
	return sample->labels || internal->selects_tenants
		       ? labels_pass(analysis, sample->labels, sample->series, sample->thread)
		       : view->source_labels_pass;
}

static inline bool time_passes(const struct analysis *analysis, const struct sample *sample)
{
	const struct analysis_private *internal = analysis->internal;
	return !internal->times ||
	       (sample->has & SAMPLE_HAS_TIME &&
		ranges_meet(internal->times,
			    series_time(&internal->series[sample->series], sample->time),
			    MAX(sample->duration, 1)));
}

// The filters other than those on the stack.
static bool context_passes(const struct analysis *analysis, const struct sample *sample)
{
	return time_passes(analysis, sample) &&
	       analysis->internal->series[sample->series].selected &&
	       origin_passes(analysis, sample);
}

bool analysis_is_about(const struct analysis *analysis, const struct sample *sample)
{
	GPtrArray *const *filters = analysis->options->selection.filters;
	return filters[FILTER_TIME] || filters[FILTER_SINCE] || filters[FILTER_UNTIL] ||
	       time_passes(analysis, sample);
}

bool analysis_selects_place(const struct analysis *analysis, const struct sample *sample)
{
	const struct analysis_private *internal = analysis->internal;
	uint32_t host =
		profile_source(analysis->profile, internal->series[sample->series].source)->host;
	return filter_passes(&analysis->options->selection, FILTER_HOST,
			     analysis_text(analysis, host)) &&
	       origin_passes(analysis, sample) &&
	       (!internal->stacks_selected || internal->stacks_selected[sample->stack]);
}

bool analysis_selects(const struct analysis *analysis, const struct sample *sample)
{
	const struct analysis_private *internal = analysis->internal;
	return context_passes(analysis, sample) &&
	       (!internal->stacks_selected || internal->stacks_selected[sample->stack]);
}

// The samples of one snapshot stand together in their series.
static void find_peaks(struct analysis *analysis)
{
	struct snapshot {
		int64_t time;
		struct cost size, peak;
	};
	const struct profile *profile = analysis->profile;
	g_autofree struct snapshot *all =
		g_new0(struct snapshot, profile_len(profile, TABLE_SERIES));
	struct sample_reader reader;
	sample_reader_init(&reader, &profile->samples);
	while (sample_reader_next(&reader)) {
		const struct sample *sample = &reader.sample;
		struct snapshot *snapshot = &all[sample->series];
		if (!context_passes(analysis, sample))
			continue;
		if (sample->time != snapshot->time)
			*snapshot = (struct snapshot){ sample->time, .peak = snapshot->peak };
		cost_add(&snapshot->size, (struct cost){ 1, sample->values[0] });
		if (!snapshot->peak.samples || snapshot->size.weight > snapshot->peak.weight) {
			snapshot->peak = snapshot->size;
			analysis->internal->series[sample->series].peak_time = sample->time;
		}
	}
}

void analysis_apply_selection(struct analysis *analysis)
{
	struct analysis_private *internal = analysis->internal;
	const struct profile *profile = analysis->profile;
	const struct selection *selection = &analysis->options->selection;
	GPtrArray *const *filters = selection->filters;
	for (int i = 0; i < NR_FILTERS; i++)
		internal->is_filtered |= filters[i] != NULL;
	for (guint i = 0; filters[FILTER_LABEL] && i < filters[FILTER_LABEL]->len; i++)
		internal->selects_tenants |=
			tenant_of_filter(filters[FILTER_LABEL]->pdata[i]) != NR_TENANTS;
	if (filters[FILTER_PROCESS] || filters[FILTER_THREAD])
		internal->threads_selected = select_threads(analysis);
	if (filters[FILTER_OBJECT] || filters[FILTER_FUNCTION] || filters[FILTER_FOCUS] ||
	    filters[FILTER_IGNORE]) {
		internal->routine_marks = mark_routines(analysis);
		internal->stacks_selected = select_stacks(analysis);
	}

	profile_for_each(profile, TABLE_SERIES, id) {
		const struct series *series = profile_series(profile, id);
		uint32_t host = profile_source(profile, series->source)->host;
		struct series_view *view = &internal->series[id];
		view->selected &=
			filter_passes(selection, FILTER_HOST, analysis_text(analysis, host));
		view->source_labels_pass =
			!filters[FILTER_LABEL] || labels_pass(analysis, 0, id, 0);
		view->source = series->source;
		view->flags = series->flags;
		internal->has_levels |= (series->flags & SERIES_LEVEL) != 0;
	}
	analysis->selected_sources = select_sources(analysis);
	internal->balances = balances_new(analysis);
	if (internal->has_levels)
		find_peaks(analysis);
}

int analysis_arc_event(const struct analysis *analysis, const struct arc *arc)
{
	struct sample context = {
		.series = arc->series,
		.thread = arc->thread,
		.labels = arc->labels,
		.has = arc->cpu == NUMBER_UNKNOWN ? 0 : SAMPLE_HAS_CPU,
		.cpu = arc->cpu,
	};
	if (!context_passes(analysis, &context))
		return -1;
	// An arc is all that is known of its stacks, so the filters on those see its two ends.
	const uint8_t *marks = analysis->internal->routine_marks;
	if (marks &&
	    !(marks_pass(&analysis->options->selection,
			 frame_marks(analysis, marks, arc->caller) |
				 frame_marks(analysis, marks, arc->callee)) &&
	      object_passes(analysis, profile_frame(analysis->profile, arc->callee)->object)))
		return -1;
	return analysis->internal->series[arc->series].events[arc->value_index];
}
