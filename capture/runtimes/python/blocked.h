// The Python frames of a thread that was found asleep, and so was never sampled. They stand still,
// and can be read at leisure.
#pragma once

#include "capture/runtimes/python/layout.h"
#include "capture/unwind/runtime_host.h"

/**
 * Copies those of the host's present sample to @out, which has room for LIMIT_PYTHON_COPY. Returns
 * their size, which is 0 if the thread has run since its native stack was read.
 */
size_t python_copy_blocked(struct runtime_host *host, const struct python_layout *layout,
			   uint8_t *out);
