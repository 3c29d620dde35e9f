// Reads the calling thread's stack, whatever stack that is, without ever faulting.
#pragma once

#include "capture/samplers/heap/preload/system.h"

struct stack_extent {
	uintptr_t start;
	size_t size;
	bool is_readable; // for certain, all of it
};

/** What is worth copying from @sp upwards, within @limit. */
struct stack_extent stack_find(uintptr_t sp, size_t limit);

/** Returns how much of @extent could be copied. */
size_t stack_copy(void *to, struct stack_extent extent);

/** Whether the page of @address, which is a multiple of 8, can be read just now. */
bool memory_is_readable(uintptr_t address);

void memory_copy(void *to, uintptr_t from, size_t size);

/** Copies from anywhere. Returns how much, up to the first bad page. */
size_t memory_copy_by_kernel(void *to, uintptr_t from, size_t size);
