// What the program in the kernel cannot see, and the unwinder can: where a fiber's stack ends, and
// whether a process needs its frame-pointer chains.
#pragma once

#include "capture/samplers/bpf/copier.h"
#include "capture/unwind/machine_state.h"
#include "capture/unwind/trace.h"

/** Learns from a sample in @space, whose unwinding gave @trace and stopped at @last. */
void hints_learn(struct hints *hints, uint64_t space, bool is_of_go,
		 const struct machine_state *last, const struct trace *trace);
