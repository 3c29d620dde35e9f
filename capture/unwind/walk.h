// One walk up a stack, and the single steps that it is made of.
#pragma once

#include "base/range_map.h"
#include "capture/unwind/generated.h"
#include "capture/unwind/machine_state.h"

/** Where the instructions have the last word over the tables. */
enum doubted {
	DOUBTED_NOWHERE,
	DOUBTED_IN_LEAF,
	DOUBTED_EVERYWHERE,
};

/** What is left of the kernel's walk along the frame pointers. */
struct chain {
	struct cursor rest;
	uint64_t fp; // of the record that has the next address
};

struct walk {
	struct unwinder *unwinder; // NULL to follow every rule in full
	struct machine_state *state;
	const struct architecture *architecture;
	struct range_map *space;
	const struct generated_finder *generated; // may be NULL
	bool interrupted;      // the pc is not a return address, so the frame may be half made
	bool sp_is_guessed;    // a frame pointer does not tell where an arm64 frame ends
	bool took_known_steps; // which lose the other registers
	bool must_restart;     // and then a rule came that may need those
	bool is_shaky;	       // a step was guessed whose stack pointer nothing vouches for
	bool has_gap;	       // the leaf's caller may be missing
	enum doubted doubted;
	bool has_overruled; // and that made a difference
	struct chain chain;
};

enum step {
	STEP_TAKEN,
	STEP_PAST_COPY,
	STEP_FAILED,
};

/** How well a supposed return address fits the code before it, the worst first. */
enum fit {
	FIT_WRONG,
	FIT_UNKNOWN,  // the code is not at hand
	FIT_POSSIBLE, // it follows a call
	FIT_PROVEN,   // which leads to the function
	FIT_END,      // nothing called: it is where a fiber ends, or null
};

/** A step that may be taken. */
struct move {
	uint64_t pc, sp;
	uint64_t found, lost; // a bit for each register; the rest are unchanged
	bool sp_is_guessed;
	enum fit fit;
	uint64_t values[MAX_REGISTERS];
};

/** The tables' rule at @address, which lies in @range. That may be NULL, and so may the rule. */
const struct unwind_rule *walk_rule_at(const struct walk *walk, const struct range *range,
				       uint64_t address);

/** The code at an address, and that address in the code's own terms. */
struct code_at {
	struct study *study; // NULL if the code is not at hand
	uint64_t address;
	bool is_mapped, is_generated;
};

struct code_at walk_code_at(const struct walk *walk, uint64_t address);

/** An address within the instruction at which the walk's frame is. */
static inline uint64_t walk_inside(const struct walk *walk)
{
	return walk->state->registers[walk->architecture->pc] - !walk->interrupted;
}

static inline bool walk_doubts_table(const struct walk *walk)
{
	return walk->doubted > (walk->interrupted ? DOUBTED_NOWHERE : DOUBTED_IN_LEAF);
}

/** The signature fills the bits above the address, of which kernels have 48 or fewer. */
static inline uint64_t walk_strip_signature(const struct walk *walk, uint64_t address)
{
	static const uint8_t address_bits[] = { 48, 47, 42, 39 };
	if (!walk->architecture->signs_return_addresses)
		return address;
	for (size_t i = 0; i < G_N_ELEMENTS(address_bits); i++) {
		uint64_t stripped = address & (((uint64_t)1 << address_bits[i]) - 1);
		if (range_map_find(walk->space, stripped))
			return stripped;
	}
	return address;
}

// These fill in a move, all but its fit, and change no register.
enum step walk_plan_by_rule(const struct walk *walk, const struct unwind_rule *rule,
			    struct move *move);
enum step walk_plan_by_frame_pointer(const struct walk *walk, struct move *move);

void walk_take(struct walk *walk, const struct move *move);

/**
 * Steps the chain past the frames that have been unwound, by repeating the kernel's walk inside
 * the copy. Fails unless that walk comes to the frame pointer at which we are.
 */
bool walk_join_chain(struct walk *walk);
