// CPU time as the scheduler counts it, which owes nothing to perf events.
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/** In nanoseconds. */
struct cpu_time {
	int64_t all;
	int64_t kernel; // most kernels estimate this part from their ticks
};

static inline void cpu_time_add(struct cpu_time *sum, struct cpu_time more)
{
	sum->all += more.all;
	sum->kernel += more.kernel;
}

static inline struct cpu_time cpu_time_minus(struct cpu_time a, struct cpu_time b)
{
	return (struct cpu_time){ a.all - b.all, a.kernel - b.kernel };
}

/** Some CPUs' times since boot. */
struct machine_time {
	struct cpu_time busy; // by ticks
	int64_t idle;	      // exact where an idle CPU has no ticks
	int64_t steal;
	int64_t interrupts; // they are part of busy
	bool tasks_exclude_interrupts;
};

/** @cpus is a list as in cpus.h. */
bool machine_time_read(const GArray *cpus, struct machine_time *time);

/** Of the cgroup whose folder is @fd. Only the unified hierarchy counts it. */
bool cgroup_time_read(int fd, struct cpu_time *time);
