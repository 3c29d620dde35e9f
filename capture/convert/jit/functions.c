#include "capture/convert/jit/functions.h"

#include <string.h>

#include "base/hash.h"

#define FIRST_OFFSET ((uint64_t)1 << 60)
#define OVERHEAD 160 // about what the allocator and the map add to each entry

static uint64_t memory_of(const struct jit_function *function)
{
	size_t nr_lines = function->lines ? function->lines->len : 0;
	return OVERHEAD + strlen(function->name) + nr_lines * sizeof(struct jit_line);
}

static void function_clear(void *data)
{
	struct jit_function *function = data;
	function->all->memory -= memory_of(function);
	g_free(function->name);
	g_clear_pointer(&function->lines, g_array_unref);
}

static void function_unref(void *function)
{
	g_rc_box_release_full(function, function_clear);
}

static const struct range_item_type function_items = { g_rc_box_acquire, function_unref };

void jit_functions_init(struct jit_functions *all)
{
	*all = (struct jit_functions){
		.by_address = range_map_new(&function_items),
		.files = g_hash_table_new_full(hash_string, g_str_equal, g_free, NULL),
		.next_offset = FIRST_OFFSET,
	};
}

void jit_functions_clear(struct jit_functions *all)
{
	range_map_unref(all->by_address);
	g_hash_table_unref(all->files);
}

uint64_t jit_functions_reserve(struct jit_functions *all, uint64_t size)
{
	all->next_offset += size;
	return all->next_offset - size;
}

const char *jit_functions_keep_file(struct jit_functions *all, const char *file)
{
	char *kept = g_hash_table_lookup(all->files, file);
	if (!kept && all->memory < LIMIT_JIT_MEMORY) {
		kept = g_strdup(file);
		g_hash_table_add(all->files, kept);
		all->memory += OVERHEAD + strlen(kept);
	}
	return kept;
}

static void check_replaced(struct jit_functions *all, uint64_t start, uint64_t size, uint64_t time)
{
	for (const struct range *range = range_map_next(all->by_address, start);
	     time && range && (range->start <= start || range->start - start < size);
	     range = range_map_next(all->by_address, range->end))
		all->has_misnamed |= ((const struct jit_function *)range->item)->last_named > time;
}

void jit_functions_add(struct jit_functions *all, uint64_t address, struct jit_function function)
{
	struct jit_function *kept = g_rc_box_dup(sizeof(function), &function);
	kept->all = all;
	kept->name = g_strdup(function.name);
	all->memory += memory_of(kept);
	if (kept->size <= UINT32_MAX) {
		kept->offset = jit_functions_reserve(all, kept->size);
		check_replaced(all, address, kept->size, kept->time);
		// Even code that cannot be kept has replaced what was there.
		if (all->memory <= LIMIT_JIT_MEMORY)
			range_map_add(&all->by_address, address, kept->size, 0, kept);
		else
			range_map_remove(&all->by_address, address, kept->size);
	}
	function_unref(kept);
}

void jit_functions_move(struct jit_functions *all, uint64_t from, uint64_t to, uint64_t time)
{
	const struct range *range = range_map_find(all->by_address, from);
	if (!range || range_offset(range, from))
		return;
	struct jit_function *function = g_rc_box_acquire(range->item);
	range_map_remove(&all->by_address, from, range->end - from);
	check_replaced(all, to, function->size, time);
	range_map_add(&all->by_address, to, function->size, 0, function);
	function_unref(function);
}

const struct jit_line *jit_function_line(const struct jit_function *function, uint64_t offset)
{
	size_t after = 0;
	for (size_t end = function->lines ? function->lines->len : 0; after < end;) {
		size_t middle = (after + end) / 2;
		if (g_array_index(function->lines, struct jit_line, middle).offset <= offset)
			after = middle + 1;
		else
			end = middle;
	}
	return after ? &g_array_index(function->lines, struct jit_line, after - 1) : NULL;
}
