// Work in a forked process, so that keys are answered meanwhile and its memory goes when it ends.
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

/** Zeroed, it is idle. */
struct job {
	pid_t pid;
	int result, messages; // files in memory: its standard output and error
};

/** As fork(). The child has no terminal and ends with _exit(). */
pid_t job_fork(struct job *job);

/** If it has ended, returns true and what it wrote, which the caller frees. Then it is idle. */
bool job_collect(struct job *job, bool waits, int *status, GBytes **result, GBytes **messages);

/** Ends it, if it runs. */
void job_cancel(struct job *job);
