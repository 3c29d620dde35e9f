// One process, as the runtimes in it see it: its memory, its named frames and its present sample.
#pragma once

#include "capture/unwind/named_frames.h"
#include "capture/unwind/process_memory.h"
#include "capture/unwind/walk.h"

#define MAX_ATTACHMENTS 4

struct code_file;
struct runtime;

struct hosted_sample {
	int32_t tid;
	uint64_t time, now;	    // when it was taken and when it is being read, on one clock
	struct machine_state leaf;  // its architecture is NULL if no registers were sampled
	struct cursor runtime_data; // what the sampler read for a runtime at that moment, if any
	struct range_map *space;
	bool is_blocked; // so its frames are likely to be there still
};

struct attachment {
	const struct runtime *runtime;
	void *state;		// or NULL
	struct code_file *file; // a reference, or NULL in a test
};

struct runtime_host {
	int32_t pid;
	const struct provider *provider;
	struct process_memory *memory;
	struct named_frames *names;
	struct hosted_sample sample; // holds from begin() to revise()
	struct attachment attachments[MAX_ATTACHMENTS];
	unsigned nr_attachments;

	// Private.
	GPtrArray *notes;
	uint32_t nr_told, told_epoch;
};

/** Takes over @memory. */
struct runtime_host *runtime_host_new(int32_t pid, const struct provider *provider,
				      struct process_memory *memory);
void runtime_host_free(struct runtime_host *host); // @host may be NULL

/**
 * Attaches the runtimes that are new in @space, and detaches those that have left it. *@host is
 * NULL until there is one. @program may be NULL.
 */
void runtime_host_survey(struct runtime_host **host, int32_t pid, struct range_map *space,
			 const struct code_file *program);

/** Whether @file is named as the library of an urgent runtime. */
bool runtime_host_is_urgent(const struct code_file *file);

void runtime_host_begin(struct runtime_host *host, const struct hosted_sample *sample);

/** Lets the runtimes revise @trace, and adds their notes to @output. */
void runtime_host_finish(struct runtime_host *host, struct trace *trace,
			 const struct output *output);

/** The runtime that claims @address, or NULL. */
const struct runtime *runtime_host_claimant(const struct runtime_host *host, uint64_t address);

// For runtimes.

/** What attach() of @runtime gave for the walk's process, or NULL. */
void *runtime_state(const struct walk *walk, const struct runtime *runtime);

/** Whether @trace passes through the file for which open() gave @code; if NULL, through no file. */
bool runtime_is_in_trace(const struct runtime_host *host, const void *code,
			 const struct trace *trace);

/** Says something once to whoever records or reads a profile in which this process has samples. */
void runtime_note(struct runtime_host *host, const char *format, ...) G_GNUC_PRINTF(2, 3);
