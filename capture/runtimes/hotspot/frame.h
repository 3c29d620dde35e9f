// One frame in the code cache: what it is, and the steps that may lead to its caller.
#pragma once

#include "capture/runtimes/hotspot/blobs.h"

// DWARF's numbers for the registers that the interpreter gives a meaning.
enum {
	RAX = 0,
	RBX = 3,
	RBP = 6,
	R13 = 13
};

enum java_frame_kind {
	JAVA_UNKNOWN, // its code has gone
	JAVA_NATIVE,  // outside the code cache
	JAVA_COMPILED,
	JAVA_INTERPRETED,
	JAVA_IN_TRANSIT, // the interpreter is building or has left its frame
	JAVA_STUB,
	JAVA_TRAMPOLINE, // part of a compiled method, but between it and its callee
	JAVA_BARRIER,	 // where a virtual thread's frames end, if its outer ones are parked in the
			 // heap
	JAVA_CALL_STUB,	 // through which the JVM calls Java
};

struct java_frame {
	uint64_t pc, sp, fp; // the last is 0 if it is not known
	bool is_return;

	enum java_frame_kind kind;
	struct code_blob *blob;
	struct java_site site;	       // without a place if it is not known
	uint64_t key;		       // of its method, or 0
	struct java_sighting sighting; // of the blob or, if it is interpreted, the method
	bool is_exact; // the frame fits what was read in ways that chance would hardly give
};

#define MAX_MOVES 8

/** The likeliest first. */
struct moves {
	struct move list[MAX_MOVES];
	unsigned len;
};

static inline void moves_add(struct moves *moves, uint64_t pc, uint64_t sp, uint64_t fp)
{
	if (!pc || moves->len == MAX_MOVES)
		return;
	struct move *move = &moves->list[moves->len++];
	move->pc = pc;
	move->sp = sp;
	move->found = 1 << RBP;
	move->lost = ~move->found;
	move->sp_is_guessed = false;
	move->values[RBP] = fp;
}

/** A word of the stack's copy, or 0. */
static inline uint64_t stack_word(const struct walk *walk, uint64_t address)
{
	uint64_t word;
	return machine_read(walk->state, address, &word) ? word : 0;
}

/** A register at the walk's frame, or 0. */
static inline uint64_t register_value(const struct walk *walk, unsigned number)
{
	uint64_t value;
	return machine_get(walk->state, number, &value) ? value : 0;
}
