#include "archive/symbols/name_batch.h"

#include "base/cursor.h"
#include "base/sorted.h"

/** The strings and then these tables, each as a 64-bit size and its bytes, padded to 8. */
struct batch {
	const struct function *functions;
	const struct location *locations;
	const struct symbol *symbols;
	const struct checksum *checksums;
	const struct load_segment *segments;
	const struct remark *notes;
	const struct frame *answers;
	size_t nr_functions, nr_locations, nr_symbols, nr_checksums, nr_segments, nr_notes,
		nr_answers;  // each with row 0
	struct cursor steps; // rows of struct tail_step

	GBytes *bytes;
	GPtrArray *strings;
	uint32_t *md5_of_file; // by string

	// The ids that rows were given in the profile.
	uint32_t importing_for; // object
	uint32_t *string_ids, *location_ids;
};

struct answer {
	uint64_t offset;
	struct batch *batch;
	uint32_t location, symbol;
};

struct name_set {
	GPtrArray *batches;
	GArray *answers; // ascending
	GArray *steps;	 // likewise
	bool has_passing_fault;
};

static void write_part(GByteArray *out, const void *data, uint64_t size)
{
	static const uint8_t padding[8];
	g_byte_array_append(out, (const void *)&size, sizeof(size));
	g_byte_array_append(out, data, size);
	g_byte_array_append(out, padding, -size % 8);
}

void name_batch_write(const struct profile *names, const GArray *steps, GByteArray *out)
{
	g_autoptr(GByteArray) text = g_byte_array_new();
	for (size_t id = 0; id < names->strings->len; id++) {
		const char *string = profile_string(names, id);
		g_byte_array_append(text, (const void *)string, strlen(string) + 1);
	}
	write_part(out, text->data, text->len);
	static const enum table_id order[] = { TABLE_FUNCTION, TABLE_LOCATION,	   TABLE_SYMBOL,
					       TABLE_CHECKSUM, TABLE_LOAD_SEGMENT, TABLE_REMARK,
					       TABLE_FRAME };
	for (size_t i = 0; i < G_N_ELEMENTS(order); i++) {
		const struct table *table = &names->tables[order[i]];
		write_part(out, table->rows, (size_t)table->len * table->row_size);
	}
	write_part(out, steps ? steps->data : NULL,
		   steps ? steps->len * sizeof(struct tail_step) : 0);
}

static const void *read_part(struct cursor *in, size_t row_size, size_t *nr_rows)
{
	uint64_t size = cursor_u64(in);
	const void *rows = cursor_bytes(in, size);
	cursor_bytes(in, -size % 8);
	*nr_rows = rows ? size / row_size : 0;
	if (!*nr_rows)
		cursor_fail(in);
	return rows;
}

static bool read_parts(struct batch *batch, struct cursor *in)
{
	size_t size;
	const char *start = read_part(in, 1, &size);
	struct cursor text = cursor_over(start, size);
	for (const char *string; (string = cursor_string(&text));)
		g_ptr_array_add(batch->strings, (char *)string);
#define READ(table) batch->table = read_part(in, sizeof(*batch->table), &batch->nr_##table)
	READ(functions);
	READ(locations);
	READ(symbols);
	READ(checksums);
	READ(segments);
	READ(notes);
	READ(answers);
#undef READ
	size = cursor_u64(in);
	batch->steps = cursor_take(in, size);
	if (size % sizeof(struct tail_step))
		return false;
	return !cursor_failed(in) && batch->strings->len;
}

static bool is_string(const struct batch *batch, uint32_t id)
{
	return id < batch->strings->len;
}

static bool is_name(const struct batch *batch, uint32_t id)
{
	return id && is_string(batch, id) && *(const char *)batch->strings->pdata[id];
}

static bool locations_are_valid(const struct batch *batch)
{
	g_autofree uint32_t *depths = g_new0(uint32_t, batch->nr_locations);
	for (size_t id = 1; id < batch->nr_locations; id++) {
		const struct location *row = &batch->locations[id];
		if (!row->function || row->function >= batch->nr_functions ||
		    !is_string(batch, row->file) || row->inlined_into >= id ||
		    (depths[id] = depths[row->inlined_into] + 1) > LIMIT_INLINE_DEPTH)
			return false;
	}
	return true;
}

static bool is_valid(const struct batch *batch)
{
	bool valid = locations_are_valid(batch);
	for (size_t id = 1; id < batch->nr_functions; id++) {
		const struct function *row = &batch->functions[id];
		valid &= is_name(batch, row->name) && is_string(batch, row->linkage_name) &&
			 is_string(batch, row->file);
	}
	for (size_t id = 1; id < batch->nr_symbols; id++)
		valid &= !batch->symbols[id].name || is_name(batch, batch->symbols[id].name);
	for (size_t id = 1; id < batch->nr_checksums; id++)
		valid &= is_name(batch, batch->checksums[id].file) &&
			 is_name(batch, batch->checksums[id].md5);
	for (size_t id = 1; id < batch->nr_notes; id++)
		valid &= is_string(batch, batch->notes[id].text);
	for (size_t id = 1; id < batch->nr_answers; id++)
		valid &= batch->answers[id].location < batch->nr_locations &&
			 batch->answers[id].symbol < batch->nr_symbols;
	return valid;
}

static void batch_free(void *data)
{
	struct batch *batch = data;
	g_bytes_unref(batch->bytes);
	g_ptr_array_unref(batch->strings);
	g_free(batch->md5_of_file);
	g_free(batch->string_ids);
	g_free(batch->location_ids);
	g_free(batch);
}

struct name_set *name_set_new(void)
{
	struct name_set *set = g_new0(struct name_set, 1);
	set->batches = g_ptr_array_new_with_free_func(batch_free);
	set->answers = g_array_new(false, false, sizeof(struct answer));
	set->steps = g_array_new(false, false, sizeof(struct tail_step));
	return set;
}

void name_set_free(struct name_set *set)
{
	g_ptr_array_unref(set->batches);
	g_array_unref(set->answers);
	g_array_unref(set->steps);
	g_free(set);
}

static void index_batch(struct name_set *set, struct batch *batch)
{
	batch->md5_of_file = g_new0(uint32_t, batch->strings->len);
	batch->string_ids = g_new0(uint32_t, batch->strings->len);
	batch->location_ids = g_new0(uint32_t, batch->nr_locations);
	for (size_t id = 1; id < batch->nr_checksums; id++)
		batch->md5_of_file[batch->checksums[id].file] = batch->checksums[id].md5;
	for (size_t id = 1; id < batch->nr_notes; id++)
		set->has_passing_fault |= batch->notes[id].source == REMARK_PASSING_FAULT;
	for (size_t id = 1; id < batch->nr_answers; id++) {
		const struct frame *row = &batch->answers[id];
		struct answer answer = { row->offset, batch, row->location, row->symbol };
		g_array_append_val(set->answers, answer);
	}
	g_array_append_vals(set->steps, batch->steps.at,
			    cursor_left(&batch->steps) / sizeof(struct tail_step));
}

bool name_set_add(struct name_set *set, GBytes *batches)
{
	struct cursor in = cursor_of_bytes(batches);
	in.big_endian = G_BYTE_ORDER == G_BIG_ENDIAN;
	size_t first = set->batches->len;
	while (!cursor_at_end(&in)) {
		struct batch *batch = g_new0(struct batch, 1);
		batch->bytes = g_bytes_ref(batches);
		batch->strings = g_ptr_array_new();
		g_ptr_array_add(set->batches, batch);
		if (!read_parts(batch, &in) || !is_valid(batch)) {
			g_ptr_array_set_size(set->batches, first);
			return false;
		}
	}
	for (size_t i = first; i < set->batches->len; i++)
		index_batch(set, set->batches->pdata[i]);
	g_array_sort(set->answers, sorted_compare);
	g_array_sort(set->steps, tail_steps_compare);
	return true;
}

static const struct answer *find_answer(const struct name_set *set, uint64_t offset)
{
	const struct answer *answers = (const void *)set->answers->data;
	size_t at = sorted_find(answers, set->answers->len, offset);
	return at < set->answers->len && answers[at].offset == offset ? &answers[at] : NULL;
}

bool name_set_has_passing_fault(const struct name_set *set)
{
	return set->has_passing_fault;
}

bool name_set_has(const struct name_set *set, uint64_t offset)
{
	return find_answer(set, offset);
}

const struct tail_step *name_set_tail(const struct name_set *set, struct tail_question question,
				      size_t *count)
{
	return tail_steps_find(set->steps, question, count);
}

static uint32_t import_string(struct batch *batch, uint32_t id, struct profile *profile)
{
	if (id && !batch->string_ids[id])
		batch->string_ids[id] = profile_add_string(profile, batch->strings->pdata[id]);
	return batch->string_ids[id];
}

static uint32_t import_file(struct batch *batch, uint32_t id, struct profile *profile)
{
	struct checksum checksum = { batch->importing_for, import_string(batch, id, profile) };
	checksum.md5 = import_string(batch, batch->md5_of_file[id], profile);
	if (checksum.md5)
		profile_add_checksum(profile, &checksum);
	return checksum.file;
}

/** Imports a location whose caller has been imported. */
static uint32_t import_link(struct batch *batch, uint32_t id, struct profile *profile)
{
	struct location location = batch->locations[id];
	struct function function = batch->functions[location.function];
	function.name = import_string(batch, function.name, profile);
	function.linkage_name = import_string(batch, function.linkage_name, profile);
	function.file = import_file(batch, function.file, profile);
	location.function = profile_add_function(profile, &function);
	location.file = import_file(batch, location.file, profile);
	location.inlined_into = batch->location_ids[location.inlined_into];
	return profile_add_location(profile, &location);
}

static uint32_t import_location(struct batch *batch, uint32_t innermost, struct profile *profile)
{
	uint32_t chain[LIMIT_INLINE_DEPTH], depth = 0;
	for (uint32_t id = innermost; id && !batch->location_ids[id];
	     id = batch->locations[id].inlined_into)
		chain[depth++] = id;
	while (depth--)
		batch->location_ids[chain[depth]] = import_link(batch, chain[depth], profile);
	return batch->location_ids[innermost];
}

struct frame_name name_set_import(struct name_set *set, uint64_t offset, struct profile *profile,
				  uint32_t object)
{
	const struct answer *answer = find_answer(set, offset);
	if (!answer)
		return (struct frame_name){ 0 };
	struct batch *batch = answer->batch;
	// Locations are the same for another object, but it needs checksum rows of its own.
	if (batch->importing_for != object && batch->nr_checksums > 1)
		memset(batch->location_ids, 0, batch->nr_locations * sizeof(uint32_t));
	batch->importing_for = object;

	struct frame_name name = { import_location(batch, answer->location, profile) };
	if (answer->symbol) {
		struct symbol symbol = batch->symbols[answer->symbol];
		symbol.object = object;
		symbol.name = import_string(batch, symbol.name, profile);
		*(symbol.name ? &name.symbol : &name.bounds) = profile_add_symbol(profile, &symbol);
	}
	return name;
}

void name_set_describe(const struct name_set *set, struct profile *profile, uint32_t object,
		       bool with_segments, struct feedback *feedback)
{
	const char *path = profile_string(profile, profile_object(profile, object)->path);
	for (size_t i = 0; i < set->batches->len; i++) {
		const struct batch *batch = set->batches->pdata[i];
		for (size_t id = 1; id < batch->nr_notes; id++)
			feedback_note(feedback, "%s: %s", path,
				      (const char *)batch->strings->pdata[batch->notes[id].text]);
		for (size_t id = 1; with_segments && id < batch->nr_segments; id++) {
			const struct load_segment *row = &batch->segments[id];
			profile_add_load_segment(profile,
						 &(struct load_segment){ row->offset, row->size,
									 row->address, object });
		}
	}
}
