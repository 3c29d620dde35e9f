// A function's bytecode or one piece of machine code, as it was read from the heap.
#pragma once

#include "capture/runtimes/v8/functions.h"

#define V8_REGEXP_MARK "[regular expression]"
#define V8_WASM_MARK "[WebAssembly]"

struct v8_body {
	uint64_t start; // the bytecode's object, or the first instruction
	uint32_t size;
	uint32_t prologue_size;	     // of machine code, up to where the frame pointer is set
	uint64_t code;		     // the object that describes machine code; else 0
	uint64_t shared, bytecode;   // the latter only if its frames hold it
	struct v8_function function; // its script is NULL for code that only has a mark
	struct v8_heap *heap;
	size_t memory;

	// The cache's.
	uint32_t era;
	bool was_alive;		    // in that era: it was read for a sample of it
	uint64_t since, checked_at; // times at which it was here

	// Private.
	GArray *rows, *inlinings;
};

/** What reading a body needs and adds to. */
struct v8_library {
	struct v8_reader reader;
	struct v8_scripts scripts;
	GHashTable *heaps;
};

// Bodies are counted references. Reading gives NULL for whatever lacks the shape of one.
void v8_body_unref(void *body);

/** @shared must be the function whose bytecode it is. */
struct v8_body *v8_body_read_bytecode(struct v8_library *library, uint64_t bytecode,
				      uint64_t shared);

/** The object that describes the machine code at @address, or 0. */
uint64_t v8_code_at(const struct v8_reader *reader, uint64_t address);

/** The bytecode that @code was compiled from if it is baseline code, or 0. */
uint64_t v8_code_bytecode(const struct v8_reader *reader, uint64_t code);

/** Baseline code does not know its function, and needs @shared as bytecode does. */
struct v8_body *v8_body_read_code(struct v8_library *library, uint64_t code, uint64_t shared);

/** Whether the heap still has what @body was read from, by a few of its words. */
bool v8_body_is_in_place(const struct v8_reader *reader, const struct v8_body *body);

/** The place, with its inlined calls, at @offset. That may lie outside, if it is not known. */
uint32_t v8_body_place(struct v8_body *body, struct named_frames *names, int64_t offset);

/** The function that stands for all code of one kind. */
uint32_t v8_mark(struct named_frames *names, const char *mark);
