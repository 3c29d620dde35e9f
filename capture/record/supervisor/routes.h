// The ways to open the file behind a mapping. The worker checks what they give.
#pragma once

#include "capture/record/protocol.h"
#include "capture/record/supervisor/view.h"

struct mapped_place {
	pid_t pid;
	uint64_t start, size;
	const char *path;
	const struct view *view;
};

/** Returns a descriptor, or -1 with errno set. */
int route_open(enum route route, const struct mapped_place *place);
