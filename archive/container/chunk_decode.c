#include <string.h>

#include "archive/container/chunk.h"
#include "base/cursor.h"
#include "base/error.h"
#include "base/varint.h"

#define MAX_TAG 128 // above every tag of version 1

/** From a segment's ids of one table to the profile's. */
struct id_map {
	uint32_t len;	  // id 0 included
	uint32_t nr_same; // how many ids after 0 are ours too
	uint32_t *ours;
	uint16_t *depths; // for tables with chains
};

struct chunk_decoder {
	struct profile *profile;
	struct id_map maps[NR_TABLES + 1]; // the last is for the strings
	bool has_skipped;
};

struct column_in {
	struct cursor codes;
	uint64_t last;
	bool present; // an absent column is all zeros
};

struct table_in {
	const char *name;
	uint32_t nr_rows;
	bool has_unknown_column;
	struct column_in columns[MAX_TAG];
};

struct chunk_decoder *chunk_decoder_new(struct profile *profile)
{
	struct chunk_decoder *decoder = g_new0(struct chunk_decoder, 1);
	decoder->profile = profile;
	for (int i = 0; i <= NR_TABLES; i++)
		decoder->maps[i].len = 1;
	return decoder;
}

void chunk_decoder_free(struct chunk_decoder *decoder)
{
	for (int i = 0; i <= NR_TABLES; i++) {
		g_free(decoder->maps[i].ours);
		g_free(decoder->maps[i].depths);
	}
	g_free(decoder);
}

bool chunk_decoder_has_skipped(const struct chunk_decoder *decoder)
{
	return decoder->has_skipped;
}

size_t chunk_decoder_memory(const struct chunk_decoder *decoder)
{
	size_t size = 0;
	for (int i = 0; i <= NR_TABLES; i++)
		size += decoder->maps[i].len * sizeof(*decoder->maps[i].ours);
	return size;
}

// The first ids that are ours too are not stored. In a large segment they would miss the cache.
static void id_map_add(struct id_map *map, uint32_t ours)
{
	if (ours == map->len && ours == map->nr_same + 1)
		map->nr_same++;
	else
		map->ours[map->len] = ours;
	map->len++;
}

static inline bool id_map_translate(const struct id_map *map, uint64_t *id)
{
	if (*id <= map->nr_same)
		return true;
	if (*id >= map->len)
		return false;
	*id = map->ours[*id];
	return true;
}

static inline uint64_t decode_number(uint64_t code, enum column_coding coding, uint64_t *last,
				     uint32_t row_id)
{
	switch (coding) {
	case CODING_SIGNED:
		return zigzag_decode(code);
	case CODING_DELTA:
		return *last += zigzag_decode(code);
	case CODING_OPTIONAL:
		return code > UINT32_MAX ? code : (uint32_t)(code - 1);
	case CODING_BACK:
		return code ? row_id - code : 0;
	case CODING_FRESH:
		return code & 1 ? *last += code / 2 + 1 : code / 2;
	default:
		return code;
	}
}

static inline uint64_t column_next(struct column_in *column, enum column_coding coding,
				   uint32_t row_id)
{
	uint64_t code = column->present ? cursor_varint(&column->codes) : 0;
	return decode_number(code, coding, &column->last, row_id);
}

static inline void column_read(struct column_in *column, enum column_coding coding,
			       uint64_t *numbers, uint32_t count)
{
	if (!column->present) {
		memset(numbers, 0, count * sizeof(*numbers));
		return;
	}
	cursor_varints(&column->codes, numbers, count);
	uint64_t last = column->last;
	for (uint32_t i = 0; coding != CODING_PLAIN && i < count; i++)
		numbers[i] = decode_number(numbers[i], coding, &last, 0);
	column->last = last;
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
		else
			table->has_unknown_column = true;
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

static bool make_room(struct id_map *map, uint32_t nr_ours, const struct table_in *table,
		      bool has_chains, GError **error)
{
	if (MAX(map->len, nr_ours) + table->nr_rows > LIMIT_ROWS)
		return fail(error, ERROR_LIMIT, "the %s table is past the limit of %d rows",
			    table->name, LIMIT_ROWS);
	map->ours = g_renew(uint32_t, map->ours, map->len + table->nr_rows);
	if (has_chains) {
		map->depths = g_renew(uint16_t, map->depths, map->len + table->nr_rows);
		map->depths[0] = 0;
	}
	return true;
}

static bool decode_strings(struct chunk_decoder *decoder, struct table_in *table, GError **error)
{
	struct id_map *map = &decoder->maps[REFERS_TO_STRING];
	if (!make_room(map, decoder->profile->strings->len, table, false, error))
		return false;
	for (uint32_t i = 0; i < table->nr_rows; i++) {
		const char *string = cursor_string(&table->columns[STRING_BYTES_TAG].codes);
		if (!string)
			break;
		if (strlen(string) > LIMIT_NAME_LENGTH)
			return fail(error, ERROR_LIMIT, "a name is longer than the limit of 1 MiB");
		id_map_add(map, profile_add_string(decoder->profile, string));
	}
	return true;
}

static bool decode_row(struct chunk_decoder *decoder, const struct table_layout *layout,
		       struct id_map *map, struct table_in *table, union any_row *row,
		       GError **error)
{
	for (uint32_t i = 0; i < layout->nr_columns; i++) {
		const struct column *column = &layout->columns[i];
		struct column_in *codes = &table->columns[column->tag];
		uint64_t theirs = column_next(codes, column->coding, map->len), ours = theirs;
		// Only rows that came before have an id yet, so no chain can loop.
		if (cursor_failed(&codes->codes) || (column->size == 4 && theirs > UINT32_MAX) ||
		    (column->refers_to != REFERS_TO_NOTHING &&
		     !id_map_translate(&decoder->maps[column->refers_to], &ours)))
			return fail(error, ERROR_INVALID, "column %u of %s %u is out of range",
				    column->tag, layout->name, map->len);
		if (column->coding == CODING_BACK &&
		    (map->depths[map->len] = map->depths[theirs] + 1) > layout->max_depth)
			return fail(error, ERROR_LIMIT, "a %s is deeper than the limit of %u",
				    layout->name, layout->max_depth);
		column_set(column, row, ours);
	}
	return true;
}

static bool decode_rows(struct chunk_decoder *decoder, enum table_id table_id,
			struct table_in *table, GError **error)
{
	struct profile *profile = decoder->profile;
	const struct table_layout *layout = table_layout(table_id);
	struct id_map *map = &decoder->maps[table_id];
	if (!make_room(map, profile_len(profile, table_id), table, layout->max_depth, error))
		return false;
	// A segment's stacks need be matched only with those of other segments, and they can be
	// millions.
	bool is_alone = table_id == TABLE_STACK && profile_len(profile, table_id) == map->len &&
			map->nr_same + 1 == map->len;
	union any_row row;
	memset(&row, 0, sizeof(row));
	for (uint32_t i = 0; i < table->nr_rows; i++) {
		if (!decode_row(decoder, layout, map, table, &row, error))
			return false;
		const char *fault = row_fault(profile, table_id, &row);
		if (fault)
			return fail(error, ERROR_INVALID, "%s %u %s", layout->name, map->len,
				    fault);
		id_map_add(map, is_alone ? table_append(&profile->tables[table_id], &row)
					 : profile_add_row(profile, table_id, &row));
	}
	return true;
}

static inline bool read_ids(struct column_in *column, enum column_coding coding,
			    const struct id_map *map, uint64_t *ids, uint32_t len)
{
	column_read(column, coding, ids, len);
	if (!column->present)
		return true;
	struct id_map own = *map; // which the writes to @ids cannot change
	for (uint32_t i = 0; i < len; i++)
		if (!id_map_translate(&own, &ids[i]))
			return false;
	return true;
}

/** Reads a column that has a number only for the samples that have @bit in their @masks. */
static inline void read_sparse(struct column_in *column, enum column_coding coding,
			       const uint64_t *masks, uint64_t bit, uint64_t *numbers, uint32_t len)
{
	uint32_t count = 0;
	if (block_column_is_uniform(masks, len))
		count = masks[0] & bit ? len : 0;
	else
		for (uint32_t i = 0; i < len; i++)
			count += (masks[i] & bit) != 0;
	column_read(column, coding, numbers, count);
	if (!count)
		memset(numbers, 0, len * sizeof(*numbers));
	else if (count < len)
		for (uint32_t i = len; i--;)
			numbers[i] = masks[i] & bit ? numbers[--count] : 0;
}

static bool read_values(const struct profile *profile, struct column_in *in,
			struct sample_block *block)
{
	uint64_t(*out)[SAMPLE_BLOCK_LEN] = block->columns;
	uint64_t masks[SAMPLE_BLOCK_LEN]; // a bit for each value
	uint32_t most = 0, len = block->len;
	for (uint32_t i = 0; i < len; i++) {
		uint32_t nr_values = profile_series(profile, out[BLOCK_SERIES][i])->nr_values;
		if (!nr_values)
			return false;
		out[BLOCK_NR_VALUES][i] = nr_values;
		masks[i] = (1ULL << nr_values) - 1;
		most = MAX(most, nr_values);
	}
	block->nr_values = most;
	for (uint32_t i = 0; i < most; i++)
		read_sparse(&in[SAMPLE_COLUMN_FIRST_VALUE + i], CODING_DELTA, masks, 1ULL << i,
			    out[BLOCK_FIRST_VALUE + i], len);
	return true;
}

static bool read_block(const struct chunk_decoder *decoder, struct column_in *in,
		       uint64_t time_unit, struct sample_block *block)
{
	uint64_t(*out)[SAMPLE_BLOCK_LEN] = block->columns;
	uint32_t len = block->len;
#define READ_IDS(name, coding, table)                                                              \
	read_ids(&in[SAMPLE_COLUMN_##name], coding, &decoder->maps[table], out[BLOCK_##name], len)
#define READ_SPARSE(name, coding)                                                                  \
	read_sparse(&in[SAMPLE_COLUMN_##name], coding, out[BLOCK_HAS], SAMPLE_HAS_##name,          \
		    out[BLOCK_##name], len)
	if (!READ_IDS(SERIES, CODING_PLAIN, TABLE_SERIES) ||
	    !READ_IDS(STACK, CODING_FRESH, TABLE_STACK) ||
	    !READ_IDS(THREAD, CODING_PLAIN, TABLE_THREAD) ||
	    !READ_IDS(LABELS, CODING_PLAIN, TABLE_LABEL))
		return false;
	column_read(&in[SAMPLE_COLUMN_COUNT], CODING_PLAIN, out[BLOCK_COUNT], len);
	column_read(&in[SAMPLE_COLUMN_HAS], CODING_PLAIN, out[BLOCK_HAS], len);
	READ_SPARSE(TIME, CODING_DELTA);
	READ_SPARSE(DURATION, CODING_SIGNED);
	READ_SPARSE(CPU, CODING_PLAIN);
#undef READ_IDS
#undef READ_SPARSE
	// These go over whole columns, because a fixed length lets the compiler use vectors. What
	// lies past the block's length is zero, or has passed already.
	uint64_t counts = 0, cpus = 0;
	for (uint32_t i = 0; i < SAMPLE_BLOCK_LEN; i++) {
		counts |= out[BLOCK_COUNT][i];
		cpus |= out[BLOCK_CPU][i];
		out[BLOCK_HAS][i] &= SAMPLE_FIELDS;
	}
	for (uint32_t i = 0; i < len; i++)
		out[BLOCK_TIME][i] *= time_unit;
	return counts <= INT64_MAX && cpus <= INT32_MAX && read_values(decoder->profile, in, block);
}

static bool decode_samples(struct chunk_decoder *decoder, struct table_in *table, GError **error)
{
	uint64_t time_unit = column_next(&table->columns[SAMPLE_COLUMN_TIME_UNIT], CODING_PLAIN, 0);
	struct sample_block block = { 0 };
	for (uint32_t done = 0; done < table->nr_rows; done += block.len) {
		block.len = MIN(table->nr_rows - done, SAMPLE_BLOCK_LEN);
		if (!read_block(decoder, table->columns, MAX(time_unit, 1), &block))
			return fail(error, ERROR_INVALID,
				    "one of its samples %u to %u is out of range", done + 1,
				    done + block.len);
		sample_log_add_block(&decoder->profile->samples, &block);
	}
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
	if (!layout && tag != STRING_TABLE_TAG && tag != SAMPLE_TABLE_TAG) {
		decoder->has_skipped = true;
		return !(key & 1) || refuse_required(key, error);
	}

	struct table_in table = { .name = tag == STRING_TABLE_TAG ? "string" : "sample" };
	if (layout)
		table.name = layout->name;
	if (!split_columns(in, layout, tag, &table, error))
		return false;
	decoder->has_skipped |= table.has_unknown_column;
	struct profile_mark before = profile_mark(decoder->profile);
	bool decoded = layout			 ? decode_rows(decoder, id, &table, error)
		       : tag == STRING_TABLE_TAG ? decode_strings(decoder, &table, error)
						 : decode_samples(decoder, &table, error);
	if (decoded && check_consumed(&table, error))
		return true;
	profile_rewind(decoder->profile, &before);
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
	const struct id_map *map = &decoder->maps[TABLE_BLOB];
	for (uint32_t theirs = 1; theirs < map->len; theirs++) {
		uint64_t ours = theirs;
		id_map_translate(map, &ours);
		g_array_append_vals(blobs, &(uint32_t){ ours }, 1);
	}
}
