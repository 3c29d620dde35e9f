// The gmon.out of gprof: one histogram and the arcs, for one image.
#pragma once

#include <stdio.h>

#include "analyze/views/apps/histogram.h"

/**
 * Writes the histogram of @report. The unit is seconds if @in_seconds and the event is a time, and
 * else what the report counts in.
 */
bool gmon_write(const struct app_report *report, bool in_seconds, FILE *out, GError **error);
