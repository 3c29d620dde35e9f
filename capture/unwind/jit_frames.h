// The .eh_frame of one JIT function, as a jitdump has it. libdw reads rules only from whole ELF
// files, and a stranger's only in a sandbox; these are a few dozen bytes, by the thousand.
#pragma once

#include "capture/unwind/unwind_rule.h"

/**
 * Returns the rule at @offset in a function of @code_size bytes, which the caller frees. It is NULL
 * if there is none, or if it takes a DWARF expression.
 */
struct unwind_rule *jit_frames_rule(struct cursor eh_frame, uint64_t code_size, uint64_t offset,
				    const struct architecture *architecture);
