// A way to take samples. It has a half in each process of a recording: the supervisor's puts
// records into blocks, in any layout that it likes, and the worker's gives them to the converter.
#pragma once

#include "base/os/file.h"
#include "capture/convert/converter.h"
#include "capture/record/plan.h"

struct outlet;

/** A process or a cgroup of a service, which is sampled from now on. */
struct arrival {
	pid_t pid;
	int cgroup;	// its folder, if there is no pid
	int64_t missed; // the CPU time that it has used unsampled
};

static inline void arrival_free(struct arrival *arrival)
{
	fd_clear(&arrival->cgroup);
	g_free(arrival);
}

/** A sampler's own state begins with this. */
struct sampler {
	const struct sampler_type *type;
	const struct plan *plan;

	// Set by open.
	GArray *processes;   // of pid_t: those of the target that were there before its records
	GArray *cpus;	     // of int: those that are sampled
	GArray *descriptors; // of int: one is readable when there is enough to drain
	uint32_t block_size; // a multiple of 64 that holds the largest record
	unsigned nr_blocks;
	bool is_per_task; // every new task begins a whole period

	GAsyncQueue *arrivals;	// of struct arrival, for the meter; NULL unless it is of a service
	bool has_found_service; // at any time so far

	int64_t next_drain; // set by drain: the time by which the next should come

	// Set by the recorder, before the first drain.
	struct outlet *outlet;
	bool has_started;
};

struct event_sums {
	int64_t count, enabled, running;
};

/** What the kernel has counted beside the samples. Only differences have a meaning. */
struct sampler_counts {
	bool are_sound;	     // every thread is counted, and once
	bool has_kept_tasks; // see AUDIT_KEPT_TASKS
	bool lacks_times;    // the following leave out some CPU, whose times the kernel has wrong
	int64_t followed, followed_here; // CPU time in sight: on all CPUs, and on the sampled ones
	int64_t traced; // CPU time that a sampler without events has read from the scheduler
	struct event_sums *events; // by event of the plan
};

/** Calls come from the supervisor's main thread unless they say otherwise. */
struct sampler_type {
	const char *name; // for --sampler

	/**
	 * Whether to try it when the user has named none. @refusal is that of the last one tried,
	 * or NULL, and stands if no other is. Without this function it is always tried.
	 */
	bool (*is_automatic)(const struct plan *plan, const GError *refusal);

	/** Whether it suits @plan better than the sampler just before it. May be NULL. */
	bool (*is_better)(const struct plan *plan);

	/**
	 * Says what it can do on this kernel and target: adds the events and the remarks to @plan,
	 * or returns NULL with the reason. The target is not touched.
	 */
	struct sampler *(*plan)(struct plan *plan, GError **error);

	/**
	 * Whether it could take hold of @pid, which is left alone, or with 0 of a command. Without
	 * this function, that takes the right to open events on it.
	 */
	bool (*may_attach)(pid_t pid, GError **error);

	/**
	 * Task events begin at once, or together with samples at the exec of the held @command if
	 * that is not 0. No thread runs yet, so it may fork.
	 */
	bool (*open)(struct sampler *sampler, pid_t command, struct feedback *feedback,
		     GError **error);

	/** Starts to sample a target that is not a command. From the broker's thread. */
	void (*start)(const struct sampler *sampler);

	/** Moves its records to the outlet, and never waits. False if some had to be left. */
	bool (*drain)(struct sampler *sampler);

	/** Whether all the processes that were named, and their descendants, have gone. */
	bool (*has_ended)(struct sampler *sampler);

	/** Fills in the zeroed @counts as far as it can. From any thread. */
	void (*count)(const struct sampler *sampler, struct sampler_counts *counts);

	// For a plan that has whole waits. From the broker's thread.
	GArray *(*list_waits)(const struct sampler *sampler);		   // of struct open_wait
	uint64_t (*waits_since)(const struct sampler *sampler, pid_t tid); // 0 if it runs

	/** Drains follow until nothing is left. */
	void (*stop)(struct sampler *sampler);

	/** All the records that never reached a drain, or 0 if that is not known. */
	uint64_t (*count_lost)(const struct sampler *sampler);

	/** Frees it, opened or not. It may note how to get more than @nr_samples. */
	void (*close)(struct sampler *sampler, uint64_t nr_samples);

	/** In the newly forked worker: gives up all that only the supervisor may hold. */
	void (*disown)(struct sampler *sampler);

	/** In the worker: adds the records of @block to @converter, which is always the same. */
	void (*unpack)(struct sampler *sampler, GBytes *block, struct converter *converter);
};

/** Counts from 0, and gives NULL after the last. */
const char *sampler_name(unsigned index);

/**
 * Returns the sampler that the options name, or else the best that can carry out @plan. It is not
 * yet opened. The error is that of the last one tried.
 */
struct sampler *sampler_choose(struct plan *plan, GError **error);
