// Sorting by a small number, in linear time.
#pragma once

#include <stddef.h>
#include <stdint.h>

/**
 * Returns the indexes of @count rows in rising order of their ids, and otherwise in their own. The
 * first row's id is at @first_id, the others follow every @row_size bytes, and all are below
 * @bound. The caller frees the array.
 */
uint32_t *order_by_id(const uint32_t *first_id, size_t row_size, uint32_t count, uint32_t bound);
