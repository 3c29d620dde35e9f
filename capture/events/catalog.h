// The events that this machine has names for, and which of them really open.
#pragma once

#include <glib.h>
#include <stdbool.h>

enum event_kind {
	EVENT_HARDWARE,
	EVENT_SOFTWARE,
	EVENT_CACHE,
	EVENT_PMU,
	EVENT_MODEL,
	EVENT_TRACEPOINT,
	NR_EVENT_KINDS,
};

extern const char *const event_kind_names[NR_EVENT_KINDS];

#define ALL_EVENT_KINDS ((1U << NR_EVENT_KINDS) - 1)

struct catalog_entry {
	enum event_kind kind;
	char *name, *description;

	// Set by catalog_probe().
	bool counts, samples;
	bool user_only;
	bool shared;   // it counts for whole CPUs only
	char *refusal; // why it does not count
};

/** Returns the struct catalog_entry of @kinds, which has a bit for each kind. Opens no event. */
GPtrArray *catalog_read(unsigned kinds);

/**
 * Tries the entries. Closing a tracepoint takes tens of milliseconds, so past the first few the
 * last one tried speaks for the rest.
 */
void catalog_probe(GPtrArray *catalog);

/** nearest_hint() among all the events that have names here. */
char *catalog_hint(const char *name);
