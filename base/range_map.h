// What lies at each address, where a newcomer replaces whatever it overlaps: an address space, the
// kernel's modules, a runtime's compiled functions.
#pragma once

#include <glib.h>
#include <stdint.h>

struct range {
	uint64_t start, end;
	uint64_t offset; // of start, in the item
	void *item;	 // may be NULL
};

/** How a map holds the items that are not NULL. */
struct range_item_type {
	void *(*ref)(void *item);
	void (*unref)(void *item);
};

#define RANGE_MAP_RECENT 32

struct range_map {
	uint64_t version; // equal only between maps with the same contents; never 0

	// Private.
	GTree *ranges;
	const struct range_item_type *type;
	unsigned references;
	const struct range *recent[RANGE_MAP_RECENT];
};

struct range_map *range_map_new(const struct range_item_type *type);

/** Returns what acts as a copy. The ranges are copied only when one of the two is changed. */
struct range_map *range_map_share(struct range_map *map);
void range_map_unref(struct range_map *map);

/** Adds @size addresses, with a reference of the map's own to @item. May replace *@map. */
void range_map_add(struct range_map **map, uint64_t start, uint64_t size, uint64_t offset,
		   void *item);
void range_map_remove(struct range_map **shared, uint64_t start, uint64_t size);

/** The first range that ends after @address, or NULL. */
const struct range *range_map_next(const struct range_map *map, uint64_t address);

const struct range *range_map_search(struct range_map *map, uint64_t address);

static inline unsigned range_map_slot(uint64_t address)
{
	return (address >> 18) % RANGE_MAP_RECENT;
}

/** The range that holds @address, or NULL. It lasts until the map is changed. */
static inline const struct range *range_map_find(struct range_map *map, uint64_t address)
{
	const struct range *range = map->recent[range_map_slot(address)];
	if (range && address >= range->start && address < range->end)
		return range;
	return range_map_search(map, address);
}

static inline uint64_t range_offset(const struct range *range, uint64_t address)
{
	return address - range->start + range->offset;
}
