// What each of perf's records means to the converter.
#pragma once

#include "capture/convert/perf/record.h"
#include "capture/convert/task_event.h"

#define RECORD_CALLCHAIN_DEFERRED 22 // since Linux 6.19
#define LAST_KNOWN_RECORD RECORD_CALLCHAIN_DEFERRED

/**
 * Fills in the kind and the details of @out, whose time is set, from any record but a sample.
 * @event is the converter's index for @attr. Returns false if the record is malformed.
 */
bool meaning_of_record(const struct record *record, const struct perf_event_attr *attr,
		       uint32_t event, struct task_event *out);

/**
 * Fills in all of @out but its values, and adds the frames before the user's to @trace.
 * @architectures are those of 64- and of 32-bit processes, NULL where stacks cannot be unwound.
 */
void meaning_of_sample(const struct sample_record *sample, const struct perf_event_attr *attr,
		       const struct architecture *const architectures[2], struct raw_sample *out,
		       struct trace *trace);
