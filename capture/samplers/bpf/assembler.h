// The worker's half of the BPF sampler: gives each sample the stack that came before it in parcels,
// and tells the program in the kernel what the unwinding of it has shown.
#pragma once

#include "capture/samplers/bpf/parcel_record.h"

struct stack_image {
	uint64_t start;
	uint64_t sp, pc, link; // of a goroutine
	uint32_t size;
	uint8_t *bytes; // LIMIT_LIVE_STACK of them
};

struct assembler {
	struct decoder base;
	struct perf_decoder *perf;
	struct hints *hints;

	// Private. What has come for the next sample.
	uint64_t time, space;
	int32_t tid;
	bool is_of_go;
	struct stack_image stacks[2]; // the one in use, and a parked one
	uint32_t chain_size;
	uint64_t chain[LIMIT_CHAIN];
	GByteArray *python;
};

/** From here on, the records of @perf take their turns through @assembler. */
void assembler_init(struct assembler *assembler, struct perf_decoder *perf, struct hints *hints);

/** Queues the parcels and the kernel's other records that lie end to end in @block. */
void assembler_add_records(struct assembler *assembler, GBytes *block);
