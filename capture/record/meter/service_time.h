// The CPU time of a service over all its lives: of each cgroup or process that the sampler has
// found, and what those had used before they were found.
#pragma once

#include "capture/record/meter/cpu_time.h"
#include "capture/samplers/sampler.h"

struct service_time;

/** Takes the sampler's arrivals from now on. The @worker is no part of any service. */
struct service_time *service_time_new(const struct sampler *sampler, pid_t worker);
void service_time_free(struct service_time *service);

/** Nothing tells what a life used after the last look at it, so look often. */
void service_time_look(struct service_time *service);

/** Looks, and returns all so far. The events' own time, in @counts, makes up for those ends. */
struct cpu_time service_time_read(struct service_time *service,
				  const struct sampler_counts *counts);

/** How much of the last reading fell between looks, so that its modes are a guess. */
int64_t service_time_unseen(const struct service_time *service);
