// A code object's table of lines, in each of its three encodings.
#pragma once

#include "base/cursor.h"

/**
 * The line of the instruction at @offset, or 0 if @table ends before it. An instruction that the
 * compiler has added without a line gets that of the one before.
 */
uint32_t python_line(unsigned minor, struct cursor table, int32_t first_line, int32_t offset,
		     bool is_whole);
