// What a run of instructions does to the registers and the stack, in terms of the registers at its
// start, and the rule for unwinding that follows from it.
#pragma once

#include "capture/unwind/code/instruction.h"
#include "capture/unwind/unwind_rule.h"

#define MAX_LOADS 2
#define MAX_STORES 24

/** origin + offsets[0]; then, for each load, the word at that address + the next offset. */
struct value {
	uint16_t origin; // a register at the start; higher numbers stand for unknown values
	uint16_t nr_loads;
	uint32_t offsets[MAX_LOADS + 1]; // signed, and wrapping
};

struct path {
	const struct architecture *architecture;
	uint64_t address; // of the next instruction
	uint16_t last_origin;
	bool has_called;
	bool is_leaving;	 // since its last call, the stack has last shrunk
	bool is_doubtful;	 // it went on behind an indirect jump
	struct value sp_at_call; // the last
	unsigned nr_stores;
	struct value registers[MAX_REGISTERS];
	struct {
		struct value address, value;
	} stores[MAX_STORES];
};

void path_init(struct path *path, const struct architecture *architecture, uint64_t address);

/** Applies @instruction and steps behind it. A call is taken to return. */
void path_run(struct path *path, const struct instruction *instruction);
void path_note_call(struct path *path);

/** Whether a return at its end would find the stack pointer where its last call left it. */
bool path_called_without_frame(const struct path *path);

// Each returns a rule that the caller frees with g_free(), or NULL.

/** The rule at the start of a path that ends in @leaving, a return or a tail call. */
struct unwind_rule *path_rule_at_start(struct path *path, const struct instruction *leaving);

/** The rule at the end of a path that starts where a function does. */
struct unwind_rule *path_rule_at_end(const struct path *path, bool lacks_fp);
