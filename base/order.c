#include "base/order.h"

#include <glib.h>

uint32_t *order_by_id(const uint32_t *first_id, size_t row_size, uint32_t count, uint32_t bound)
{
	size_t stride = row_size / sizeof(*first_id);
	g_autofree uint32_t *next = g_new0(uint32_t, bound + 1UL);
	for (size_t row = 0; row < count; row++)
		next[first_id[row * stride] + 1]++;
	for (uint32_t id = 0; id < bound; id++)
		next[id + 1] += next[id];
	uint32_t *order = g_new(uint32_t, count);
	for (size_t row = 0; row < count; row++)
		order[next[first_id[row * stride]]++] = row;
	return order;
}
