// Where one build of V8 keeps things. Offsets count from an object's first byte.
#pragma once

#include "capture/unwind/runtime_file.h"

#define V8_MAX_BYTECODES 256
#define V8_OPERAND_SCALES 3

/** What a build publishes in its v8dbg_ symbols. */
struct v8_published {
	uint32_t code_type, instructions_type, bytecode_type, shared_type, scope_type, script_type;
	uint32_t debug_info_type, first_nonstring_type;
	uint32_t baseline_kind;
	uint32_t instructions_header, bytecode_header;
	uint32_t function_shared, shared_name, shared_script;
	uint32_t scope_first_variable;
	uint32_t deopt_literals, deopt_shared, deopt_inlinings; // indexes
};

/** What it does not. Whatever is read by these is checked against its known shape. */
struct v8_version {
	int32_t major, minor;
	uint8_t code_data, code_positions, code_instructions, code_flags, code_size;
	uint8_t bytecode_positions;
	uint8_t safepoint_count; // in the header of Maglev's table
	uint8_t page_heap;
	bool page_has_metadata; // page_heap counts from what the page's second word points to
	bool scope_has_place_first, wraps_shared;
};

struct v8_layout {
	int32_t major, minor;
	const struct v8_version *version; // NULL if this build cannot be read
	struct v8_published is;
	uint64_t builtins_offset, builtins_size; // in the file

	// A build that has lost their symbols has zeros here.
	uint32_t heap_collections; // where a heap counts its full collections
	uint8_t bytecode_sizes[V8_OPERAND_SCALES][V8_MAX_BYTECODES];
};

/** Returns NULL unless @file holds V8. The caller frees it. */
struct v8_layout *v8_layout_read(const struct runtime_file *file);

/** Returns NULL for a version that is not known. */
const struct v8_version *v8_version_find(int32_t major, int32_t minor);
