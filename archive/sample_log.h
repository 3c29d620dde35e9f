// A profile's samples in order of arrival, packed to about a dozen bytes each.
#pragma once

#include <glib.h>
#include <stdbool.h>

#include "archive/model.h"
#include "base/cursor.h"

struct sample_log {
	uint64_t len;

	// Private.
	uint8_t *bytes;
	size_t size, capacity;
	int64_t last_time;
};

/** A zeroed log is empty. Clearing leaves it so. */
void sample_log_clear(struct sample_log *log);
void sample_log_add(struct sample_log *log, const struct sample *sample, uint32_t nr_values);

/** Forgets the samples added since @earlier was copied from @log. */
void sample_log_rewind(struct sample_log *log, const struct sample_log *earlier);

/** Reads a log from its start. The log must not grow meanwhile. */
struct sample_reader {
	struct sample sample; // the current one; fields that it does not have are 0
	uint32_t nr_values;

	// Private.
	struct cursor in;
	int64_t last_time;
	int64_t values[LIMIT_SERIES_VALUES];
};

void sample_reader_init(struct sample_reader *reader, const struct sample_log *log);

/** Steps to the next sample. Returns false after the last. */
bool sample_reader_next(struct sample_reader *reader);
