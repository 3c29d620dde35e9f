// Follows a service through its restarts: gives events to each cgroup of a unit or a container, or
// to each process of a name, as it appears. No event is ever opened on anything else.
#pragma once

#include "capture/samplers/perf/event_set.h"
#include "capture/target/lookout.h"

struct pursuit;

/** Opens events on what there is of the service. @set has been opened, with no target. */
struct pursuit *pursuit_new(struct event_set *set, struct feedback *feedback, GError **error);
void pursuit_free(struct pursuit *pursuit);

/**
 * Call it after each pass that has emptied the rings. Adds the processes that were given events to
 * @followed, as pid_t, and returns the ESCAPE_BITs of what was missed since the last.
 */
unsigned pursuit_end_pass(struct pursuit *pursuit, struct lookout *lookout, int64_t now,
			  GArray *followed);

/** The time by which the next pass should come. */
int64_t pursuit_next_pass(const struct pursuit *pursuit);

/** Notes how often the service started, and how much of that was missed. */
void pursuit_sum_up(const struct pursuit *pursuit);
