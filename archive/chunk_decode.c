#include <string.h>

#include "archive/chunk.h"
#include "base/error.h"
#include "base/varint.h"

#define MAX_TAG 128 // above every tag of version 1

struct chunk_decoder {
	struct profile *profile;
	GArray *ids[NR_TABLES + 1]; // for each table and the strings: from the segment's id to ours
	uint32_t nr_same[NR_TABLES + 1]; // how many of the first ids are ours too
	GArray *depths[NR_TABLES];	 // of uint16_t, by the segment's id, for tables with chains
};

struct column_in {
	struct cursor codes;
	uint64_t last;
	bool present; // an absent column is all zeros
};

struct table_in {
	const char *name;
	uint32_t nr_rows;
	struct column_in columns[MAX_TAG];
};

struct chunk_decoder *chunk_decoder_new(struct profile *profile)
{
	struct chunk_decoder *decoder = g_new0(struct chunk_decoder, 1);
	decoder->profile = profile;
	for (int i = 0; i <= NR_TABLES; i++)
		decoder->ids[i] = g_array_set_size(g_array_new(false, true, sizeof(uint32_t)), 1);
	for (int i = 0; i < NR_TABLES; i++)
		if (table_layout(i)->max_depth)
			decoder->depths[i] =
				g_array_set_size(g_array_new(false, true, sizeof(uint16_t)), 1);
	return decoder;
}

void chunk_decoder_free(struct chunk_decoder *decoder)
{
	for (int i = 0; i <= NR_TABLES; i++)
		g_array_unref(decoder->ids[i]);
	for (int i = 0; i < NR_TABLES; i++)
		g_clear_pointer(&decoder->depths[i], g_array_unref);
	g_free(decoder);
}

static inline uint64_t column_next(struct column_in *column, enum column_coding coding,
				   uint32_t row_id)
{
	uint64_t code = column->present ? cursor_varint(&column->codes) : 0;
	switch (coding) {
	case CODING_SIGNED:
		return zigzag_decode(code);
	case CODING_DELTA:
		return column->last += zigzag_decode(code);
	case CODING_OPTIONAL:
		return code > UINT32_MAX ? code : (uint32_t)(code - 1);
	case CODING_BACK:
		return code ? row_id - code : 0;
	case CODING_FRESH:
		return code & 1 ? column->last += code / 2 + 1 : code / 2;
	default:
		return code;
	}
}

static inline bool translate(const struct chunk_decoder *decoder, unsigned table, uint64_t id,
			     uint32_t *ours)
{
	if (id >= decoder->ids[table]->len)
		return false;
	// The first segment needs no look-up, which in a large one would miss the cache each time.
	*ours = id <= decoder->nr_same[table] ? id
					      : g_array_index(decoder->ids[table], uint32_t, id);
	return true;
}

static bool refuse_required(uint64_t key, GError **error)
{
	return fail(error, ERROR_UNSUPPORTED,
		    "it needs a newer opar, which knows the required tag %" G_GUINT64_FORMAT,
		    key >> 1);
}

static bool is_known_column(const struct table_layout *layout, uint64_t table_tag, uint64_t tag)
{
	if (table_tag == STRING_TABLE_TAG)
		return tag == STRING_BYTES_TAG;
	if (table_tag == SAMPLE_TABLE_TAG)
		return (tag >= SAMPLE_COLUMN_SERIES && tag <= SAMPLE_COLUMN_CPU) ||
		       (tag >= SAMPLE_COLUMN_FIRST_VALUE && tag < NR_SAMPLE_COLUMNS);
	for (uint32_t i = 0; i < layout->nr_columns; i++)
		if (layout->columns[i].tag == tag)
			return true;
	return false;
}

static bool split_columns(struct cursor in, const struct table_layout *layout, uint64_t table_tag,
			  struct table_in *table, GError **error)
{
	table->nr_rows = cursor_varint32(&in);
	while (!cursor_at_end(&in)) {
		uint64_t key = cursor_varint(&in), tag = key >> 1;
		struct cursor codes = cursor_take(&in, cursor_varint(&in));
		if (is_known_column(layout, table_tag, tag))
			table->columns[tag] = (struct column_in){ .codes = codes, .present = true };
		else if (key & 1 && !cursor_failed(&in))
			return refuse_required(key, error);
	}
	if (cursor_failed(&in) || table->nr_rows > LIMIT_CHUNK_ROWS ||
	    table->nr_rows > cursor_left(&table->columns[1].codes))
		return fail(error, ERROR_INVALID, "its %s table is malformed", table->name);
	return true;
}

static bool check_consumed(const struct table_in *table, GError **error)
{
	for (int tag = 0; tag < MAX_TAG; tag++) {
		const struct cursor *codes = &table->columns[tag].codes;
		if (cursor_failed(codes) || !cursor_at_end(codes))
			return fail(error, ERROR_INVALID,
				    "column %d of its %s table does not match the number of rows",
				    tag, table->name);
	}
	return true;
}

static bool decode_strings(struct chunk_decoder *decoder, struct table_in *table, GError **error)
{
	for (uint32_t i = 0; i < table->nr_rows; i++) {
		const char *string = cursor_string(&table->columns[STRING_BYTES_TAG].codes);
		if (!string)
			break;
		if (strlen(string) > LIMIT_NAME_LENGTH)
			return fail(error, ERROR_LIMIT, "a name is longer than the limit of 1 MiB");
		uint32_t id = profile_add_string(decoder->profile, string);
		g_array_append_val(decoder->ids[REFERS_TO_STRING], id);
	}
	return true;
}

static bool note_depth(struct chunk_decoder *decoder, enum table_id table, uint32_t parent,
		       GError **error)
{
	const struct table_layout *layout = table_layout(table);
	uint16_t depth = g_array_index(decoder->depths[table], uint16_t, parent) + 1;
	if (depth > layout->max_depth)
		return fail(error, ERROR_LIMIT, "a %s is deeper than the limit of %u", layout->name,
			    layout->max_depth);
	g_array_append_val(decoder->depths[table], depth);
	return true;
}

static bool decode_row(struct chunk_decoder *decoder, enum table_id table_id,
		       struct table_in *table, union any_row *row, GError **error)
{
	const struct table_layout *layout = table_layout(table_id);
	uint32_t id = decoder->ids[table_id]->len;
	for (uint32_t i = 0; i < layout->nr_columns; i++) {
		const struct column *column = &layout->columns[i];
		struct column_in *codes = &table->columns[column->tag];
		uint64_t value = column_next(codes, column->coding, id);
		uint32_t ours = 0;
		bool is_id = column->refers_to != REFERS_TO_NOTHING;
		// Only rows that came before have an id yet, so no chain can loop.
		if (cursor_failed(&codes->codes) || (column->size == 4 && value > UINT32_MAX) ||
		    (is_id && !translate(decoder, column->refers_to, value, &ours)))
			return fail(error, ERROR_INVALID, "column %u of %s %u is out of range",
				    column->tag, layout->name, id);
		if (column->coding == CODING_BACK && !note_depth(decoder, table_id, value, error))
			return false;
		column_set(column, row, is_id ? ours : value);
	}
	const char *fault = row_fault(decoder->profile, table_id, row);
	return !fault || fail(error, ERROR_INVALID, "%s %u %s", layout->name, id, fault);
}

static bool decode_rows(struct chunk_decoder *decoder, enum table_id table_id,
			struct table_in *table, GError **error)
{
	uint32_t held = MAX(decoder->ids[table_id]->len, profile_len(decoder->profile, table_id));
	if (held + table->nr_rows > LIMIT_ROWS)
		return fail(error, ERROR_LIMIT, "the %s table is past the limit of %d rows",
			    table->name, LIMIT_ROWS);
	union any_row row;
	memset(&row, 0, sizeof(row));
	for (uint32_t i = 0; i < table->nr_rows; i++) {
		if (!decode_row(decoder, table_id, table, &row, error))
			return false;
		uint32_t ours = profile_add_row(decoder->profile, table_id, &row);
		if (ours == decoder->ids[table_id]->len && ours == decoder->nr_same[table_id] + 1)
			decoder->nr_same[table_id]++;
		g_array_append_val(decoder->ids[table_id], ours);
	}
	return true;
}

static inline bool decode_sample(struct chunk_decoder *decoder, struct column_in *columns,
				 uint64_t time_unit)
{
#define NEXT(column, coding) column_next(&columns[SAMPLE_COLUMN_##column], CODING_##coding, 0)
	int64_t values[LIMIT_SERIES_VALUES];
	struct sample sample = { .values = values };
	if (!translate(decoder, TABLE_SERIES, NEXT(SERIES, PLAIN), &sample.series) ||
	    !translate(decoder, TABLE_STACK, NEXT(STACK, FRESH), &sample.stack) ||
	    !translate(decoder, TABLE_THREAD, NEXT(THREAD, PLAIN), &sample.thread) ||
	    !translate(decoder, TABLE_LABEL, NEXT(LABELS, PLAIN), &sample.labels))
		return false;
	sample.count = NEXT(COUNT, PLAIN);
	sample.has = NEXT(HAS, PLAIN);
	if (sample.has & SAMPLE_HAS_TIME)
		sample.time = NEXT(TIME, DELTA) * time_unit;
	if (sample.has & SAMPLE_HAS_DURATION)
		sample.duration = NEXT(DURATION, SIGNED);
	uint64_t cpu = sample.has & SAMPLE_HAS_CPU ? NEXT(CPU, PLAIN) : 0;
	sample.cpu = cpu;
	uint32_t nr_values = profile_series(decoder->profile, sample.series)->nr_values;
	for (uint32_t i = 0; i < nr_values; i++)
		values[i] = NEXT(FIRST_VALUE + i, DELTA);
#undef NEXT
	if (!sample.series || sample.count < 0 || cpu > INT32_MAX)
		return false;
	sample_log_add(&decoder->profile->samples, &sample, nr_values);
	return true;
}

static bool decode_samples(struct chunk_decoder *decoder, struct table_in *table, GError **error)
{
	uint64_t time_unit = column_next(&table->columns[SAMPLE_COLUMN_TIME_UNIT], CODING_PLAIN, 0);
	for (uint32_t i = 0; i < table->nr_rows; i++)
		if (!decode_sample(decoder, table->columns, MAX(time_unit, 1)))
			return fail(error, ERROR_INVALID, "its sample %u is out of range", i + 1);
	return true;
}

static bool decode_table(struct chunk_decoder *decoder, uint64_t key, struct cursor in,
			 GError **error)
{
	uint64_t tag = key >> 1;
	enum table_id id = 0;
	while (id < NR_TABLES && table_layout(id)->tag != tag)
		id++;
	const struct table_layout *layout = id < NR_TABLES ? table_layout(id) : NULL;
	if (!layout && tag != STRING_TABLE_TAG && tag != SAMPLE_TABLE_TAG)
		return !(key & 1) || refuse_required(key, error);

	struct table_in table = { .name = tag == STRING_TABLE_TAG ? "string" : "sample" };
	if (layout)
		table.name = layout->name;
	if (!split_columns(in, layout, tag, &table, error))
		return false;
	// A table that proves faulty half-way must not leave costs behind.
	struct sample_log before = decoder->profile->samples;
	bool decoded = layout			 ? decode_rows(decoder, id, &table, error)
		       : tag == STRING_TABLE_TAG ? decode_strings(decoder, &table, error)
						 : decode_samples(decoder, &table, error);
	if (decoded && check_consumed(&table, error))
		return true;
	sample_log_rewind(&decoder->profile->samples, &before);
	return false;
}

bool chunk_decode(struct chunk_decoder *decoder, const void *data, size_t size, GError **error)
{
	struct cursor in = cursor_over(data, size);
	uint64_t last_tag = 0;
	while (!cursor_at_end(&in)) {
		uint64_t key = cursor_varint(&in);
		struct cursor table = cursor_take(&in, cursor_varint(&in));
		// One table of a kind bounds what a chunk can cost.
		if (cursor_failed(&in) || key >> 1 <= last_tag)
			return cursor_set_error(&in, error, "a table is cut or out of order");
		last_tag = key >> 1;
		if (!decode_table(decoder, key, table, error))
			return false;
	}
	return true;
}

void chunk_decoder_list_blobs(const struct chunk_decoder *decoder, GArray *blobs)
{
	const GArray *ids = decoder->ids[TABLE_BLOB];
	g_array_append_vals(blobs, &g_array_index(ids, uint32_t, 1), ids->len - 1);
}
