// The rows with which every segment of a recording begins.
#pragma once

#include "archive/model/profile.h"
#include "capture/record/plan.h"

/** The facts of a recording, read once so that every segment has equal rows. */
struct description {
	const struct plan *plan;
	int64_t start_time; // since 1970
	char *cpu_model, *target;
	uint32_t nr_cpus, cpu_mhz;
};

void description_init(struct description *description, const struct plan *plan, int64_t start_time);
void description_clear(struct description *description);

/** Adds the source, and returns its id. @series gets one id for each of the plan's events. */
uint32_t description_add(const struct description *description, struct profile *profile,
			 uint32_t *series);
