// What the program in the kernel and the recorder agree on.
//
// The program runs just before the kernel writes a sample, and puts the thread's live stack into
// the same ring, as a run of parcels. The sample itself is an ordinary one, with registers, kernel
// frames and an empty copy.
#pragma once

#include <stdint.h>

#define LIMIT_LIVE_STACK (1024 * 1024) // bytes copied for one sample
#define LIMIT_CHAIN 256		       // return addresses
#define PARCEL_CAPACITY (28 * 1024) // with its header, within the kernel's limit on a map's value

enum parcel_kind {
	PARCEL_STACK,	    // from the stack pointer up
	PARCEL_INTERRUPTED, // of the stack that a handler on a signal stack has left
	PARCEL_GOROUTINE, // of the stack of one that waits while its thread is on the system stack
	PARCEL_CHAIN,	  // the pc, and 64-bit return addresses along the frame pointers
	PARCEL_PYTHON,	  // of what capture/runtimes/python/copy.h gives

	// Reports, as in wait_parcel.h. Each follows the parcels of its stack, as a sample does.
	PARCEL_WAIT, // the running thread's wait has ended
	PARCEL_WAKE, // the running code is waking a thread
};

enum parcel_flag {
	PARCEL_IS_FIRST = 1 << 0,   // of its sample
	PARCEL_IS_OF_GO = 1 << 1,   // a stack of Go's runtime has been met
	PARCEL_IS_OF_WAIT = 1 << 2, // or of a wake-up: see wait_parcel.h
};

/** Its bytes follow. Pages that could not be read are in no parcel. */
struct parcel {
	uint64_t space;	   // stands for the address space
	uint64_t start;	   // the stack pointer
	uint64_t pc, link; // that such a goroutine has saved
	uint32_t offset;   // of the bytes, from there
	uint16_t size;
	uint8_t kind, flags;
};

/** Where a stack was found to end, as in struct stack_top. */
struct stack_hint {
	uint64_t end;
	uint32_t mark, mark_depth;
};

struct space_hint {
	uint64_t space;	       // the rest holds only for this one
	uint32_t reach;	       // how much to copy of a stack whose end is not known; 0 for all
	uint32_t chain_credit; // samples have a chain until this is 0
};

#define STACK_HINT_BITS 13
#define SPACE_HINT_BITS 10

/** The worker writes these, and is not trusted: they can only make a copy smaller. */
struct hints {
	struct stack_hint stacks[1 << STACK_HINT_BITS];
	struct space_hint spaces[1 << SPACE_HINT_BITS];
};

static inline uint64_t hint_index(uint64_t key, unsigned bits)
{
	return key * 0x9e3779b97f4a7c15 >> (64 - bits);
}

/** Stack pointers in the same 16 KiB share a hint. */
static inline struct stack_hint *stack_hint_at(struct hints *hints, uint64_t space, uint64_t sp)
{
	return &hints->stacks[hint_index(space ^ sp >> 14, STACK_HINT_BITS)];
}

static inline struct space_hint *space_hint_at(struct hints *hints, uint64_t space)
{
	return &hints->spaces[hint_index(space, SPACE_HINT_BITS)];
}
