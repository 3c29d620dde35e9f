// The open counters of one run, and the rows that they add up to.
#pragma once

#include "capture/counting/counting.h"

struct counters;

/**
 * Opens them disabled. With a @command's pid, its exec enables them. The target's pids are
 * those of processes, not of their other threads.
 */
struct counters *counters_open(const struct counting_options *options, pid_t command,
			       struct feedback *feedback, GError **error);
void counters_free(struct counters *counters);
typedef struct counters Counters;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Counters, counters_free)

void counters_enable(struct counters *counters, bool enable);

/** Adds to @fds the struct pollfd that are readable when counters_follow() should be called. */
void counters_list_fds(const struct counters *counters, GArray *fds);

/** Opens counters again for the processes that have lost theirs at an exec, or notes that. */
void counters_follow(struct counters *counters, struct feedback *feedback);

/** Takes the kernel's present values. */
bool counters_read(struct counters *counters, GError **error);

/**
 * Fills in the counts of @reading: those between the last two reads or, if it is_total, those up
 * to the last. They hold until the next call.
 */
void counters_sum(struct counters *counters, struct count_reading *reading);
