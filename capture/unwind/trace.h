// The addresses of one call stack, innermost first, before they are given their objects.
#pragma once

#include <stdbool.h>

#include "archive/model/rows.h"

#define TRACE_CAPACITY (LIMIT_STACK_DEPTH - 1) // leaves room for the mark at the root

enum address_realm {
	REALM_USER,
	REALM_KERNEL,
	REALM_FOREIGN, // a guest or a hypervisor
	REALM_GAP,     // no address: frames are missing here, and the root says so too
	REALM_NAMED,   // the address is a place among its process's named frames
	REALM_MARK,    // the address is an enum trace_mark
};

/** A frame that stands for no code. */
enum trace_mark {
	MARK_THROTTLED,
	MARK_NEW_THREAD,
	MARK_OWN_COST,
};

struct trace_entry {
	uint64_t address;
	uint8_t realm; // enum address_realm
	bool is_return;
};

/** Where the outermost frame of a stack begins, and a mark by which to know that stack again. */
struct stack_top {
	uint64_t end;	     // 0 if it is not known
	uint32_t mark;	     // the low half of the return address into that frame
	uint32_t mark_depth; // how far below the end it is stored
};

struct trace {
	struct trace_entry *entries;
	uint32_t len;
	enum frame_kind root; // FRAME_TRUNCATED, FRAME_UNWIND_FAILED, or 0 if the stack is whole
	struct stack_top top;
	uint64_t cookie; // of the deferred chain that has its user frames, or 0
};

/** The entries must have room for TRACE_CAPACITY. Past that, marks the trace and returns false. */
static inline bool trace_add(struct trace *trace, uint64_t address, enum address_realm realm,
			     bool is_return)
{
	if (trace->len == TRACE_CAPACITY) {
		trace->root = FRAME_TRUNCATED;
		return false;
	}
	trace->entries[trace->len++] = (struct trace_entry){ address, realm, is_return };
	return true;
}
