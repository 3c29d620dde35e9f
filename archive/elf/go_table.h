// Reads Go's table of functions: their names, and for each instruction its line, its inlined calls
// and the size of its frame. The layouts are those of pcHeader, functab, _func and inlinedCall in
// Go's runtime package. Nothing in the table is trusted.
#pragma once

#include "archive/elf/go_module.h"
#include "base/cursor.h"

#define GO_MAGIC_1_18 0xfffffff0
#define GO_MAGIC_1_20 0xfffffff1

#define LIMIT_GO_STEPS 1000000 // changes of line, or of another value, in one function

struct go_table {
	uint64_t text;
	uint32_t nr_functions;

	// Private.
	bool has_start_lines;
	uint8_t instruction_unit;
	struct cursor names, units, files, values, functions;
};

enum go_function_flag {
	GO_IS_OUTERMOST = 1 << 0,
	GO_WRITES_SP = 1 << 1, // in ways that its frame sizes do not tell
};

struct go_function {
	uint64_t start, end; // link-time
	const char *name;
	uint32_t line; // 0 before Go 1.20
	uint8_t flags;

	// Private.
	uint32_t frame_sizes, files, lines, inline_indexes, unit, inline_tree;
};

/** One of the functions whose code is at an address. */
struct go_scope {
	const char *name, *file; // the file may be NULL
	uint32_t start_line;	 // 0 before Go 1.20
	uint32_t line;
};

/** @bytes, which must outlast @table, are those that @module points to. */
bool go_table_open(struct go_table *table, const struct go_module *module, const void *bytes);

bool go_table_function(const struct go_table *table, uint32_t index, struct go_function *function);
bool go_table_find(const struct go_table *table, uint64_t address, struct go_function *function);

/** How far the stack pointer has moved down since the function's start; negative if unknown. */
int32_t go_table_frame_size(const struct go_table *table, const struct go_function *function,
			    uint64_t address);

/** The line at @address, in the innermost function there; or 0. */
uint32_t go_table_line(const struct go_table *table, const struct go_function *function,
		       uint64_t address);

/**
 * Fills in up to LIMIT_INLINE_DEPTH @scopes, the innermost first, and returns how many: none if the
 * table is inconsistent. @function_data are the bytes at the module's address of that name.
 */
unsigned go_table_scopes(const struct go_table *table, const struct go_function *function,
			 uint64_t address, struct cursor function_data, struct go_scope *scopes);
