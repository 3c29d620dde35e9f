// Tells the end of a sleep from other ends of system calls.
#pragma once

#include "capture/samplers/timer/registers.h"

/** Whether the 64-bit @call, which has returned @result, slept until its time was up. */
bool call_has_timed_out(const struct call *call, int64_t result);
