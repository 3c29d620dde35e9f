// The columns that CSV and NDJSON share, and their values row by row.
#pragma once

#include "formats/out/export.h"

enum field_kind {
	FIELD_NULL,
	FIELD_TEXT,
	FIELD_JSON, // the text is a JSON object
	FIELD_NUMBER,
};

struct field {
	enum field_kind kind;
	const char *text;
	int64_t number;
};

#define NR_RECORD_FIELDS 16

extern const char *const record_field_names[NR_RECORD_FIELDS];

typedef void (*record_write_fn)(FILE *out, const struct field fields[NR_RECORD_FIELDS]);

bool records_write(const struct analysis *analysis, const struct export_options *options,
		   record_write_fn write, FILE *out, GError **error);
