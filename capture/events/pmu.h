// The performance monitoring units that the kernel describes in sysfs.
#pragma once

#include "capture/events/sources.h"

struct pmu {
	char *name;
	uint32_t type;
	bool core;		// it is part of the CPU's cores
	bool shared;		// it counts for a whole package or device
	GArray *cpus;		// as in an event's part
	GPtrArray *event_files; // the names in its folder "events"; NULL until they are needed
	int dir;
};

/** Returns the machine's struct pmu, sorted by name. */
GPtrArray *pmus_read(void);

/** kernel_event_parse() with the result of pmus_read(), for trying thousands of names. */
struct kernel_event *kernel_event_parse_among(const GPtrArray *pmus, const char *text,
					      GError **error);

/** More than one on a hybrid CPU; none in most virtual machines. */
unsigned pmus_count_cores(const GPtrArray *pmus);

/** Makes @part one of @pmu's, leaving its attributes alone. */
void pmu_claim_part(const struct pmu *pmu, struct event_part *part);

/** Adds a generic or raw hardware event to @event, once for each kind of core. */
void pmus_add_core_parts(const GPtrArray *pmus, struct kernel_event *event, uint32_t type,
			 uint64_t config);

/** Looks up NAME/TERMS/. "uncore_imc" and "imc" stand for all of uncore_imc_0, _1 and so on. */
enum lookup pmus_lookup_terms(const GPtrArray *pmus, struct kernel_event *event, const char *name,
			      char *const *terms, GError **error);

/** Looks up an event that a PMU names, without that PMU's name. */
enum lookup pmus_lookup_name(const GPtrArray *pmus, struct kernel_event *event, const char *name,
			     GError **error);

void pmus_list(const GPtrArray *pmus, GPtrArray *catalog);
