#include "base/table.h"

#include <stdbool.h>
#include <string.h>

#include "base/hash.h"

#define FIRST_CAPACITY 16

// The hash stands beside the id, so that neither a probe nor growing touches the rows.
struct table_slot {
	uint32_t hash, id;
};

// Rows are read by fields of four bytes: a wider read of fields that were just written would stall.
static inline uint32_t field_at(const uint8_t *row, size_t offset)
{
	uint32_t field;
	memcpy(&field, row + offset, sizeof(field));
	return field;
}

static inline bool rows_equal(const uint8_t *a, const uint8_t *b, size_t size)
{
	for (size_t i = 0; i < size; i += sizeof(uint32_t))
		if (field_at(a, i) != field_at(b, i))
			return false;
	return true;
}

void table_init(struct table *table, size_t row_size)
{
	*table = (struct table){
		.rows = g_malloc0_n(FIRST_CAPACITY, row_size),
		.len = 1,
		.nr_hashed = 1,
		.capacity = FIRST_CAPACITY,
		.row_size = row_size,
		.slot_mask = FIRST_CAPACITY - 1,
		.slots = g_new0(struct table_slot, FIRST_CAPACITY),
	};
}

void table_borrow(struct table *table, const struct table *lender)
{
	*table = *lender;
	table->is_borrowed = true;
}

static void stop_borrowing(struct table *table)
{
	table->rows = g_memdup2(table->rows, (size_t)table->len * table->row_size);
	table->capacity = table->len;
	table->slots =
		g_memdup2(table->slots, ((size_t)table->slot_mask + 1) * sizeof(*table->slots));
	table->is_borrowed = false;
}

void table_clear(struct table *table)
{
	if (!table->is_borrowed) {
		g_free(table->rows);
		g_free(table->slots);
	}
	*table = (struct table){ 0 };
}

static inline struct table_slot *find_slot(const struct table *table, const void *row,
					   uint32_t hash)
{
	for (uint32_t i = hash;; i++) {
		struct table_slot *slot = &table->slots[i & table->slot_mask];
		if (!slot->id || (slot->hash == hash &&
				  rows_equal(table_row(table, slot->id), row, table->row_size)))
			return slot;
	}
}

// Keeps at least a quarter of the slots free, with one more row than there is.
static void make_room(struct table *table)
{
	uint32_t mask = table->slot_mask;
	while (table->len >= mask / 4 * 3)
		mask = mask * 2 + 1;
	struct table_slot *slots = g_new0(struct table_slot, (size_t)mask + 1);
	for (size_t old = 0; old <= table->slot_mask; old++) {
		if (!table->slots[old].id)
			continue;
		uint32_t i = table->slots[old].hash;
		while (slots[i & mask].id)
			i++;
		slots[i & mask] = table->slots[old];
	}
	g_free(table->slots);
	table->slots = slots;
	table->slot_mask = mask;
}

uint32_t table_append(struct table *table, const void *row)
{
	if (G_UNLIKELY(table->is_borrowed))
		stop_borrowing(table);
	size_t used = (size_t)table->len * table->row_size;
	if (table->len == table->capacity) {
		g_assert(table->capacity <= INT32_MAX);
		// @row may be one of the table's own, which are about to move.
		uintptr_t offset = (uintptr_t)row - (uintptr_t)table->rows;
		table->capacity *= 2;
		table->rows = g_realloc_n(table->rows, table->capacity, table->row_size);
		row = offset < used ? table->rows + offset : row;
	}
	memcpy(table->rows + used, row, table->row_size);
	return table->len++;
}

static void hash_appended_rows(struct table *table)
{
	for (; table->nr_hashed < table->len; table->nr_hashed++) {
		const void *row = table_row(table, table->nr_hashed);
		uint32_t hash = hash_memory(row, table->row_size);
		struct table_slot *slot = find_slot(table, row, hash);
		if (!slot->id)
			*slot = (struct table_slot){ hash, table->nr_hashed };
	}
}

uint32_t table_intern(struct table *table, const void *row)
{
	if (G_UNLIKELY(table->is_borrowed))
		stop_borrowing(table);
	if (G_UNLIKELY(table->len >= table->slot_mask / 4 * 3))
		make_room(table);
	if (G_UNLIKELY(table->nr_hashed < table->len))
		hash_appended_rows(table);
	uint32_t hash = hash_memory(row, table->row_size);
	struct table_slot *slot = find_slot(table, row, hash);
	if (!slot->id) {
		*slot = (struct table_slot){ hash, table_append(table, row) };
		table->nr_hashed++;
	}
	return slot->id;
}

uint32_t table_find(const struct table *table, const void *row)
{
	return find_slot(table, row, hash_memory(row, table->row_size))->id;
}
