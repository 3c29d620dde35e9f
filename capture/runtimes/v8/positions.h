// V8's tables from offsets in bytecode or machine code to positions in scripts.
#pragma once

#include "base/cursor.h"
#include "capture/runtimes/v8/layout.h"

#define V8_NOT_INLINED (-1)

struct v8_position {
	int32_t in_script; // or -1
	int32_t inlining;  // an index into the code's inlined calls, or V8_NOT_INLINED
};

/** Holds from its offset to that of the next row. */
struct v8_row {
	int32_t offset;
	struct v8_position position;
	uint32_t place; // the caller's, and 0 at first
};

struct v8_position v8_position_unpack(uint64_t bits);

/** Returns the rows, in order, of a table for @size bytes. There are none if it does not fit. */
GArray *v8_rows_decode(struct cursor table, uint32_t size);

/**
 * Returns the rows for @size bytes of baseline code, given the @rows of its @bytecode and the
 * @table of how much code each bytecode became. There are none if these do not fit each other.
 */
GArray *v8_rows_for_baseline(const struct v8_layout *layout, const GArray *rows,
			     struct cursor bytecode, struct cursor table, uint32_t size);

/** The row that holds at @offset, or NULL. */
struct v8_row *v8_row_at(const GArray *rows, int64_t offset);
