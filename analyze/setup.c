// Makes an analysis, stage by stage.
#include "analyze/analysis_private.h"
#include "analyze/charging/dispatch.h"
#include "analyze/charging/own.h"
#include "analyze/events/balances.h"
#include "archive/model/recorded.h"
#include "base/error.h"
#include "base/row_map.h"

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
	g_auto(RowMap) firsts;
	table_init(&sources, sizeof(struct source));
	row_map_init(&firsts, sizeof(struct process), sizeof(uint32_t));
	uint32_t *by_process = g_new0(uint32_t, profile_len(profile, TABLE_PROCESS));
	profile_for_each(profile, TABLE_PROCESS, id) {
		struct process process = *profile_process(profile, id);
		struct source source = *profile_source(profile, process.source);
		// Only its start tells a process from a later one with its pid.
		if (process.start_time) {
			source.start_time = 0;
			process.source = table_intern(&sources, &source);
		}
		uint32_t *first = row_map_get(&firsts, &process);
		by_process[id] = *first = *first ?: id;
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
		g_autoptr(GArray) recorded =
			profile_recorded(analysis->profile, NULL, analysis->origin);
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
	if (!analysis_gather_events(analysis, error))
		return NULL;
	if (options->own && profile_len(profile, TABLE_ARC) > 1) {
		fail(error, ERROR_UNSUPPORTED,
		     "this profile holds call arcs, not stacks, so --own cannot tell who asked "
		     "for a cost; use --call-graph");
		return NULL;
	}
	analysis_make_sites(analysis);
	if (!options->show_interpreter)
		analysis->shown_stacks = dispatch_hide(analysis);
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
	g_free(analysis->shown_stacks);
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
	g_free(analysis->selected_sources);
	g_free(analysis->is_unverified);
	g_clear_pointer(&analysis->objects, g_array_unref);
	g_free(analysis);
}
