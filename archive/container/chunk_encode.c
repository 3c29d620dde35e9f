#include <string.h>

#include "archive/container/chunk.h"
#include "base/cursor.h"
#include "base/error.h"
#include "base/varint.h"

// Of rows as they are in memory. Encoded, they stay well below LIMIT_MEMBER_SIZE.
#define CHUNK_BUDGET (16 * MIB)

struct column_out {
	GByteArray *bytes;
	uint64_t last; // the previous value, or for CODING_FRESH the highest
	bool all_zero;
};

static void column_out_put(struct column_out *column, uint64_t code)
{
	if (!column->bytes) {
		column->bytes = g_byte_array_new();
		column->all_zero = true;
	}
	column->all_zero &= !code;
	varint_append(column->bytes, code);
}

static inline void column_out_add(struct column_out *column, enum column_coding coding,
				  uint64_t value, uint32_t row_id)
{
	uint64_t code = value;
	switch (coding) {
	case CODING_PLAIN:
		break;
	case CODING_SIGNED:
		code = zigzag_encode(value);
		break;
	case CODING_DELTA:
		code = zigzag_encode(value - column->last);
		column->last = value;
		break;
	case CODING_OPTIONAL:
		code = (uint32_t)(value + 1);
		break;
	case CODING_BACK:
		code = value ? row_id - value : 0;
		break;
	case CODING_FRESH:
		code = value > column->last ? 2 * (value - column->last) - 1 : 2 * value;
		column->last = MAX(column->last, value);
		break;
	}
	column_out_put(column, code);
}

static void append_field(GByteArray *out, uint32_t tag, const GByteArray *bytes)
{
	// No field needs the low bit that means "required": a reader knows it or can do without.
	varint_append(out, tag << 1);
	varint_append(out, bytes->len);
	g_byte_array_append(out, bytes->data, bytes->len);
}

static GByteArray *table_begin(uint32_t nr_rows)
{
	GByteArray *table = g_byte_array_new();
	varint_append(table, nr_rows);
	return table;
}

// A table's first column is always written, so that its size bounds the number of rows.
static void table_take_column(GByteArray *table, uint32_t tag, struct column_out *column)
{
	g_autoptr(GByteArray) bytes = g_steal_pointer(&column->bytes);
	if (bytes && (tag == 1 || !column->all_zero))
		append_field(table, tag, bytes);
}

// These return whether their table is now wholly written.

static bool encode_strings(struct chunk_encoder *encoder, const struct profile *profile,
			   size_t *budget, GByteArray *out)
{
	g_autoptr(GByteArray) bytes = g_byte_array_new();
	uint32_t left = profile->strings->len - 1 - encoder->nr_strings, count = 0;
	for (; count < MIN(left, LIMIT_CHUNK_ROWS) && bytes->len < *budget; count++) {
		const char *string = profile_string(profile, ++encoder->nr_strings);
		g_byte_array_append(bytes, (const uint8_t *)string, strlen(string) + 1);
	}
	if (count) {
		g_autoptr(GByteArray) table = table_begin(count);
		append_field(table, STRING_BYTES_TAG, bytes);
		append_field(out, STRING_TABLE_TAG, table);
	}
	*budget -= MIN(*budget, bytes->len);
	return count == left;
}

static bool encode_rows(struct chunk_encoder *encoder, const struct profile *profile,
			enum table_id table_id, size_t *budget, GByteArray *out)
{
	const struct table *rows = &profile->tables[table_id];
	const struct table_layout *layout = table_layout(table_id);
	uint32_t first = encoder->nr_rows[table_id] + 1, left = rows->len - first;
	uint32_t count = MIN(MIN(left, LIMIT_CHUNK_ROWS), *budget / rows->row_size);
	if (!count)
		return !left;

	g_autoptr(GByteArray) table = table_begin(count);
	for (uint32_t i = 0; i < layout->nr_columns; i++) {
		const struct column *column = &layout->columns[i];
		struct column_out codes = { 0 };
		for (uint32_t id = first; id < first + count; id++)
			column_out_add(&codes, column->coding,
				       column_get(column, table_row(rows, id)), id);
		table_take_column(table, column->tag, &codes);
	}
	append_field(out, layout->tag, table);
	encoder->nr_rows[table_id] += count;
	*budget -= (size_t)count * rows->row_size;
	return count == left;
}

// Counts the samples that fit, and finds the coarsest power of ten in which their times are whole.
static uint32_t survey_samples(struct sample_reader ahead, size_t budget, int64_t *time_unit)
{
	uint32_t count = 0;
	*time_unit = 1000 * 1000 * 1000;
	for (size_t size = 0; size < budget && count < LIMIT_CHUNK_ROWS; count++) {
		if (!sample_reader_next(&ahead))
			break;
		while (ahead.sample.time % *time_unit)
			*time_unit /= 10;
		size += (6 + ahead.nr_values) * sizeof(int64_t);
	}
	return count;
}

static void encode_sample(struct column_out *columns, const struct sample_reader *reader,
			  int64_t time_unit)
{
	const struct sample *sample = &reader->sample;
	column_out_put(&columns[SAMPLE_COLUMN_SERIES], sample->series);
	column_out_add(&columns[SAMPLE_COLUMN_STACK], CODING_FRESH, sample->stack, 0);
	column_out_put(&columns[SAMPLE_COLUMN_COUNT], sample->count);
	column_out_put(&columns[SAMPLE_COLUMN_THREAD], sample->thread);
	column_out_put(&columns[SAMPLE_COLUMN_LABELS], sample->labels);
	column_out_put(&columns[SAMPLE_COLUMN_HAS], sample->has);
	if (sample->has & SAMPLE_HAS_TIME)
		column_out_add(&columns[SAMPLE_COLUMN_TIME], CODING_DELTA, sample->time / time_unit,
			       0);
	if (sample->has & SAMPLE_HAS_DURATION)
		column_out_add(&columns[SAMPLE_COLUMN_DURATION], CODING_SIGNED, sample->duration,
			       0);
	if (sample->has & SAMPLE_HAS_CPU)
		column_out_put(&columns[SAMPLE_COLUMN_CPU], sample->cpu);
	for (uint32_t i = 0; i < reader->nr_values; i++)
		column_out_add(&columns[SAMPLE_COLUMN_FIRST_VALUE + i], CODING_DELTA,
			       sample->values[i], 0);
}

static void encode_samples(struct sample_reader *samples, size_t budget, GByteArray *out)
{
	int64_t time_unit;
	uint32_t count = survey_samples(*samples, budget, &time_unit);
	if (!count)
		return;
	struct column_out columns[NR_SAMPLE_COLUMNS] = { 0 };
	column_out_put(&columns[SAMPLE_COLUMN_TIME_UNIT], time_unit);
	for (uint32_t i = 0; i < count && sample_reader_next(samples); i++)
		encode_sample(columns, samples, time_unit);

	g_autoptr(GByteArray) table = table_begin(count);
	for (uint32_t tag = 1; tag < NR_SAMPLE_COLUMNS; tag++)
		table_take_column(table, tag, &columns[tag]);
	append_field(out, SAMPLE_TABLE_TAG, table);
}

static bool check_rows(const struct profile *profile, enum table_id table, uint32_t first,
		       uint32_t last, GError **error)
{
	for (uint32_t id = first; id <= last; id++) {
		const char *fault =
			row_fault(profile, table, table_row(&profile->tables[table], id));
		if (fault)
			return fail(error, ERROR_INVALID, "cannot store %s %u, which %s",
				    table_layout(table)->name, id, fault);
	}
	return true;
}

bool chunk_encode(struct chunk_encoder *encoder, const struct profile *profile,
		  struct sample_reader *samples, GByteArray *out, GError **error)
{
	size_t budget = CHUNK_BUDGET;
	bool whole = encode_strings(encoder, profile, &budget, out);
	for (enum table_id table = 0; whole && table < NR_TABLES; table++) {
		if (table_layout(table)->tag == SAMPLE_TABLE_TAG + 1) // tags must rise
			encode_samples(samples, budget, out);
		uint32_t first = encoder->nr_rows[table] + 1;
		whole = encode_rows(encoder, profile, table, &budget, out);
		if (!check_rows(profile, table, first, encoder->nr_rows[table], error))
			return false;
	}
	return true;
}

GArray *chunk_column_starts(const void *data, size_t size)
{
	GArray *starts = g_array_new(false, false, sizeof(size_t));
	struct cursor chunk = cursor_over(data, size);
	while (!cursor_at_end(&chunk)) {
		cursor_varint(&chunk);
		struct cursor table = cursor_take(&chunk, cursor_varint(&chunk));
		cursor_varint(&table);
		while (!cursor_at_end(&table)) {
			size_t start = table.at - chunk.start;
			g_array_append_val(starts, start);
			cursor_varint(&table);
			cursor_bytes(&table, cursor_varint(&table));
		}
	}
	return starts;
}
