// A jitdump's table of the source lines of one function.
#pragma once

#include "base/cursor.h"
#include "capture/runtimes/jit/functions.h"

/**
 * Returns an array of struct jit_line. @in is at the count of entries, whose addresses count from
 * @base. The name and size of @function must be set.
 */
GArray *jit_lines_read(struct cursor in, uint64_t base, const struct jit_function *function,
		       bool is_v8, struct jit_functions *all);
