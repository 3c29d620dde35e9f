// The sandbox's side of symbolize(): from one object's files to batches of names.
#pragma once

#include "archive/model/object_facts.h"
#include "archive/symbols/tail_steps.h"
#include "base/os/sandbox.h"

struct resolve_request {
	const struct profile *profile;
	uint32_t object;
	const struct object_facts *facts;
	const uint64_t *offsets;
	size_t nr_offsets;
	const struct tail_question *tails; // ascending
	size_t nr_tails;
	unsigned nr_threads;
	bool without_dwarf;
	struct resolver *resolver; // private
};

/** The sizes of the object's files, sources aside. */
uint64_t resolve_input_size(const struct profile *profile, const struct object_facts *facts);

/** A job whose reply answers each offset and tail, as in name_batch.h. It keeps @request. */
bool resolve_offsets(void *request, GByteArray *reply, GError **error);

/** What the reply of resolve_code() holds: where the code is among the stored files. */
struct code_place {
	uint64_t start, size;  // in the blob
	uint64_t first_offset; // of the object, at @start
	uint32_t blob, machine, is_64_bit, big_endian;
};

bool resolve_code(void *request, GByteArray *reply, GError **error);

/** The job in which @run, one of the two above, answers @request. */
struct sandbox_job resolve_job(sandbox_fn run, struct resolve_request *request);
