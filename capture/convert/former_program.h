// A loss may hide an exec, and then the new program lies where the former one did wherever
// addresses are not random. If the process cannot be looked at, such addresses are left unnamed
// until its samples show that there was no exec: by an earlier thread, an earlier random address of
// code or stack, or by falling on the very instructions that were sampled before.
#pragma once

#include "capture/shared/output.h"
#include "capture/unwind/trace.h"

struct live_process;
struct live_thread;

/** A part of each process. All of it is private. */
struct former_program {
	// What samples that were not in doubt have shown.
	uint32_t *footprints; // some of their fixed addresses; shared with relatives, or NULL
	uint64_t stack;	      // a stack pointer of the main thread, or 0

	// While there is doubt.
	struct range_map *space; // as it was before the loss; NULL at other times
	uint64_t nr_threads;	 // that had been added by then
	int doubt;		 // what matches of footprints must still make up for
};

void former_program_inherit(struct former_program *child, const struct former_program *parent);
void former_program_clear(struct former_program *former);

/** A loss may have hidden an exec of @process. Call it before its mappings are added to. */
void former_program_suspect(struct live_process *process, uint64_t lost_since);

/**
 * Ends @trace, which is a whole sample of @thread, before any name that is in doubt.
 * @stack_pointer is 0 if it is not known.
 */
void former_program_check(const struct live_thread *thread, struct trace *trace,
			  uint64_t stack_pointer, const struct output *output);
