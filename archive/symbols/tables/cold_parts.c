#include "archive/symbols/tables/cold_parts.h"

#include "base/hash.h"

/** @name is @owner's own symbol or an alias. @by_name has the cold parts by their functions' names.
 */
static void offer(GHashTable *owners, GHashTable *by_name, const struct elf_symbol *name,
		  const struct elf_symbol *owner)
{
	const GPtrArray *parts = g_hash_table_lookup(by_name, name->name);
	for (size_t i = 0; parts && i < parts->len; i++) {
		const struct elf_symbol *part = parts->pdata[i];
		// A static function of the part's own file comes before a global one.
		if (name->source == part->source ||
		    (!name->file && !g_hash_table_contains(owners, part)))
			g_hash_table_insert(owners, (void *)part, (void *)owner);
	}
}

GHashTable *cold_parts_find_owners(const struct elf_symbols *table, GHashTable *wanted)
{
	g_autoptr(GHashTable) by_name = string_map_new((GDestroyNotify)g_ptr_array_unref);
	GHashTableIter iterator;
	g_hash_table_iter_init(&iterator, wanted);
	for (void *key; g_hash_table_iter_next(&iterator, &key, NULL);) {
		const struct elf_symbol *part = key;
		const char *suffix = g_strrstr(part->name, ".cold");
		if (!suffix || table->is_go)
			continue;
		g_autofree char *name = g_strndup(part->name, suffix - part->name);
		if (!g_hash_table_contains(by_name, name))
			g_hash_table_insert(by_name, g_strdup(name), g_ptr_array_new());
		g_ptr_array_add(g_hash_table_lookup(by_name, name), key);
	}

	GHashTable *owners = g_hash_table_new(NULL, NULL);
	for (size_t i = 0; g_hash_table_size(by_name) && i < table->symbols->len; i++) {
		const struct elf_symbol *owner =
			&g_array_index(table->symbols, struct elf_symbol, i);
		size_t nr_aliases;
		const struct elf_symbol *aliases = elf_symbols_aliases(table, owner, &nr_aliases);
		offer(owners, by_name, owner, owner);
		for (size_t j = 0; j < nr_aliases; j++)
			offer(owners, by_name, &aliases[j], owner);
	}
	return owners;
}
