// Finds a frame's caller where the tables have no rule, or one that may be wrong. Whatever is
// guessed is checked against the instruction before the return address.
#pragma once

#include "capture/unwind/walk.h"

/** Judges a return address by the call before it, and where that leads: to @callee, unless 0. */
enum fit caller_fit(const struct walk *walk, uint64_t return_address, uint64_t callee);

/** Whether the walk's frame, which has no rule, is the code that starts a thread. */
bool caller_is_absent(const struct walk *walk);

/** For a frame without a rule. */
enum step caller_guess(struct walk *walk, struct move *move);

/** For a frame whose rule wants a stack pointer that was saved in the red zone. */
bool caller_find_saved_sp(struct walk *walk, struct move *move);

/** Replaces @move, which the tables gave with @result, if the instructions clearly differ. */
bool caller_overrule(struct walk *walk, enum step result, struct move *move);

/**
 * For a frame whose rule gave @result, and no @move that fits. With @has_frame_record, the rule
 * said that the function keeps a frame pointer.
 */
enum step caller_mend(struct walk *walk, enum step result, bool has_frame_record,
		      struct move *move);

/** Whether the guessed @move passes over what may be a return address into unseen code. */
bool caller_may_be_skipped(const struct walk *walk, const struct move *move);
