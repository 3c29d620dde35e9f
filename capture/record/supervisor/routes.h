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

/**
 * Lets ROUTE_OUR_PATH give the nameless file @fd, which targets map as @path, until that is NULL.
 * No other thread may be running.
 */
void route_set_own_file(const char *path, int fd);
