#include "base/table.h"

#include <string.h>

#define FIRST_CAPACITY 16

// The hash stands beside the id, so that neither a probe nor growing touches the rows.
struct table_slot {
	uint32_t hash, id;
};

// Its address seeds the hash. That differs from run to run, so no file can be made to collide.
// Ids do not depend on it.
static char hash_seed;

static uint32_t hash_row(const uint8_t *row, size_t size)
{
	uint64_t hash = (uintptr_t)&hash_seed;
	for (size_t i = 0; i < size; i += sizeof(uint32_t)) {
		uint32_t word;
		memcpy(&word, row + i, sizeof(word));
		hash = (hash ^ word) * 0x9e3779b97f4a7c15;
		hash ^= hash >> 32;
	}
	return hash;
}

void table_init(struct table *table, size_t row_size)
{
	*table = (struct table){
		.rows = g_malloc0_n(FIRST_CAPACITY, row_size),
		.len = 1,
		.capacity = FIRST_CAPACITY,
		.row_size = row_size,
		.slot_mask = FIRST_CAPACITY - 1,
		.slots = g_new0(struct table_slot, FIRST_CAPACITY),
	};
}

void table_clear(struct table *table)
{
	g_free(table->rows);
	g_free(table->slots);
	*table = (struct table){ 0 };
}

static struct table_slot *find_slot(const struct table *table, const void *row, uint32_t hash)
{
	for (uint32_t i = hash;; i++) {
		struct table_slot *slot = &table->slots[i & table->slot_mask];
		if (!slot->id || (slot->hash == hash &&
				  memcmp(table_row(table, slot->id), row, table->row_size) == 0))
			return slot;
	}
}

static void double_slots(struct table *table)
{
	uint32_t mask = table->slot_mask * 2 + 1;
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
	// @row may be one of the table's own, so the old rows must outlive the copy.
	g_autofree uint8_t *old_rows = NULL;
	if (table->len == table->capacity) {
		g_assert(table->capacity <= INT32_MAX);
		table->capacity *= 2;
		old_rows = table->rows;
		table->rows = g_malloc_n(table->capacity, table->row_size);
		memcpy(table->rows, old_rows, (size_t)table->len * table->row_size);
	}
	memcpy(table->rows + (size_t)table->len * table->row_size, row, table->row_size);
	return table->len++;
}

uint32_t table_intern(struct table *table, const void *row)
{
	uint32_t hash = hash_row(row, table->row_size);
	struct table_slot *slot = find_slot(table, row, hash);
	if (slot->id)
		return slot->id;
	uint32_t id = table_append(table, row);
	*slot = (struct table_slot){ hash, id };
	if (table->len > table->slot_mask / 4 * 3)
		double_slots(table);
	return id;
}

uint32_t table_find(const struct table *table, const void *row)
{
	return find_slot(table, row, hash_row(row, table->row_size))->id;
}
