// What the kernel is asked for, to carry out a plan.
#pragma once

#include "capture/record/plan.h"

// The first is the tracker, which has no samples and is not in the plan. Its records of mappings
// and processes have rings of their own, so a flood of samples cannot lose them.
#define TRACKER 0

enum wait_role {
	WAIT_ROLE_NONE,
	WAIT_ROLE_LEAVING,  // samples a thread as it leaves its CPU
	WAIT_ROLE_SWITCHES, // has no samples, and so is never paused
	WAIT_ROLE_WAKING,
	WAIT_ROLE_THINNED, // stands in for WAIT_ROLE_LEAVING at a few switches; not in the plan
};

struct event_attr {
	struct kernel_event *event;
	struct perf_event_attr attr; // of its first part; the others differ only in what they count
	int program;		     // the descriptor of a BPF program to run at each sample, or 0
	enum wait_role wait_role;
	uint32_t woken_tid_offset; // in the fields of WAIT_ROLE_WAKING
};

/** Adds the events to @plan. Returns the struct event_attr of the tracker and of each of them. */
GArray *attrs_plan(struct plan *plan, GError **error);

/**
 * Slows a clock that was given a frequency by a trifle. That of a CPU or a busy thread never
 * pauses, so at a whole number of Hz it would meet a job of every second either always or never.
 */
void attrs_detune_clock(struct perf_event_attr *attr);

static inline struct event_attr *attrs_at(const GArray *attrs, unsigned index)
{
	return &g_array_index(attrs, struct event_attr, index);
}
