// A profile's samples in order of arrival. They are packed in blocks, column by column, so that a
// sample takes about ten bytes and a field that does not vary takes none.
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <string.h>

#include "archive/model/rows.h"

#define SAMPLE_BLOCK_LEN 128

enum block_column {
	BLOCK_SERIES,
	BLOCK_STACK,
	BLOCK_THREAD,
	BLOCK_LABELS,
	BLOCK_HAS,
	BLOCK_CPU,
	BLOCK_TIME,
	BLOCK_DURATION,
	BLOCK_COUNT,
	BLOCK_NR_VALUES,
	BLOCK_FIRST_VALUE,
};

/** Some samples, with a column for each field of struct sample. What a sample lacks is 0. */
struct sample_block {
	uint32_t len;
	uint32_t nr_values; // the most that any of them has; later columns are not in use
	uint64_t columns[BLOCK_FIRST_VALUE + LIMIT_SERIES_VALUES][SAMPLE_BLOCK_LEN];
};

/** @len is at least 1. */
static inline bool block_column_is_uniform(const uint64_t *column, uint32_t len)
{
	return memcmp(column, column + 1, (len - 1) * sizeof(*column)) == 0;
}

struct sample_log {
	uint64_t len;
	size_t size;	  // about how many bytes they take when packed
	double magnitude; // about the sum of all their counts and values, signs aside

	// Private.
	uint8_t *bytes;
	size_t nr_bytes, capacity;
	uint64_t nr_packed;
	struct sample_block *open; // the samples after those, or NULL
	uint32_t *stack_ids;	   // the new id of each stack in the first blocks, or NULL
	size_t renumbered_bytes;   // of those blocks
	bool borrows_bytes, borrows_ids;
};

/** A zeroed log is empty. Clearing leaves it so. */
void sample_log_clear(struct sample_log *log);

/** Makes a log with the samples of @lender, which are copied only if more are packed. */
void sample_log_borrow(struct sample_log *log, const struct sample_log *lender);

void sample_log_add(struct sample_log *log, const struct sample *sample, uint32_t nr_values);

/** @block is not empty. */
void sample_log_add_block(struct sample_log *log, const struct sample_block *block);

/** Gives each sample so far the stack ids[its stack], without a pass over them. Takes @ids. */
void sample_log_renumber_stacks(struct sample_log *log, uint32_t *ids);

/** Forgets the samples added since @earlier was copied from @log. */
void sample_log_rewind(struct sample_log *log, const struct sample_log *earlier);

/** Reads a log from its start. The log must not grow meanwhile. */
struct sample_reader {
	struct sample sample; // the current one; fields that it does not have are 0
	uint32_t nr_values;

	// Private.
	const struct sample_log *log;
	size_t offset; // of the next block
	uint32_t next; // in this one
	int64_t values[LIMIT_SERIES_VALUES];
	struct sample_block block;
};

void sample_reader_init(struct sample_reader *reader, const struct sample_log *log);

/** For sample_reader_next(). */
bool sample_reader_refill(struct sample_reader *reader);

/** Steps to the next sample. Returns false after the last. */
static inline bool sample_reader_next(struct sample_reader *reader)
{
	if (G_UNLIKELY(reader->next == reader->block.len) && !sample_reader_refill(reader))
		return false;
	uint32_t row = reader->next++;
	uint64_t(*columns)[SAMPLE_BLOCK_LEN] = reader->block.columns;
	reader->sample = (struct sample){
		.series = columns[BLOCK_SERIES][row],
		.stack = columns[BLOCK_STACK][row],
		.thread = columns[BLOCK_THREAD][row],
		.labels = columns[BLOCK_LABELS][row],
		.has = columns[BLOCK_HAS][row],
		.cpu = columns[BLOCK_CPU][row],
		.time = columns[BLOCK_TIME][row],
		.duration = columns[BLOCK_DURATION][row],
		.count = columns[BLOCK_COUNT][row],
		.values = reader->values,
	};
	reader->nr_values = columns[BLOCK_NR_VALUES][row];
	for (uint32_t i = 0; i < reader->nr_values; i++)
		reader->values[i] = columns[BLOCK_FIRST_VALUE + i][row];
	return true;
}
