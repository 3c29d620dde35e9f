// The columns of each table: where a field is in its row, what it refers to and how it is stored.
// Encoding, decoding and copying are all driven from here. docs/internals/format.md lists the same
// tags.
#pragma once

#include "archive/model/profile.h"

enum column_coding {
	CODING_PLAIN,
	CODING_SIGNED,
	CODING_DELTA,	 // the signed difference from the row before
	CODING_OPTIONAL, // one more than the number, so that NUMBER_UNKNOWN is 0
	CODING_BACK,	 // a row of the same table, as the distance back to it
	CODING_FRESH,	 // an id that is often a little above all before it
};

// What a column refers to, besides a table.
enum {
	REFERS_TO_STRING = NR_TABLES,
	REFERS_TO_NOTHING,
};

struct column {
	uint16_t tag, offset;
	uint8_t size; // 4 or 8
	uint8_t coding, refers_to;
};

#define MAX_COLUMNS (16 + 2 * LIMIT_SERIES_VALUES)

struct table_layout {
	const char *name;
	uint32_t tag;
	uint32_t max_depth; // of the chain that its CODING_BACK column makes
	uint32_t nr_columns;
	struct column columns[MAX_COLUMNS];
};

/** Room for a row of any table. */
union any_row {
#define X(NAME, type, interned) struct type type;
	PROFILE_TABLES(X)
#undef X
};

const struct table_layout *table_layout(enum table_id table);

static inline uint64_t column_get(const struct column *column, const void *row)
{
	const void *field = (const char *)row + column->offset;
	return column->size == 4 ? *(const uint32_t *)field : *(const uint64_t *)field;
}

static inline void column_set(const struct column *column, void *row, uint64_t value)
{
	void *field = (char *)row + column->offset;
	if (column->size == 4)
		*(uint32_t *)field = value;
	else
		*(uint64_t *)field = value;
}

/** What is wrong with a row whose ids are known to exist, or NULL. */
const char *row_fault(const struct profile *profile, enum table_id table, const void *row);
