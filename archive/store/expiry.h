// Removes a store's oldest pieces, and the files that no piece needs. It goes by names, sizes and
// the pieces' lists of files, and opens no archive, so it may run with privileges. Whatever a
// reader or a recorder has locked stays.
#pragma once

#include "archive/store/layout.h"

struct expiry {
	int64_t now;	   // nanoseconds since 1970
	int64_t max_age;   // or 0
	uint64_t max_size; // or UINT64_MAX
	uint64_t wanted;   // bytes to free whatever the store's size

	// The user's limit, below which max_size leaves some room; or 0. If other runs are at work,
	// and all that is in use exceeds it, then max_size counts and removes only what is @run's.
	uint64_t bound, run;

	// The results, in bytes of disk.
	uint64_t size, freed;
	bool is_bound_too_low; // what is in use exceeds it
};

/** Nothing is removed on a guess: it fails, with errno set, if the store cannot be listed. */
bool store_expire(int root, struct expiry *expiry);
