// The figures and sentences that the text and the Markdown of a comparison share.
#pragma once

#include "analyze/views/diff/diff.h"
#include "base/quantity.h"

typedef char value_text[sizeof(quantity_text) + 8];

/** @unit is NULL for a percentage. A step has a sign, and is in points. Returns @text. */
const char *diff_format_value(value_text text, double value, const char *unit, bool step);

/** The unit of an event's rows, for diff_format_value(). */
static inline const char *diff_row_unit(const struct diff_event *event)
{
	return event->basis == BASIS_ABSOLUTE ? event->unit : NULL;
}

// The caller frees these.

/** "from 1.00 s to 1.35 s (+350 ms, +35.0%)" */
char *diff_describe_total(const struct diff_total *total);

/** "1 of 40 functions beyond noise", with @mark after that, and then the callers. */
char *diff_describe_count(const struct diff_event *event, const char *mark,
			  const char *caller_mark);

/** Which noise the intervals allow for. */
char *diff_describe_noise(const struct diff *diff, const struct diff_event *event);
