// The sandbox's side of symbolize(): from one object's files to batches of names.
#pragma once

#include "archive/model/object_facts.h"
#include "base/os/sandbox.h"

struct resolve_request {
	const struct profile *profile;
	uint32_t object;
	const struct object_facts *facts;
	const uint64_t *offsets;
	size_t nr_offsets;
	unsigned nr_threads;
	bool without_dwarf;
	struct resolver *resolver; // private
};

/** The sizes of the object's files, sources aside. */
uint64_t resolve_input_size(const struct profile *profile, const struct object_facts *facts);

/** A job whose reply answers each offset, as in name_batch.h. It keeps @request. */
struct sandbox_job resolve_offsets_job(struct resolve_request *request);

/** A job whose reply answers the first offset of each symbol, with that symbol alone. */
struct sandbox_job resolve_symbols_job(struct resolve_request *request);

/** What the reply of resolve_code_job() holds: where the code is among the stored files. */
struct code_place {
	uint64_t start, size;  // in the blob
	uint64_t first_offset; // of the object, at @start
	uint32_t blob, machine, is_64_bit, big_endian;
};

struct sandbox_job resolve_code_job(struct resolve_request *request);
