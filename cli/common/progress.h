// The line on a terminal that shows long work. Where standard error is none, all this does nothing.
#pragma once

#include <stdint.h>

/**
 * Names what the command does from now on, or NULL for nothing. A thread shows it, and the time so
 * far, whenever no task has more to say. @activity must be a literal.
 */
void progress_set_activity(const char *activity);

/** A feedback_progress_fn. A task that has done nothing so far is shown without a percentage. */
void progress_report(const char *task, uint64_t done, uint64_t total);

/** Writes @line to standard error, in place of the progress. */
void progress_print_line(const char *line);
