// Keeps a converter told where the running kernel and its modules are in memory. No record says
// that a module has gone, and the next one is likely to get its addresses.
#pragma once

#include "capture/convert/converter.h"
#include "capture/record/requests.h"

struct kernel_watch {
	struct converter *converter;
	struct requests *requests;

	// Private.
	char *modules;	      // their names and addresses as last told, or NULL if never
	uint64_t nr_uevents;  // when they were last compared
	int64_t unchanged_at; // when they were last seen to be the same
	bool has_changed;
};

void kernel_watch_clear(struct kernel_watch *watch);

/** Tells the converter the kernel's present symbols and modules. */
void kernel_watch_refresh(struct kernel_watch *watch);

/** Call it before the converter advances to @time. */
void kernel_watch_advance(struct kernel_watch *watch, int64_t time);
