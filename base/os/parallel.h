// Spreads numbered tasks over threads, inside a sandbox.
#pragma once

#include <stddef.h>

#define PARALLEL_MAX_THREADS 8

/** @thread is below the number of threads, and no two calls with the same one overlap. */
typedef void (*parallel_fn)(size_t task, unsigned thread, void *user);

/** Starts tasks 0 to @nr_tasks - 1 in order, and returns when all are done. */
void parallel_for(size_t nr_tasks, unsigned nr_threads, parallel_fn run, void *user);
