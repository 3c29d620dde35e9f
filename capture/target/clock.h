// The clocks of a recording, in nanoseconds. Records carry CLOCK_MONOTONIC as it is outside any
// time namespace, and so that is how it is read here.
#pragma once

#include <stdint.h>
#include <time.h>

#include "base/quantity.h"

static inline int64_t clock_nanoseconds(struct timespec time)
{
	return time.tv_sec * SECOND + time.tv_nsec;
}

/** How far our own CLOCK_MONOTONIC is ahead. Add it to a time that goes to a system call. */
int64_t clock_namespace_offset(void);

static inline int64_t clock_read(clockid_t clock)
{
	struct timespec time;
	clock_gettime(clock, &time);
	return clock_nanoseconds(time) - (clock == CLOCK_MONOTONIC ? clock_namespace_offset() : 0);
}

static inline int64_t clock_now(void)
{
	return clock_read(CLOCK_MONOTONIC);
}

/** Turns @time on @clock into time since 1970. */
static inline int64_t clock_to_wall(clockid_t clock, int64_t time)
{
	int64_t age = clock_read(clock) - time;
	return clock_read(CLOCK_REALTIME) - age;
}
