// Numbers with units, as people type and read them.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// Times are in nanoseconds.
#define MILLISECOND ((int64_t)1000 * 1000)
#define SECOND (1000 * MILLISECOND)

/** "1.5" (seconds), "250ms", "10s", "5m", "2h" or "1d". Not negative. */
bool quantity_parse_duration(const char *text, int64_t *nanoseconds);

/** "4096", "32K", "1.5M" or "2GiB". Multiples are of 1024. */
bool quantity_parse_size(const char *text, uint64_t *bytes);

/** Big enough for what the functions below write. They return @text. */
typedef char quantity_text[48];

/** "1,234,567" */
const char *quantity_count(quantity_text text, int64_t count);

/** "1 sample", "1,234 samples". @noun is short, and has a regular plural. */
const char *quantity_counted(quantity_text text, int64_t count, const char *noun);

/** "12.3%", and never "0.0%" for something. */
const char *quantity_percent(quantity_text text, double percent);

/** Likewise for a bound, which is rounded up where it would be "<0.1%". */
const char *quantity_percent_bound(quantity_text text, double percent);

/** "1.50 s", "250 ms" */
const char *quantity_duration(quantity_text text, int64_t nanoseconds);

/** "11.2 MiB" */
const char *quantity_size(quantity_text text, int64_t bytes);

/** One of the above, as suits the @unit of an event. */
const char *quantity_of(quantity_text text, int64_t amount, const char *unit);

/** "2026-01-31T12:00:00Z", from nanoseconds since 1970. */
const char *quantity_date(quantity_text text, int64_t nanoseconds);

/** 0 if @whole is. */
static inline double percent_of(int64_t part, int64_t whole)
{
	return whole ? 100.0 * part / whole : 0;
}
