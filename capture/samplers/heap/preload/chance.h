// Each thread counts down to its next sampled byte.
#pragma once

#include "capture/samplers/heap/preload/post.h"

/** One more than the bytes that come before that one; 0 until it has been drawn. */
extern __attribute__((visibility("hidden"))) PER_THREAD uint64_t chance_countdown;

/** All that most allocations cost. If it returns false, call chance_decide(). */
static inline bool chance_passes_over(uint64_t size)
{
	if (RARELY(size >= chance_countdown))
		return false;
	chance_countdown -= size;
	return true;
}

/** Whether to sample an allocation of @size bytes, and with what @odds. */
bool chance_decide(uint64_t size, struct heap_odds *odds);

/** For the child of a fork, which would otherwise choose as its parent and siblings do. */
void chance_forget(void);
