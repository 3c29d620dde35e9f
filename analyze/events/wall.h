// The event "wall", which no archive stores: running, runnable and blocked time together, with a
// last frame on each stack that says which.
#pragma once

#include "analyze/analysis.h"

/** Adds it for each recording that has all three. Returns false if there is none such. */
bool wall_derive(struct profile *profile);

/** Whether it is one of the frames that end the stacks. */
bool routine_is_state(const struct routine *routine);

/** Whether the values of @series are the time for which threads ran. */
bool series_is_clock(const struct profile *profile, const struct series *series);

/** Whether @series is the recorder's event @name, one of archive/model/waiting.h. */
bool series_is_waiting(const struct profile *profile, const struct series *series,
		       const char *name);

/** Whether @event is time spent waiting, or ending waits. Wall time is one too. */
bool event_is_waiting(const struct analysis *analysis, const struct event *event);

/** Whether it is the one of archive/model/waiting.h that has @name. */
bool event_is(const struct analysis *analysis, const struct event *event, const char *name);
