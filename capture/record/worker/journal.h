// Decides where the converter's output goes and when: flushes, fresh segments, rotation and the
// limit on size. Times are on the records' clock.
#pragma once

#include "capture/record/worker/answers.h"
#include "capture/record/worker/audit_book.h"
#include "capture/record/worker/describe.h"

struct journal {
	uint64_t nr_dropped;	 // samples and records whose loss the converter has not heard of
	bool is_full;		 // nothing more should be recorded
	int64_t rotation_asked;	 // the volume that holds this time is to end
	struct profile *profile; // that is being filled
	uint32_t source;

	// Private.
	struct answers *answers;
	struct description description;
	int64_t origin; // the start of this volume's source
	struct segment_writer *segment;
	uint32_t *series; // by event of the plan
	struct audit_book audit_book;
	int64_t volume_began, segment_began, flushed;
	uint64_t sample_bytes; // in this volume, about
	size_t flushed_memory;
};

/** Creates the first archive, and gives the converter its first profile. */
bool journal_open(struct journal *journal, const struct plan *plan, struct answers *answers,
		  int64_t origin, GError **error);

/** Says when sampling began. */
void journal_start(struct journal *journal, int64_t time);

/** Records what @notice says was lost since @since. */
void journal_note_losses(struct journal *journal, const struct notice *notice, int64_t since);

/** The time that the converter must not pass before journal_advance() has been told of it. */
int64_t journal_deadline(const struct journal *journal);

/** Says that the converter has reached @time. */
bool journal_advance(struct journal *journal, int64_t time, GError **error);

/** Writes the rest, and leaves the archive to the filer. Any failure shows in filer_free(). */
void journal_close(struct journal *journal, int64_t time);
