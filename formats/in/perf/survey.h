// What must be known of all the records of a perf.data before any is converted.
#pragma once

#include "formats/in/perf/header.h"

typedef struct perf_survey {
	const struct perf_header *header;
	uint64_t last_time; // of one of the last records, or 0
	uint16_t longest_chain;
	bool has_loss_totals, has_tracking_losses; // by the counts with which perf ends a file
	bool ran_command; // some process had the name that the header gives for it

	// Private.
	bool wants_chains;
	GHashTable *last_inodes; // by device and path: the last struct inode that was mapped there
} PerfSurvey;

struct perf_survey perf_survey_start(const struct perf_header *header);
void perf_survey_clear(struct perf_survey *survey);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(PerfSurvey, perf_survey_clear)

void perf_survey_add(struct perf_survey *survey, const struct record *record);

/** Whether another file was mapped from the same path later on. */
bool perf_survey_saw_successor(const struct perf_survey *survey, const struct mapping *mapping);
