// The three layouts of `opar count`.
#pragma once

#include "capture/counting/counting.h"
#include "cli/common/output.h"
#include "formats/out/encoders/json_stream.h"

enum count_format {
	COUNT_TEXT,
	COUNT_CSV,
	COUNT_JSON,
};

struct count_report {
	enum count_format format;
	const struct counting_options *options;
	struct output_file *output;

	// Private.
	bool begun;
	struct json_stream json;
};

/** A count_reading_fn, whose data is a struct count_report. Each reading is flushed. */
bool count_report_write(const struct count_reading *reading, void *report, GError **error);
