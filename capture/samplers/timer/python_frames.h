// Copies the Python frames of a thread that is stopped.
#pragma once

#include <sys/types.h>

#include "capture/runtimes/python/item.h"

/** @out has room for LIMIT_PYTHON_COPY. Returns how much it has put there. */
size_t python_frames_copy(pid_t tid, uint64_t thread_pointer, void *out);
