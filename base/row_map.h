// An interning table whose rows are keys, each with a value that starts zeroed.
#pragma once

#include "base/table.h"

struct row_map {
	struct table keys; // a key of zeros is like any other: no key has the id 0
	GArray *values;	   // by id
	size_t value_size;
};

static inline void row_map_init(struct row_map *map, size_t key_size, size_t value_size)
{
	table_init(&map->keys, key_size);
	map->values = g_array_set_size(g_array_new(false, true, value_size), 1);
	map->value_size = value_size;
}

static inline void row_map_clear(struct row_map *map)
{
	table_clear(&map->keys);
	g_clear_pointer(&map->values, g_array_unref);
}
typedef struct row_map RowMap;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(RowMap, row_map_clear)

/** Returns the id of @key, adding it if it is new. */
static inline uint32_t row_map_add(struct row_map *map, const void *key)
{
	uint32_t id = table_intern(&map->keys, key);
	if (id == map->values->len)
		g_array_set_size(map->values, id + 1);
	return id;
}

/** Likewise, and without hashing, for a key that is known to be new. */
static inline uint32_t row_map_append(struct row_map *map, const void *key)
{
	g_array_set_size(map->values, map->keys.len + 1);
	return table_append(&map->keys, key);
}

/** The pointer holds until the next key is added. */
static inline void *row_map_at(const struct row_map *map, uint32_t id)
{
	return map->values->data + id * map->value_size;
}

/** The value of @key, which is added if it is new. */
static inline void *row_map_get(struct row_map *map, const void *key)
{
	return row_map_at(map, row_map_add(map, key));
}
