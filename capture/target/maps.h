// The text of /proc/PID/maps.
#pragma once

#include "capture/shared/mapping.h"

struct maps_line {
	struct mapping mapping;
	bool is_executable;
};

/**
 * Returns a struct maps_line for each mapping, in order of address. It has no time, and its path
 * lies in @text, which is changed and may be NULL. Lines that make no sense are skipped.
 */
GArray *maps_read(char *text, int32_t pid);
