// The bodies that one process's samples have met. The heap is read some time after a sample, so a
// body is given only if it is what the sample saw, and not a successor at the same address.
#pragma once

#include "capture/runtimes/v8/body.h"

#define LIMIT_V8_MEMORY (64 * MIB) // past this, all is forgotten and read anew

/** What a sampled frame holds. Each may be 0, or some other value in a frame of another kind. */
struct v8_slots {
	uint64_t closure, bytecode;
};

struct v8_bodies;

struct v8_bodies *v8_bodies_new(struct v8_reader reader);
void v8_bodies_free(struct v8_bodies *bodies);

/** Whether it is time to start afresh, before the next sample. */
bool v8_bodies_are_full(const struct v8_bodies *bodies);

// These return NULL or a body that lasts until the next call.

struct v8_body *v8_bodies_find_code(struct v8_bodies *bodies, uint64_t address,
				    const struct v8_slots *slots);
struct v8_body *v8_bodies_find_bytecode(struct v8_bodies *bodies, const struct v8_slots *slots);
