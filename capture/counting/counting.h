// Counts events for a target. This is all that `opar count` and ocount do besides parsing options
// and printing.
#pragma once

#include "base/feedback.h"
#include "capture/events/event.h"
#include "capture/target/target.h"

enum count_split {
	SPLIT_NONE,
	SPLIT_BY_CPU,
	SPLIT_BY_THREAD, // for pids and tids. A thread born later is counted with its creator.
};

struct counting_options {
	struct target_options target; // with tids, none of its kinds is set
	pid_t *tids;		      // these threads alone
	unsigned nr_tids;
	bool output_to_stderr; // the command's

	const GPtrArray *events; // of struct kernel_event, settled for counting
	enum count_split split;
	int64_t interval, duration; // nanoseconds; 0 for none
};

/** One event for one CPU, one thread or the whole target. */
struct count {
	const struct kernel_event *event;
	int cpu;	    // or -1
	pid_t tid;	    // or -1
	const char *thread; // its name at the start, or NULL

	uint64_t raw;		   // as the kernel counted it
	uint64_t enabled, running; // nanoseconds that it was wanted, and that it had a counter
	double value; // the estimate for all the time enabled, in the event's unit; NAN if none
};

/** The part of the time enabled during which it counted, from 0 to 100. */
double count_percent_running(const struct count *count);

struct count_reading {
	int64_t start, duration; // nanoseconds; the start is from the beginning of counting
	bool is_total;		 // the last reading, which covers the whole run
	const struct count *counts;
	unsigned nr_counts;
};

/** Returning false, with @error set, ends the counting. */
typedef bool (*count_reading_fn)(const struct count_reading *reading, void *data, GError **error);

/** Returns the usual events, as far as they open here, settled. NULL if none does. */
GPtrArray *counting_default_events(bool whole_cpus, struct feedback *feedback, GError **error);

/**
 * Counts until the target exits, the duration is over, or SIGINT, SIGTERM or SIGHUP comes. Calls
 * @on_reading for each interval and then for the total. Returns once a command has exited, with
 * what waitpid() said in @wait_status; without a command that is 0. It forks and blocks signals,
 * so call it before any thread is started.
 */
bool counting_run(const struct counting_options *options, count_reading_fn on_reading, void *data,
		  struct feedback *feedback, int *wait_status, GError **error);
