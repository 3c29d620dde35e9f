// What the files that make up an analysis share.
#pragma once

#include "analyze/analysis.h"

/** Of a series's first value, whatever the selection. A stranger's numbers cannot overflow here. */
struct series_sums {
	double samples, weight;
	double squares;		// of the samples' weights
	double idle_weight;	// the part of weight that fell in the idle task
	double selected_weight; // by time alone
	int64_t end;		// of its last sample, since analysis->origin
	bool has_untimed;	// samples
};

struct series_view {
	int events[LIMIT_SERIES_VALUES]; // by value; -1 if not selected
	int64_t time_shift;		 // from the source's start to the analysis's
	int64_t peak_time;		 // of a SERIES_LEVEL series
	uint32_t source, flags;		 // the series' own
	bool selected;			 // it has a selected event, and its host passes
	bool source_labels_pass;
	struct series_sums sums;
};

struct analysis_private {
	const struct profile *input;
	const bool *sources;	 // see analysis_new_part(); NULL for all
	struct profile *overlay; // analysis->profile, for the stages that add to it
	GPtrArray *texts;	 // by string id; filled on demand
	GStringChunk *text_bytes;
	struct series_view *series; // by id
	GArray *times; // of struct selected_range: what --time, or --since and --until, select; or
		       // NULL

	// By id, whether they pass the filters; NULL where all do.
	bool *threads_selected, *stacks_selected;
	bool selects_tenants;	   // a filter on labels names one
	GHashTable *tenants;	   // of struct tenants, by the string of a cgroup; filled on use
	uint8_t *routine_marks;	   // by routine: which filters on functions name it
	uint32_t *first_processes; // by process: see analysis_process()
	struct event_quality *qualities; // by event: where quality_of() keeps its answers
	const char **short_names;	 // by routine; filled on demand
	uint32_t *own_stacks;		 // by a shown stack: the one that its hits have; or NULL
	uint32_t *wait_stacks;		 // likewise, for waits alone
	struct balances *balances;	 // or NULL
	bool is_filtered;
	bool has_levels; // some series is a SERIES_LEVEL
};

static inline bool analysis_has_source(const struct analysis *analysis, uint32_t source)
{
	return !analysis->internal->sources || analysis->internal->sources[source];
}

/** A time of the series' own source, on the analysis's clock. */
static inline int64_t series_time(const struct series_view *view, int64_t time)
{
	return (uint64_t)time + view->time_shift;
}

/** Adds any derived series, and fills internal->series and the events. */
bool analysis_gather_events(struct analysis *analysis, GError **error);

/** Fills the names, routines and sites. */
void analysis_make_sites(struct analysis *analysis);

/** Takes in @frame, the profile's newest, with copies of @sites, which are not the analysis's. */
void analysis_add_frame(struct analysis *analysis, uint32_t frame, struct frame_name name,
			const struct site *sites, uint32_t count);

/** Gives the routines their short names and labels. */
void analysis_shorten_names(struct analysis *analysis);

/** A routine's short name, whether or not the options ask for those. */
const char *analysis_short_name(const struct analysis *analysis, uint32_t routine);

/** Whether @text is the name or label of a routine, short or full. */
bool analysis_is_shown_as(const struct analysis *analysis, uint32_t index, const char *text);

/** Works out what the filters let through. The events and sites must be there. */
void analysis_apply_selection(struct analysis *analysis);

/** False if @sample is outside dates that no filter spells, as the window of `opar top` is. */
bool analysis_is_about(const struct analysis *analysis, const struct sample *sample);

/** Whether @sample passes all the filters. */
bool analysis_selects(const struct analysis *analysis, const struct sample *sample);

/** Fills the totals, stack costs, quality and duration. The selection must have been applied. */
void analysis_add_up(struct analysis *analysis);

/** Moves the costs of the first @count stacks to their @twins: all, or else those of waits. */
void analysis_move_costs(struct analysis *analysis, const uint32_t *twins, uint32_t count,
			 bool all);

/** Fills internal->times. The origin must be known. */
void analysis_select_times(struct analysis *analysis);

/** Fills the start and duration. @end_of_hits is when the last of the selected samples ends. */
void analysis_find_window(struct analysis *analysis, int64_t end_of_hits);

/** How much later than the analysis @source starts. */
int64_t analysis_source_shift(const struct analysis *analysis, uint32_t source);
