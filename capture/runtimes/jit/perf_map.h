// Follows a perf map as it grows: lines of "START SIZE NAME", the numbers in hex.
#pragma once

#include "capture/runtimes/jit/functions.h"

/** A zeroed one is at the start of the file. */
struct perf_map {
	uint64_t position;
	char tail[64]; // the bytes before that position, by which a rewritten file is noticed
	size_t tail_size;
};

/** Adds the lines that are new in @fd. An unfinished last line counts only if @is_final. */
void perf_map_read(struct perf_map *map, int fd, bool is_final, struct jit_functions *functions);
