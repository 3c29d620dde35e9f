// A sampler's copy of Python frames, checked and named.
#pragma once

#include "capture/runtimes/python/item.h"
#include "capture/unwind/runtime_host.h"

#define LIMIT_PYTHON_SOURCE (8 * MIB)	 // of a file that is read for its outline
#define LIMIT_PYTHON_OUTLINES (16 * MIB) // that are kept for one process

struct python_frame {
	uint32_t place; // among the named frames; 0 if it is there only to mark an entry
	bool is_entry;	// the outermost in one call of the interpreter's loop
};

struct python_stack {
	GArray *frames; // the innermost first
	uint32_t nr_entries;
	enum frame_kind root; // as in a trace

	// Private.
	struct runtime_host *host;
	struct python_memo **memos;
	GString *name, *file;
	GHashTable *outlines; // by path; NULL where there is none
	size_t outlines_size;
};

void python_stack_init(struct python_stack *stack, struct runtime_host *host);
void python_stack_clear(struct python_stack *stack);

/** Replaces the frames by those in @copy, which must be of the version 3.@minor. */
void python_stack_read(struct python_stack *stack, struct cursor copy, unsigned minor);
