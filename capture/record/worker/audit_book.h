// Turns the meter's running totals into the audit rows of each flush, so that a rotated archive,
// or what a killed recorder leaves, has the kernel's count for just the samples that it holds.
#pragma once

#include "archive/model/profile.h"
#include "capture/record/requests.h"

struct audit_book {
	// Private.
	struct requests *requests;
	unsigned nr_events;
	struct audit *written; // by event: the totals up to the last flush
	int64_t *edges;	       // by event: how far off the CPU time at that flush may be
};

void audit_book_init(struct audit_book *book, struct requests *requests, unsigned nr_events);
void audit_book_clear(struct audit_book *book);

/** Adds the rows for the stretch from @since to @until. @series has an id, or 0, for each event. */
void audit_book_write(struct audit_book *book, struct profile *profile, const uint32_t *series,
		      int64_t origin, int64_t since, int64_t until);

/** Says that the rows to come go into another archive. */
void audit_book_turn_page(struct audit_book *book);
