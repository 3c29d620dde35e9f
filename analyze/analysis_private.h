// What the files that make up an analysis share: analysis.c, sites.c and hits.c.
#pragma once

#include "analyze/analysis.h"

struct series_view {
	int events[LIMIT_SERIES_VALUES]; // by value; -1 if not selected
	int64_t time_shift;		 // from the source's start to the analysis's
	int64_t peak_time;		 // of a SERIES_LEVEL series
	bool selected;			 // it has a selected event, and its host passes
	bool source_labels_pass;
};

struct analysis_private {
	GPtrArray *texts; // by string id; filled on demand
	GStringChunk *text_bytes;
	struct series_view *series; // by id

	// By id, whether they pass the filters; NULL where all do.
	bool *threads_selected, *stacks_selected;
	uint8_t *routine_marks; // by routine: which filters on functions name it
	bool is_filtered;
};

/** Fills the names, routines and sites. */
void analysis_make_sites(struct analysis *analysis);

/** Works out what the filters let through. The events and sites must be there. */
void analysis_apply_selection(struct analysis *analysis);

bool analysis_selects_sample(const struct analysis *analysis, const struct sample *sample);

/** Whether any of the filter's values matches @name; true if the filter is not given. */
bool filter_passes(const struct selection *selection, enum filter filter, const char *name);
