// Every wait, and every wake-up, ends in the scheduler. What tells them apart is the code that
// asked: the innermost of the user's own, or else the nearest thing to that.
#pragma once

#include "analyze/events/wall.h"

/** How much a function says about a wait, the least first. */
enum wait_rank {
	WAIT_RANK_NONE, // the scheduler, or a marker
	WAIT_RANK_KERNEL,
	WAIT_RANK_C_LIBRARY,
	WAIT_RANK_PLUMBING, // other code that has no name, or that of a means of waiting
	WAIT_RANK_OTHER,
	WAIT_RANK_OWN,
};

/** Returns an enum wait_rank for each routine. The caller frees them. */
uint8_t *wait_callers_rank(const struct analysis *analysis);

/** Returns, by stack, its innermost site of the highest rank. The caller frees them. */
uint32_t *wait_callers_sites(const struct analysis *analysis);

/**
 * Ends the stacks of waits at those sites, but for those that name a cause. Does nothing if
 * samples have been charged to own code.
 */
void wait_callers_charge(struct analysis *analysis);
bool wait_callers_are_charged(const struct analysis *analysis);
