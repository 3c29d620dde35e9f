// Which samples a profile specification selects. Reports and oparchive both ask here.
#pragma once

#include "analyze/oprofile/spec.h"
#include "analyze/sums/analysis.h"

/** What samples share while nothing but their address changes. */
struct op_context {
	uint32_t event; // index in analysis->events
	uint32_t series, thread;
	int32_t cpu; // or NUMBER_UNKNOWN
};

/** The period, or for an event that was sampled by frequency, its mean. */
uint64_t op_event_count(const struct analysis *analysis, uint32_t event, uint32_t series);

uint64_t op_series_mask(const struct profile *profile, const struct series *series);

// These two give NUMBER_UNKNOWN for what was not recorded.
int32_t op_thread_tid(const struct profile *profile, uint32_t thread);
int32_t op_thread_tgid(const struct profile *profile, uint32_t thread);

/** The path of a thread's application, or NULL if each image is its own. */
const char *op_thread_app(const struct analysis *analysis, uint32_t thread);

/** The path of an object, as a report shows it. */
const char *op_object_image(const struct analysis *analysis, uint32_t object);

bool op_match_event(const struct op_spec *spec, const struct analysis *analysis, uint32_t event,
		    uint32_t series);

/** By the event, the process, the thread and the CPU. */
bool op_match_context(const struct op_spec *spec, const struct analysis *analysis,
		      const struct op_context *context);

/** By what op_thread_app() and op_object_image() gave. */
bool op_match_image(const struct op_spec *spec, bool exclude_dependent, const char *app,
		    const char *image);
