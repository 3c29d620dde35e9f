// A function that a runtime has compiled, with what its jitdump holds for unwinding it.
#pragma once

#include "capture/unwind/code/study.h"

struct generated;
struct runtime_host;

/** Takes over both. @eh_frame may be empty. */
struct generated *generated_new(GBytes *instructions, GBytes *eh_frame,
				const struct architecture *architecture);
void generated_free(struct generated *function); // @function may be NULL

// Addresses count from the function's start.

/** Returns NULL if there is none. It lasts until the next call. */
const struct unwind_rule *generated_rule(struct generated *function, uint64_t offset);
struct study *generated_study(const struct generated *function);

/** Those of one process, at the time of one sample. */
struct generated_finder {
	/** Unless NULL, returns the function at @address, until the next call, or NULL. */
	struct generated *(*find)(void *user, const struct architecture *architecture,
				  uint64_t address, uint64_t *offset);
	void *user;
	struct runtime_host *host; // or NULL
};
