// The interning table: rows of one size, numbered from 1 in order of arrival. Row 0 is all zero
// and stands for "none". Rows are compared as bytes, so their type must have no padding.
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

struct table {
	uint8_t *rows;
	uint32_t len; // row 0 included
	uint32_t row_size;

	// Private.
	uint32_t capacity, slot_mask;
	uint32_t nr_hashed; // the rows after these were appended, and have no slots yet
	struct table_slot *slots;
	bool is_borrowed; // the rows and slots are another table's
};

/** @row_size is a multiple of 4. */
void table_init(struct table *table, size_t row_size);
/** Makes a table with the rows of @lender, which are copied only if one is added. */
void table_borrow(struct table *table, const struct table *lender);
void table_clear(struct table *table);
typedef struct table Table;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Table, table_clear)

/** Returns the id of the row equal to @row, adding it if there is none. */
uint32_t table_intern(struct table *table, const void *row);

/** Returns the id of the row equal to @row, or 0. Rows appended since the last interning are
 * missed. */
uint32_t table_find(const struct table *table, const void *row);

/** Adds @row without looking for an equal one, and so without the cost of hashing. */
uint32_t table_append(struct table *table, const void *row);

/** The pointer holds until the next row is added. */
static inline const void *table_row(const struct table *table, uint32_t id)
{
	return table->rows + (size_t)id * table->row_size;
}
