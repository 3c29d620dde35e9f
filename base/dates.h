// Times on the wall clock, as people type and read them. A date is nanoseconds since 1970, UTC.
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/** From @since on, up to but without @until. An end that is 0 is open. */
struct date_range {
	int64_t since, until;
};

static inline bool date_range_is_set(const struct date_range *range)
{
	return range->since || range->until;
}

/** Whether the range has any moment from the date @first up to and with @last. */
static inline bool date_range_meets(const struct date_range *range, int64_t first, int64_t last)
{
	return last >= range->since && (!range->until || first < range->until);
}

/**
 * Reads the two ends, either of which may be NULL, or fails with ERROR_USAGE. A time without a day
 * is the last such before @now or before a dated end; after a start, it is the first such.
 */
bool date_range_parse(const char *since, const char *until, int64_t now, struct date_range *range,
		      GError **error);

/** How many seconds the local zone is ahead of UTC at @date. */
int32_t date_local_offset(int64_t date);

/** Big enough for what the functions below write. They return @text. */
typedef char date_text[48];

/** ISO 8601 in the local zone: "2026-01-31T13:00:00+01:00", with a fraction if there is one. */
const char *date_iso(date_text text, int64_t date);

/** In the local zone, and readable by date_range_parse(): "2026-01-31 13:00:00.250 +01:00". */
const char *date_spell(date_text text, int64_t date, int nr_decimals);

/** Sorts closed @ranges, and makes one of those that are at most @slack apart. */
void date_ranges_join(GArray *ranges, int64_t slack);

/**
 * Returns, for a message, that nothing of @wanted is in the closed ranges @recorded and what is
 * there instead; or NULL if something is. It joins them. The caller frees the text.
 */
char *date_range_explain_miss(const struct date_range *wanted, GArray *recorded);
