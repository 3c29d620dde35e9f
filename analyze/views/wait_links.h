// Who waited, on which lock, and what ended the wait.
#pragma once

#include "analyze/views/thread_times.h"

/** Of stacks or, when they are folded, of the sites that wait_callers_sites() gives for those. */
struct wait_link {
	uint32_t waiter;
	uint32_t waker;	   // only if @cause is NULL
	bool is_idle;	   // the threads that waited are; see thread_times.h
	const char *lock;  // or ""
	const char *cause; // in words, where no thread of the target is known to have ended it
	struct cost cost;
};

struct wait_links {
	GArray *links; // of struct wait_link: the idle ones last, and otherwise the heaviest first
	int64_t total;
	bool has_wakers; // they were recorded

	GHashTable *words; // private
};

bool wait_links_exist(const struct profile *profile);

/**
 * A link counts if either of its ends is selected, whatever the choice of events. @times may be
 * NULL. Returns NULL if no waits were recorded.
 */
struct wait_links *wait_links_build(const struct analysis *analysis,
				    const struct thread_times *times, bool is_folded);
void wait_links_free(struct wait_links *links);
typedef struct wait_links WaitLinks;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(WaitLinks, wait_links_free)
