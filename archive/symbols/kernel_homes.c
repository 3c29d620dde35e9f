#include "archive/symbols/kernel_homes.h"

#include <inttypes.h>

struct name_key {
	uint32_t object, name;
};

struct name_use {
	uint64_t offset;
	bool is_shared;
};

/** Returns, by symbol, whether it is the kernel's and its name is also that of another offset. */
static bool *find_namesakes(const struct profile *profile)
{
	uint32_t nr_symbols = profile_len(profile, TABLE_SYMBOL);
	g_auto(Table) keys;
	table_init(&keys, sizeof(struct name_key));
	g_autofree uint32_t *key_of = g_new0(uint32_t, nr_symbols);
	g_autofree struct name_use *uses = g_new0(struct name_use, nr_symbols + 1);
	profile_for_each(profile, TABLE_SYMBOL, id) {
		const struct symbol *symbol = profile_symbol(profile, id);
		uint32_t kind = profile_object(profile, symbol->object)->kind, known = keys.len;
		if (!symbol->name || (kind != OBJECT_KERNEL && kind != OBJECT_MODULE))
			continue;
		key_of[id] =
			table_intern(&keys, &(struct name_key){ symbol->object, symbol->name });
		struct name_use *use = &uses[key_of[id]];
		use->is_shared |= key_of[id] < known && use->offset != symbol->offset;
		use->offset = symbol->offset;
	}
	bool *has_namesake = g_new0(bool, nr_symbols);
	profile_for_each(profile, TABLE_SYMBOL, id)
		has_namesake[id] = uses[key_of[id]].is_shared;
	return has_namesake;
}

void kernel_homes_assign(struct profile *profile, struct frame_name *names, size_t count)
{
	g_autofree bool *has_namesake = find_namesakes(profile);
	for (size_t i = 0; i < count; i++) {
		if (!has_namesake[names[i].symbol] || !names[i].location)
			continue;
		struct location location = *profile_location(profile, names[i].location);
		struct function function = *profile_function(profile, location.function);
		if (function.file || location.inlined_into)
			continue;
		g_autofree char *home = g_strdup_printf(
			"+0x%" PRIx64, profile_symbol(profile, names[i].symbol)->offset);
		function.file = profile_add_string(profile, home);
		location.function = profile_add_function(profile, &function);
		names[i].location = profile_add_location(profile, &location);
	}
}
