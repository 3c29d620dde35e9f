// A thread at one of its frames: the registers known so far, and the copy of its stack.
#pragma once

#include <elfutils/libdw.h>

#include "base/cursor.h"
#include "capture/unwind/architecture.h"

// How far below the stack pointer a function may keep values. The kernel does not copy them.
#define RED_ZONE_SIZE 128

/** A second stack that the thread has left and will come back to, if the sampler could find it. */
struct parked_stack {
	struct cursor bytes;
	uint64_t address;
	uint64_t sp, pc, link; // as they were saved; each may be 0
};

struct machine_state {
	const struct architecture *architecture;
	uint64_t registers[MAX_REGISTERS];
	uint64_t known; // a bit for each register
	struct cursor stack;
	uint64_t stack_address;
	bool read_past_copy; // memory was wanted that is not in the copy
	bool has_left_copy;  // for another stack
	struct parked_stack parked;
	bool read_red_zone;	 // and it was there
	uint64_t red_zone_guess; // what any word there is taken to be, unless 0
};

static inline bool machine_get(const struct machine_state *state, uint64_t number, uint64_t *value)
{
	if (number >= MAX_REGISTERS || !(state->known >> number & 1))
		return false;
	*value = state->registers[number];
	return true;
}

static inline void machine_set(struct machine_state *state, unsigned number, uint64_t value)
{
	state->registers[number] = state->architecture->word_size == 8 ? value : (uint32_t)value;
	state->known |= (uint64_t)1 << number;
}

static inline bool machine_is_red_zone(const struct machine_state *state, uint64_t address)
{
	return state->stack_address - address - 1 < RED_ZONE_SIZE;
}

/** Reads the word at @address from the copy. */
static inline bool machine_read(struct machine_state *state, uint64_t address, uint64_t *value)
{
	unsigned word_size = state->architecture->word_size;
	uint64_t offset = address - state->stack_address, size = cursor_left(&state->stack);
	if (G_UNLIKELY(offset > size || size - offset < word_size)) {
		state->read_past_copy = true;
		state->read_red_zone = machine_is_red_zone(state, address);
		*value = state->red_zone_guess;
		return state->read_red_zone && *value;
	}
	struct cursor in = cursor_over(state->stack.at + offset, word_size);
	in.big_endian = state->stack.big_endian;
	*value = cursor_word(&in, word_size);
	return true;
}

#define LIMIT_EXPRESSION_STEPS 1000
#define LIMIT_EXPRESSION_DEPTH 64

/** Runs a DWARF expression of call frame information, as libdw gives it. */
bool machine_evaluate(struct machine_state *state, const Dwarf_Op *ops, size_t nr_ops, uint64_t cfa,
		      uint64_t *result);
