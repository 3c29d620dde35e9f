// What unwinding and naming need to know about one machine instruction: its length, where it leads,
// and what it does to the general registers. Registers have their DWARF numbers.
#pragma once

#include "base/cursor.h"

#define MAX_INSTRUCTION_SIZE 15
#define NO_REGISTER 0xff

enum flow {
	FLOW_NEXT,
	FLOW_BRANCH, // to the target, or on
	FLOW_JUMP,
	FLOW_CALL,
	FLOW_INDIRECT_CALL,
	FLOW_INDIRECT_JUMP, // a switch, or a tail call
	FLOW_LINKED_JUMP,   // to another function, as from a PLT
	FLOW_RETURN,
	FLOW_SYSTEM_CALL,
	FLOW_TRAP, // nothing comes after it
};

enum effect_kind {
	EFFECT_SET,	 // subject = base + offset; without a base, a constant
	EFFECT_LOAD,	 // subject = the word at base + offset
	EFFECT_STORE,	 // the word at base + offset = subject; without one, anything
	EFFECT_ADD,	 // subject = base + other
	EFFECT_SUBTRACT, // subject = base - other
};

struct effect {
	uint8_t kind; // enum effect_kind
	uint8_t subject, base, other;
	int32_t offset;
};

struct instruction {
	uint8_t size;
	uint8_t flow;		 // enum flow
	uint8_t return_register; // of a FLOW_RETURN; NO_REGISTER: the stack
	bool is_padding;
	bool is_entry; // of the kinds that mark where a call may land
	uint8_t nr_effects;
	struct effect effects[3]; // in order
	uint64_t clobbers;	  // a bit for each register that then gets some other value
	uint64_t target;
};

// Each returns false if @in does not start with a whole instruction that it knows.
bool x86_decode(struct cursor in, uint64_t address, bool is_64_bit, struct instruction *out);
bool arm64_decode(struct cursor in, uint64_t address, struct instruction *out);

static inline void instruction_add(struct instruction *instruction, enum effect_kind kind,
				   unsigned subject, unsigned base, int32_t offset)
{
	instruction->effects[instruction->nr_effects++] =
		(struct effect){ kind, subject, base, .offset = offset };
}

static inline bool instruction_is_call(const struct instruction *instruction)
{
	return instruction->flow == FLOW_CALL || instruction->flow == FLOW_INDIRECT_CALL;
}

/** Whether the one behind it may run next, if only when a call has returned. */
static inline bool instruction_goes_on(const struct instruction *instruction)
{
	return instruction->flow == FLOW_NEXT || instruction->flow == FLOW_BRANCH ||
	       instruction->flow == FLOW_SYSTEM_CALL || instruction_is_call(instruction);
}
