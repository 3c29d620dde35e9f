// Works out the rule at an address from the instructions around it.
#pragma once

#include "capture/unwind/code/instruction.h"
#include "capture/unwind/unwind_rule.h"

#define LIMIT_PROLOGUE_DISTANCE 16384 // bytes

enum guess_method {
	GUESS_BY_NEAR_RETURN, // on to a return, past no call
	GUESS_BY_RETURN,
	GUESS_BY_TAIL_CALL,  // on to an indirect jump, as if it were one
	GUESS_BY_PROLOGUE,   // from what looks like the function's start
	GUESS_FRAMELESS,     // as if the function had just been called
	GUESS_BY_FRAME_SIZE, // as by the prologue, but without the frame pointer
	NR_GUESS_METHODS
};

enum trust {
	TRUST_WEAK,
	TRUST_LIKELY,  // unless a call on the way never returns
	TRUST_CERTAIN, // the processor could take that very way
};

struct guess {
	struct unwind_rule *rule; // NULL if the method gives none
	enum trust trust;
};

/** @address is that of the next instruction to run. The caller frees the rule with g_free(). */
struct guess guess_rule(const struct code *code, enum guess_method method, uint64_t address,
			bool is_after_call);
