// The time of records: CLOCK_MONOTONIC as it is outside any time namespace.
#pragma once

#include "capture/samplers/heap/preload/system.h"

void clock_open(void);

/** Call it where the process may have entered another time namespace. */
void clock_find_namespace(void);

/** No two calls in a process give the same time. */
uint64_t clock_time(void);
