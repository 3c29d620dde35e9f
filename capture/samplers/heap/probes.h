// Uprobes on the allocators of running processes, with the programs of probes.bpf.c.
#pragma once

#include <sys/types.h>

#include "base/feedback.h"
#include "capture/samplers/heap/records.h"

#define LIMIT_PROBED_PROCESSES 32

struct probes {
	struct heap_control *control;
	GArray *processes; // of pid_t: those that have probes

	// Private.
	struct bpf_object *object;
	struct ring_buffer *ring;
	GArray *events; // of int
	bool (*take)(void *user, const void *record, size_t size);
	void *user;
};

/** Puts them on the @processes, of pid_t, that have an allocator. Clear @probes even on failure. */
bool probes_open(struct probes *probes, const GArray *processes, struct feedback *feedback,
		 GError **error);
void probes_clear(struct probes *probes);

/** Closes the descriptors, which takes the probes out once no process has them. Records remain. */
void probes_let_go(struct probes *probes);

/** Gives each record to @take, until that returns false. */
void probes_collect(struct probes *probes,
		    bool (*take)(void *user, const void *record, size_t size), void *user);
