// Holds more descriptors than the limit allows. The limit is a process's, so those past half of it
// are handed to lockers: child processes that only keep them and lend them back, and end with us.
// Safe to use from several threads. A forked child has no access to its parent's lockers.
#pragma once

#include <glib.h>
#include <stdint.h>

/**
 * Takes @fd and returns a ticket for it, which is @fd itself while descriptors are plenty or no
 * locker can be had. A ticket is negative only if @fd is. Keeps errno.
 */
int locker_deposit(int fd);

/**
 * Returns the descriptor of @ticket, or -1. If it had to be fetched it is also put in *@loan, for
 * the caller to close: `AUTO_CLOSE int loan = -1; read(locker_borrow(ticket, &loan), ...)`.
 */
int locker_borrow(int ticket, int *loan);

// The next two take an array whose elements each have a ticket at @offset. Lockers do the work,
// many tickets at a time: on a busy machine, a round trip for each would take seconds.

/** Calls ioctl() with @request and 0 on each. */
void locker_control_all(const GArray *array, size_t offset, unsigned long request);

struct locker_reading {
	uint64_t words[4]; // zeros past what was read
	int error;	   // an errno, or 0
};

/** Calls read() once on each. The caller frees the result. */
struct locker_reading *locker_read_all(const GArray *array, size_t offset);

/** Closes the descriptor of *@ticket, if any, and sets that to -1. */
void locker_discard(int *ticket);

/** Returns the descriptor of *@ticket for good, or -1, and sets that to -1. */
int locker_withdraw(int *ticket);
