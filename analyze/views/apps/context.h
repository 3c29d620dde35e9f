// Whose a sample is: its event's setup, its task, its application and its image.
#pragma once

#include "analyze/analysis.h"

/** What samples share while nothing but their address changes. */
struct app_context {
	uint32_t event; // index in analysis->events
	uint32_t series, thread;
	int32_t cpu; // or NUMBER_UNKNOWN
};

/** The period, or for an event that was sampled by frequency, its mean. */
uint64_t app_event_count(const struct analysis *analysis, uint32_t event, uint32_t series);

uint64_t app_series_mask(const struct profile *profile, const struct series *series);

// These two give NUMBER_UNKNOWN for what was not recorded.
int32_t app_thread_tid(const struct profile *profile, uint32_t thread);
int32_t app_thread_tgid(const struct profile *profile, uint32_t thread);

/** The path of a thread's application, or NULL if each image is its own. */
const char *app_thread_app(const struct analysis *analysis, uint32_t thread);

/** The path of an object, as a report shows it. */
const char *app_object_image(const struct analysis *analysis, uint32_t object);
