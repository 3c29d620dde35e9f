#include "base/range_map.h"

#include <stdbool.h>
#include <string.h>

#include "base/sorted.h"

// Ranges never overlap, so the first one that ends after an address is the only one to hold it.
static int compare_ends(const void *a, const void *b, void *user)
{
	const struct range *left = a, *right = b;
	return COMPARE(left->end, right->end);
}

const struct range *range_map_next(const struct range_map *map, uint64_t address)
{
	GTreeNode *node = g_tree_upper_bound(map->ranges, &(struct range){ .end = address });
	return node ? g_tree_node_key(node) : NULL;
}

static void insert(struct range_map *map, const struct range *range)
{
	if (range->item)
		map->type->ref(range->item);
	g_tree_insert(map->ranges, g_memdup2(range, sizeof(*range)), NULL);
}

static gboolean release_item(void *key, void *value, void *user)
{
	const struct range *range = key;
	const struct range_map *map = user;
	if (range->item)
		map->type->unref(range->item);
	return false;
}

static gboolean insert_into(void *key, void *value, void *map)
{
	insert(map, key);
	return false;
}

static uint64_t new_version(void)
{
	static _Atomic uint64_t last;
	return ++last;
}

struct range_map *range_map_new(const struct range_item_type *type)
{
	struct range_map *map = g_new0(struct range_map, 1);
	map->ranges = g_tree_new_full(compare_ends, NULL, g_free, NULL);
	map->version = new_version();
	map->type = type;
	map->references = 1;
	return map;
}

struct range_map *range_map_share(struct range_map *map)
{
	map->references++;
	return map;
}

void range_map_unref(struct range_map *map)
{
	if (--map->references)
		return;
	g_tree_foreach(map->ranges, release_item, map);
	g_tree_unref(map->ranges);
	g_free(map);
}

static struct range_map *prepare_change(struct range_map **map)
{
	if ((*map)->references > 1) {
		struct range_map *copy = range_map_new((*map)->type);
		g_tree_foreach((*map)->ranges, insert_into, copy);
		range_map_unref(*map);
		*map = copy;
	}
	(*map)->version = new_version();
	memset((*map)->recent, 0, sizeof((*map)->recent));
	return *map;
}

static uint64_t end_of(uint64_t start, uint64_t size)
{
	return start + MIN(size, UINT64_MAX - start);
}

void range_map_remove(struct range_map **shared, uint64_t start, uint64_t size)
{
	struct range_map *map = prepare_change(shared);
	uint64_t end = end_of(start, size);
	const struct range *found;
	while (start < end && (found = range_map_next(map, start)) && found->start < end) {
		struct range old = *found;
		g_tree_remove(map->ranges, &old);
		if (old.start < start)
			insert(map, &(struct range){ old.start, start, old.offset, old.item });
		if (old.end > end)
			insert(map,
			       &(struct range){ end, old.end, range_offset(&old, end), old.item });
		release_item(&old, NULL, map);
	}
}

void range_map_add(struct range_map **map, uint64_t start, uint64_t size, uint64_t offset,
		   void *item)
{
	struct range range = { start, end_of(start, size), offset, item };
	if (range.start == range.end)
		return;
	range_map_remove(map, start, size);
	insert(*map, &range);
}

const struct range *range_map_search(struct range_map *map, uint64_t address)
{
	const struct range *range = range_map_next(map, address);
	if (!range || range->start > address)
		return NULL;
	map->recent[range_map_slot(address)] = range;
	return range;
}
