// Advisory locks on single bytes of a file, which need not be that long. They belong to the open
// file, so one descriptor holds any number, and they end when its last copy is closed.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// These return false with errno set. An exclusive lock needs a file that is open for writing.

/** Waits for an exclusive lock to end. */
bool byte_lock_share(int fd, int64_t offset);

/** Exclusive. Unless it @waits, it fails where another holds any lock. */
bool byte_lock_take(int fd, int64_t offset, bool waits);

void byte_lock_release(int fd, int64_t offset);

/** Whether another open file holds any lock there. */
bool byte_lock_is_held(int fd, int64_t offset);
