// What unwinding needs to know about the addresses of one Go program.
#pragma once

#include "archive/elf/go_table.h"
#include "capture/unwind/runtime_file.h"
#include "capture/unwind/walk.h"

/** The functions of Go's runtime whose frames are not like others. */
enum go_role {
	GO_ORDINARY,
	GO_OUTERMOST,
	GO_SCHEDULER,	   // gives up the goroutine that came to the system stack
	GO_ABANDON,	   // leaves its stack for good
	GO_VISIT,	   // calls a function on the system stack, and comes back
	GO_GROW,	   // goes there to move the goroutine's stack, or to give it up
	GO_PARKED,	   // stands for a GO_VISIT in what the goroutine saved
	GO_CALLBACK,	   // goes back to the goroutine's stack, for a call from C
	GO_FROM_C,	   // saves C's registers
	GO_SIGNAL_HANDLER, // is called by the kernel
	GO_SIGNAL_RETURN,
	GO_INJECTED, // a signal handler made it look called from where the signal came
};

struct go_frame {
	struct go_program *program;
	uint64_t inside;     // an address in the process
	uint32_t offset;     // the same, from the start of Go's code
	uint32_t frame_size; // on x86, without the return address
	uint8_t role;	     // enum go_role
	bool writes_sp;
};

/** As runtime.open, close and claims. */
void *go_program_read(struct runtime_file *file);
void go_program_free(void *program);
bool go_program_claims(void *program, const struct architecture *architecture, uint64_t offset);

/** Describes the code at the file's @offset, all but frame->inside. Fails unless it is Go's. */
bool go_program_describe(struct go_program *program, uint64_t offset, struct go_frame *frame);

/** A question of hidden_caller.c, in offsets from the start of Go's code, and its answer. */
struct go_known_caller {
	uint32_t callee, closure, return_address;
	uint32_t caller; // or 0
	bool is_return;
};

#define GO_KNOWN_FRAME_BITS 13
#define GO_KNOWN_CALLER_BITS 9

struct go_program {
	struct go_table table;
	struct go_module module;
	uint16_t machine;
	uint8_t *bytes;
	struct go_known_frame {
		uint32_t offset_after; // so that zero is none
		int32_t frame_size;
		uint8_t role;
		bool writes_sp;
	} frames[1 << GO_KNOWN_FRAME_BITS];
	struct go_known_caller callers[1 << GO_KNOWN_CALLER_BITS];
};
