// Samples without perf events: a tracer stops the target's running threads at the ticks of a timer.
#pragma once

#include <sys/types.h>

#include "capture/events/event.h"

/** As kernel_event_settle() for sampling, but an event that the timer sampler has always passes. */
bool timer_or_kernel_settle(struct kernel_event *event, GError **error);

/** Whether we could trace @pid, which is left alone, or with 0 a command of our own. */
bool timer_may_trace(pid_t pid, GError **error);
