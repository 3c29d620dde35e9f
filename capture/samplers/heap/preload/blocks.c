// A block goes into the smallest table that has room in its bucket, so that pages are touched only
// as the heap grows.
#include "capture/samplers/heap/preload/blocks.h"

#define BUCKET_LEN 8
#define NR_TABLES 4
#define TABLE_BITS(table) (9 + 3 * (table))
#define TABLE_START(table) (((1U << TABLE_BITS(table)) - (1U << TABLE_BITS(0))) / 7)

uint8_t blocks_filter[BLOCKS_FILTER_SIZE];
static _Alignas(64) uintptr_t buckets[TABLE_START(NR_TABLES)][BUCKET_LEN];
static bool is_in_use[NR_TABLES];

static bool replace(unsigned table, uintptr_t address, uintptr_t old, uintptr_t new)
{
	uint64_t hash = address * 0x9e3779b97f4a7c15 >> (64 - TABLE_BITS(table));
	uintptr_t *bucket = buckets[TABLE_START(table) + hash];
	for (unsigned i = 0; i < BUCKET_LEN; i++)
		if (__atomic_load_n(&bucket[i], __ATOMIC_RELAXED) == old &&
		    __sync_bool_compare_and_swap(&bucket[i], old, new))
			return true;
	return false;
}

/** A counter that has reached its end stays there. */
static void count(uintptr_t address, int change)
{
	uint8_t *counter = blocks_counter(address), old;
	do
		old = __atomic_load_n(counter, __ATOMIC_RELAXED);
	while (old != UINT8_MAX && !__sync_bool_compare_and_swap(counter, old, old + change));
}

bool blocks_add(uintptr_t address)
{
	for (unsigned table = 0; table < NR_TABLES; table++) {
		if (!__atomic_load_n(&is_in_use[table], __ATOMIC_RELAXED))
			__atomic_store_n(&is_in_use[table], true, __ATOMIC_RELAXED);
		if (replace(table, address, 0, address)) {
			count(address, 1);
			return true;
		}
	}
	return false;
}

bool blocks_remove(uintptr_t address)
{
	for (unsigned table = 0; address && table < NR_TABLES; table++) {
		if (__atomic_load_n(&is_in_use[table], __ATOMIC_RELAXED) &&
		    replace(table, address, address, 0)) {
			count(address, -1);
			return true;
		}
	}
	return false;
}
