// The time of records: CLOCK_MONOTONIC as it is outside any time namespace.
#pragma once

#include "capture/samplers/heap/preload/system.h"

void clock_open(void);

/** Call it where the process may have entered another time namespace. */
void clock_find_namespace(void);

/** Call it where the process may have made a time namespace for its children. */
void clock_expect_namespace(void);

/** It makes no system call unless that is so: a sandbox may kill for opening a file. */
void clock_begin_child(void);

/** No two calls in a process give the same time. */
uint64_t clock_time(void);
