// The gmon.out of gprof: one histogram and the arcs, for one image.
#pragma once

#include <stdio.h>

#include "analyze/oprofile/report.h"

/** What a report must be built with. */
#define GMON_ARRANGEMENT                                                                           \
	.merge = MERGE_CPU | MERGE_TID | MERGE_TGID | MERGE_UNIT_MASK | MERGE_PERIOD,              \
	.details = true, .call_sites = true

/**
 * Writes the first class of the profiled program or, if the report has no samples of that, of its
 * heaviest image. The unit is seconds if @in_seconds and the event is a time, and else what the
 * report counts in.
 */
bool gmon_write(const struct op_report *report, bool in_seconds, FILE *out, GError **error);
