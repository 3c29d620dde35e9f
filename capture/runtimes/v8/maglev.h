// Maglev's code has no table of positions. Each of its checks and calls has an exit to the
// interpreter, though, and that has one. An instruction gets the position of the nearest of those.
#pragma once

#include "capture/runtimes/v8/positions.h"

struct maglev_code {
	struct cursor instructions;
	struct cursor safepoints; // from the table's count on
	size_t safepoints_header; // the bytes from there to its first entry
	struct cursor relocations;
	uint32_t first_exit; // an offset in the instructions
};

/** Returns rows as v8_rows_decode() does. */
GArray *v8_rows_for_maglev(const struct maglev_code *code);
