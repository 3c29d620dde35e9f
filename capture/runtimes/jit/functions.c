#include "capture/runtimes/jit/functions.h"

#include <string.h>

#include "archive/model/alternatives.h"
#include "base/hash.h"
#include "base/sorted.h"

#define FIRST_OFFSET ((uint64_t)1 << 60)
#define MAX_RIVALS 4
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

static void misnaming_clear(void *misnaming)
{
	g_free(((struct jit_misnaming *)misnaming)->names);
}

void jit_functions_init(struct jit_functions *all)
{
	*all = (struct jit_functions){
		.by_address = range_map_new(&function_items),
		.contested = range_map_new(&function_items),
		.files = string_set_new(),
		.next_offset = FIRST_OFFSET,
		.misnamings = g_array_new(false, false, sizeof(struct jit_misnaming)),
	};
	g_array_set_clear_func(all->misnamings, misnaming_clear);
}

void jit_functions_clear(struct jit_functions *all)
{
	range_map_unref(all->by_address);
	range_map_unref(all->contested);
	g_hash_table_unref(all->files);
	g_array_unref(all->misnamings);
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

static void check_replaced(struct jit_functions *all, uint64_t start,
			   const struct jit_function *successor, uint64_t time)
{
	uint64_t end = start + MIN(successor->size, UINT64_MAX - start);
	for (const struct range *range = range_map_next(all->by_address, start);
	     time && range && range->start < end;
	     range = range_map_next(all->by_address, range->end)) {
		const struct jit_function *old = range->item;
		if (old->last_named <= time || g_str_equal(old->name, successor->name))
			continue;
		uint64_t from = MAX(start, range->start);
		struct jit_misnaming misnaming = {
			old->offset + range_offset(range, from), MIN(end, range->end) - from,
			g_strconcat(old->name, NAME_SEPARATOR, successor->name, NULL)
		};
		g_array_append_val(all->misnamings, misnaming);
	}
}

const struct range *jit_functions_find(struct jit_functions *all, uint64_t address, uint64_t time)
{
	const struct range *range = range_map_find(all->contested, address);
	return range && time < ((const struct jit_function *)range->item)->time
		       ? range
		       : range_map_find(all->by_address, address);
}

/** Returns NULL if the alternatives of @names cover @name. */
static char *add_rival(const char *names, const char *name)
{
	if (g_str_equal(names, name) || g_str_has_suffix(names, NAME_OTHERS))
		return NULL;
	g_auto(GStrv) rivals = name_alternatives(names);
	if (g_strv_contains((const char **)rivals, name))
		return NULL;
	return g_strv_length(rivals) < MAX_RIVALS ? g_strconcat(names, NAME_SEPARATOR, name, NULL)
						  : g_strconcat(names, NAME_OTHERS, NULL);
}

static void contest_piece(struct jit_functions *all, uint64_t start, uint64_t end, const char *name)
{
	const struct jit_function *holder = jit_functions_find(all, start, all->sampled_at)->item;
	char *names = add_rival(holder->name, name);
	if (!names && g_str_equal(holder->name, name))
		return;
	struct jit_function *piece = g_rc_box_new(struct jit_function);
	*piece = (struct jit_function){ all, jit_functions_reserve(all, end - start), end - start,
					all->read_at, .name = names ?: g_strdup(holder->name) };
	all->memory += memory_of(piece);
	range_map_add(&all->contested, start, end - start, 0, piece);
	function_unref(piece);
}

/** Code called @name has come to be at these addresses, and when is not known. */
static void contest(struct jit_functions *all, uint64_t start, uint64_t size, const char *name)
{
	uint64_t end = start + MIN(size, UINT64_MAX - start);
	const struct range *old;
	while (start < end && (old = range_map_next(all->by_address, start)) && old->start < end) {
		start = MAX(start, old->start);
		uint64_t stop = MIN(end, old->end);
		const struct range *next = range_map_next(all->contested, start);
		if (next)
			stop = MIN(stop, next->start > start ? next->start : next->end);
		contest_piece(all, start, stop, name);
		start = stop;
	}
}

void jit_functions_add(struct jit_functions *all, uint64_t address, struct jit_function function)
{
	struct jit_function *kept = g_rc_box_dup(sizeof(function), &function);
	kept->all = all;
	kept->name = g_strdup(function.name);
	all->memory += memory_of(kept);
	if (kept->size <= UINT32_MAX) {
		kept->offset = jit_functions_reserve(all, kept->size);
		check_replaced(all, address, kept, kept->time);
		if (!kept->time && all->memory <= LIMIT_JIT_MEMORY)
			contest(all, address, kept->size, kept->name);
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
	// Without a time, samples at either address may be the function's.
	if (time)
		range_map_remove(&all->by_address, from, range->end - from);
	else if (all->memory <= LIMIT_JIT_MEMORY)
		contest(all, to, function->size, function->name);
	check_replaced(all, to, function, time);
	range_map_add(&all->by_address, to, function->size, 0, function);
	function_unref(function);
}

const struct jit_line *jit_function_line(const struct jit_function *function, uint64_t offset)
{
	if (!function->lines)
		return NULL;
	const struct jit_line *lines = (const struct jit_line *)function->lines->data;
	size_t after = sorted_find_by(lines, function->lines->len, offset, offset + 1);
	return after ? &lines[after - 1] : NULL;
}
