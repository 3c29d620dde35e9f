// OProfile's event specifications, NAME:COUNT:MASK:KERNEL:USER, and the names that they may use.
#pragma once

#include "base/feedback.h"
#include "capture/events/event.h"
#include "capture/events/model.h"

#define LIMIT_SPECIFICATIONS 24
#define STAND_IN_NOTE "nanoseconds of cpu-clock, not cycles"
#define LEAST_HARDWARE_COUNT 500

struct event_spec {
	struct kernel_event *event; // under the user's name, with COUNT as its period
	uint32_t mask;
	bool kernel, user;
	bool qualified;	  // more than the name and the count was given
	bool is_stand_in; // cpu-clock, under a name for cycles
};

/** Returns an empty array of struct event_spec that owns their events. */
GArray *event_specs_new(void);

/**
 * Adds the events of the comma-separated @lists or, if that is NULL, the default event, settled for
 * @use. For sampling, COUNT is required.
 */
bool event_specs_parse(GArray *specs, char *const *lists, enum event_use use, bool callgraph,
		       struct feedback *feedback, GError **error);

/** The events alone, which @specs still owns. */
GPtrArray *event_specs_events(const GArray *specs);

/** Says what the kernel is asked for. */
void event_specs_describe(const GArray *specs);

/** Returns the whole specification of the event that is used when none is given. */
char *event_spec_default(bool callgraph);

/** The least COUNT that is accepted for @event. */
uint64_t event_spec_least_count(const struct kernel_event *event);

/** The mask that stands when none is given, or NULL if the event has none. */
const struct unit_mask *event_spec_default_mask(const struct model_event *event);

/** One of the names that OProfile's users know, and the generic event that does its work. */
struct common_event {
	const char *name, *generic;
	uint32_t mask; // is accepted beside 0
};

/** Ends with a NULL name. */
extern const struct common_event common_events[];
