// `opar top` reads a store over and over: the user's, or one of its own that a recorder fills.
#pragma once

#include "analyze/selection/selection.h"

#define SAVED_TIME (60 * SECOND)

struct top_options {
	const char *store; // or NULL, to record the target of
	struct sampling_arguments *sampling;
	int64_t duration;	  // or 0
	int64_t window, interval; // nanoseconds
	unsigned nr_tables;	  // to print before it ends, or 0
	unsigned nr_rows;	  // of each
	bool is_plain, own;
	struct selection selection;
	char **source_dirs;
};

/** Returns the exit status. */
int top_run(struct top_options *options);
