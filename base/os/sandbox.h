// Runs a job that parses strangers' bytes in a sandbox: a forked process, so that a crash, a hang
// or an exploit costs only that job's result.
//
// A sandbox sees a copy of the caller's memory and descriptors. It can allocate, and pread, stat,
// seek and privately map what is already open. It cannot open, write, send, signal or execute
// anything: such calls fail with EPERM. Its only output is its reply, which the caller must read
// as untrusted input. Where the kernel refuses the confinement, jobs still run in processes of
// their own with their limits, and a note says so.
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/feedback.h"
#include "base/limits.h"

#define SANDBOX_DEFAULT_SECONDS 30
#define SANDBOX_DEFAULT_MEMORY (2 * GIB)
#define SANDBOX_MAX_REPLY (1 * GIB)

/** Runs in the sandbox. Appends its result to @reply, or returns false with @error set. */
typedef bool (*sandbox_fn)(void *user, GByteArray *reply, GError **error);

struct sandbox_job {
	sandbox_fn run;
	void *user;
	unsigned seconds; // of CPU time; 0 for the default
	uint64_t memory;  // bytes on top of what the caller uses; 0 for the default
	bool threads;	  // it may start threads. The caller must then have no other busy thread.

	/** Optional: runs in the sandbox before it is confined, to read what @run will parse. */
	void (*prepare)(void *user);

	// For a server only: memory that @run reads, and that is copied to the sandbox for each
	// call.
	void *request;
	size_t request_size;
};

/**
 * Takes over the outcome of jobs[@index], of which exactly one part is set. An error is the job's
 * own, or reads like "the sandbox crashed (Segmentation fault)".
 */
typedef void (*sandbox_done_fn)(size_t index, GBytes *reply, GError *error, void *user);

/**
 * Starts @jobs in order, at most @at_once at a time (0 for one per CPU), and returns when all have
 * ended. @done is called in this thread, in order of ending. Any thread may call this.
 */
void sandbox_run_all(const struct sandbox_job *jobs, size_t nr_jobs, unsigned at_once,
		     sandbox_done_fn done, void *user, struct feedback *feedback);

/** Runs one job. Returns its reply, or NULL with @error set. */
GBytes *sandbox_run(const struct sandbox_job *job, struct feedback *feedback, GError **error);

/** A sandbox that stays between calls of its job. The job's limits hold for all calls together. */
struct sandbox_server;

struct sandbox_server *sandbox_server_new(const struct sandbox_job *job, struct feedback *feedback);
void sandbox_server_free(struct sandbox_server *server);

/**
 * Runs the job on what its request now holds, like sandbox_run(). The first call starts the
 * sandbox, and so does one after it has died. All calls must come from one thread.
 */
GBytes *sandbox_server_ask(struct sandbox_server *server, GError **error);

/** The number of CPUs that this process may run on. */
unsigned sandbox_nr_cpus(void);
