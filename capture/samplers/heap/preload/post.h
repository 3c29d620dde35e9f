// The library's end of the mailbox.
#pragma once

#include "capture/samplers/heap/mailbox.h"
#include "capture/samplers/heap/preload/system.h"

/** As in struct heap_sample. */
struct caller {
	uint64_t pc, sp, preserved[HEAP_NR_PRESERVED];
};

/** Maps the mailbox, if it can be had. No descriptor stays open. */
void post_open(void);

/** The mailbox, or NULL if nobody is recording. */
struct mailbox *post_mailbox(void);

/** Whether a program that was started now could load this library, and would be recorded. */
bool post_is_reachable(void);

/** Sends a record that is not a sample. */
void post_brief(enum heap_record_kind kind, uintptr_t address, uint64_t time);

/** Returns false, and counts it as lost, if there is no room. */
bool post_sample(uintptr_t address, uint64_t size, struct heap_odds odds,
		 const struct caller *caller);
