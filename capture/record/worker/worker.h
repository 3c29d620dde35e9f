// The unprivileged process of a recording, which turns records into archives. See protocol.h.
#pragma once

#include "capture/record/protocol.h"
#include "capture/samplers/heap/heap.h"
#include "capture/samplers/sampler.h"

struct worker_setup {
	struct sampler *sampler;   // disowned
	struct heap_sampler *heap; // or NULL
	struct feedback *feedback;
	struct common_memory *common;
	pid_t supervisor;
	int notices, requests;
};

/** Call it in a newly forked process. */
G_NORETURN void worker_run(const struct worker_setup *setup);
