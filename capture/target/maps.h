// The text of /proc/PID/maps.
#pragma once

#include "capture/shared/mapping.h"

/**
 * Calls @take for each executable mapping, in order of address. It has no time, and its path lies
 * in @text, which is changed. Lines that make no sense are skipped.
 */
void maps_for_each(char *text, int32_t pid, void (*take)(const struct mapping *, void *user),
		   void *user);

struct maps_line {
	struct mapping mapping;
	bool is_executable;
};

/** Likewise, but returns a struct maps_line for every mapping. */
GArray *maps_read(char *text, int32_t pid);
