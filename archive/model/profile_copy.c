#include "archive/model/profile_copy.h"

#include <string.h>

#include "archive/model/blobs.h"
#include "archive/model/columns.h"

struct row_copier {
	struct profile *to, *from;
	profile_edit_fn edit;
	void *user;
	GArray *ids[NR_TABLES]; // one more than the copy's id; 0 until the row has been visited
};

struct row_copier *row_copier_new(struct profile *to, struct profile *from, profile_edit_fn edit,
				  void *user)
{
	struct row_copier *copier = g_new(struct row_copier, 1);
	*copier = (struct row_copier){ to, from, edit, user };
	for (enum table_id table = 0; table < NR_TABLES; table++)
		copier->ids[table] = g_array_new(false, true, sizeof(uint32_t));
	return copier;
}

void row_copier_free(struct row_copier *copier)
{
	for (enum table_id table = 0; table < NR_TABLES; table++)
		g_array_unref(copier->ids[table]);
	g_free(copier);
}

static uint32_t add_copy(struct row_copier *copier, enum table_id table, uint32_t id)
{
	union any_row row;
	const struct table *rows = &copier->from->tables[table];
	memcpy(&row, table_row(rows, id), rows->row_size);
	if (copier->edit && !copier->edit(copier->from, table, id, &row, copier->user))
		return 0;

	const struct table_layout *layout = table_layout(table);
	for (uint32_t i = 0; i < layout->nr_columns; i++) {
		const struct column *column = &layout->columns[i];
		uint64_t value = column_get(column, &row);
		if (column->refers_to == REFERS_TO_STRING)
			value = profile_add_string(copier->to, profile_string(copier->from, value));
		else if (column->refers_to != REFERS_TO_NOTHING)
			value = row_copier_copy(copier, column->refers_to, value);
		column_set(column, &row, value);
	}
	struct content *content = table == TABLE_BLOB ? blob_content(copier->from, id) : NULL;
	return content ? blob_add(copier->to, content) : profile_add_row(copier->to, table, &row);
}

// This recurses along stacks, labels and inlined calls, whose depths are limited.
uint32_t row_copier_copy(struct row_copier *copier, enum table_id table, uint32_t id)
{
	if (!id)
		return 0;
	GArray *ids = copier->ids[table];
	if (id >= ids->len)
		g_array_set_size(ids, profile_len(copier->from, table));
	if (!g_array_index(ids, uint32_t, id)) {
		uint32_t copy = add_copy(copier, table, id);
		g_array_index(ids, uint32_t, id) = copy + 1;
	}
	return g_array_index(ids, uint32_t, id) - 1;
}

static bool is_copied_on_demand(enum table_id table)
{
	return table == TABLE_LABEL || table == TABLE_BLOB || table == TABLE_FUNCTION ||
	       table == TABLE_LOCATION;
}

static void copy_samples(struct row_copier *copier)
{
	struct sample_reader reader;
	sample_reader_init(&reader, &copier->from->samples);
	while (sample_reader_next(&reader)) {
		struct sample sample = reader.sample;
		sample.series = row_copier_copy(copier, TABLE_SERIES, sample.series);
		if (!sample.series)
			continue;
		sample.stack = row_copier_copy(copier, TABLE_STACK, sample.stack);
		sample.thread = row_copier_copy(copier, TABLE_THREAD, sample.thread);
		sample.labels = row_copier_copy(copier, TABLE_LABEL, sample.labels);
		profile_add_sample(copier->to, &sample);
	}
}

static void copy_tables(struct row_copier *copier, enum table_id first, enum table_id last)
{
	// Rows that an edit adds are copied only on demand.
	struct profile_mark before = profile_mark(copier->from);
	for (enum table_id table = first; table <= last; table++)
		for (uint32_t id = 1; !is_copied_on_demand(table) && id < before.lens[table]; id++)
			row_copier_copy(copier, table, id);
}

void profile_copy(struct profile *to, struct profile *from, profile_edit_fn edit, void *user)
{
	struct row_copier *copier = row_copier_new(to, from, edit, user);
	copy_tables(copier, 0, NR_TABLES - 1);
	copy_samples(copier);
	row_copier_free(copier);
	to->incomplete |= from->incomplete;
}

struct profile *profile_copy_objects(const struct profile *from)
{
	struct profile *to = profile_new();
	// Only an edit could change the original.
	struct row_copier *copier = row_copier_new(to, (struct profile *)from, NULL, NULL);
	copy_tables(copier, TABLE_OBJECT, TABLE_SYMBOL);
	row_copier_free(copier);
	return to;
}
