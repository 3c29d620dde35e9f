// A function is told by the file symbol that it follows, or by the suffix that link-time
// optimization gave it. Its clones and cold parts are local symbols too, and must stay with it.
#include "archive/symbols/tables/homes.h"

#include "archive/symbols/demangle.h"
#include "base/hash.h"

/** The symbols of one stem. */
struct family {
	GPtrArray *members; // ascending
	bool has_global;
	bool has_shared;       // an original that other files may have made clones of
	GHashTable *originals; // the set of their sources
};

static unsigned hash_stem(const void *name)
{
	return hash_memory(name, symbol_stem_length(name));
}

static gboolean have_same_stem(const void *a, const void *b)
{
	size_t length = symbol_stem_length(a);
	return length == symbol_stem_length(b) && memcmp(a, b, length) == 0;
}

static const char *suffix_of(const struct elf_symbol *symbol)
{
	return symbol->name + symbol_stem_length(symbol->name);
}

/** The length of the part of @suffix that makes a static function's name unique, or 0. */
static size_t tag_length(const char *suffix)
{
	static const char *const tags[] = { ".lto_priv.", ".llvm.", ".__uniq." };
	for (size_t i = 0; i < G_N_ELEMENTS(tags); i++)
		if (g_str_has_prefix(suffix, tags[i]))
			return strlen(tags[i]) + strspn(suffix + strlen(tags[i]), G_CSET_DIGITS);
	return 0;
}

static void survey(struct family *family)
{
	for (size_t i = 0; i < family->members->len; i++) {
		const struct elf_symbol *symbol = family->members->pdata[i];
		if (*suffix_of(symbol))
			continue;
		family->has_global |= !symbol->source;
		family->has_shared |= !symbol->file;
		if (symbol->source)
			g_hash_table_add(family->originals, GUINT_TO_POINTER(symbol->source));
	}
}

/** Returns what the parts of one function have in common; NULL for a global or unknown one's. */
static char *key_of(const struct family *family, const struct elf_symbol *symbol)
{
	const char *suffix = suffix_of(symbol);
	if (tag_length(suffix))
		return g_strndup(suffix, tag_length(suffix));
	bool is_at_home =
		g_hash_table_contains(family->originals, GUINT_TO_POINTER(symbol->source)) ||
		(symbol->file && !family->has_shared);
	return is_at_home ? g_strdup_printf("%u", symbol->source) : NULL;
}

struct home {
	const char *file;
	unsigned number; // among those whose files have that name, from 1
};

static unsigned count_of(GHashTable *counts, const char *file)
{
	return GPOINTER_TO_UINT(g_hash_table_lookup(counts, file));
}

static struct home *home_new(GHashTable *counts, const char *file)
{
	struct home *home = g_new(struct home, 1);
	*home = (struct home){ file, count_of(counts, file) + 1 };
	g_hash_table_insert(counts, (char *)file, GUINT_TO_POINTER(home->number));
	return home;
}

static void settle_family(struct elf_symbols *table, GPtrArray *members)
{
	g_autoptr(GHashTable) originals = g_hash_table_new(hash_direct, NULL);
	struct family family = { members, .originals = originals };
	survey(&family);

	g_autoptr(GHashTable) by_key = string_map_new(g_free);
	g_autoptr(GHashTable) counts = g_hash_table_new(hash_string, g_str_equal);
	g_autofree struct home **homes = g_new0(struct home *, members->len);
	for (size_t i = 0; i < members->len; i++) {
		const struct elf_symbol *symbol = members->pdata[i];
		g_autofree char *key = key_of(&family, symbol);
		if (!key || (homes[i] = g_hash_table_lookup(by_key, key)))
			continue;
		homes[i] = home_new(counts, symbol->file ?: "");
		g_hash_table_insert(by_key, g_steal_pointer(&key), homes[i]);
	}
	if (g_hash_table_size(by_key) + family.has_global < 2)
		return;
	for (size_t i = 0; i < members->len; i++) {
		if (!homes[i])
			continue;
		const char *file = homes[i]->file;
		struct elf_symbol *symbol = members->pdata[i];
		symbol->home = file;
		if (count_of(counts, file) + (!*file && family.has_global) == 1)
			continue;
		g_autofree char *numbered =
			g_strdup_printf("%s%s#%u", file, *file ? " " : "", homes[i]->number);
		symbol->home = g_string_chunk_insert(table->strings, numbered);
	}
}

/** The length of a Rust closure's @symbol without its hash, or 0 for any other. */
static size_t closure_length(const char *symbol)
{
	const char *end = strstr(symbol, "$u7b$$u7b$closure$u7d$$u7d$17h");
	return end ? end - symbol : 0;
}

/** The closures of one function differ only by that hash, so they are numbered in code order. */
static void number_closures(struct elf_symbols *table)
{
	g_autoptr(GHashTable) latest = string_map_new(NULL);
	g_autoptr(GHashTable) originals = g_hash_table_new(hash_stem, have_same_stem);
	for (size_t i = 0; i < table->symbols->len; i++) {
		struct elf_symbol *symbol = &g_array_index(table->symbols, struct elf_symbol, i);
		size_t length = symbol->name[0] == '_' ? closure_length(symbol->name) : 0;
		if (!length || g_hash_table_contains(originals, symbol->name))
			continue;
		g_hash_table_insert(originals, (char *)symbol->name, symbol);
		char *path = g_strndup(symbol->name, length);
		struct elf_symbol *before = g_hash_table_lookup(latest, path);
		if (before) {
			before->ordinal = before->ordinal ?: 1;
			symbol->ordinal = before->ordinal + 1;
		}
		g_hash_table_insert(latest, path, symbol);
	}
	for (size_t i = 0; g_hash_table_size(originals) && i < table->symbols->len; i++) {
		struct elf_symbol *symbol = &g_array_index(table->symbols, struct elf_symbol, i);
		const struct elf_symbol *original = g_hash_table_lookup(originals, symbol->name);
		symbol->ordinal = original ? original->ordinal : 0;
	}
}

void homes_assign(struct elf_symbols *table)
{
	number_closures(table);
	// Most names have no namesake, so a family is only made for the second symbol of a stem.
	g_autoptr(GHashTable) firsts = g_hash_table_new(hash_stem, have_same_stem);
	g_autoptr(GHashTable) families =
		g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
	for (size_t i = 0; i < table->symbols->len; i++) {
		struct elf_symbol *symbol = &g_array_index(table->symbols, struct elf_symbol, i);
		struct elf_symbol *first = g_hash_table_lookup(firsts, symbol->name);
		if (!first) {
			g_hash_table_insert(firsts, (char *)symbol->name, symbol);
			continue;
		}
		GPtrArray *members = g_hash_table_lookup(families, first);
		if (!members) {
			members = g_ptr_array_new();
			g_ptr_array_add(members, first);
			g_hash_table_insert(families, first, members);
		}
		g_ptr_array_add(members, symbol);
	}
	GHashTableIter iterator;
	g_hash_table_iter_init(&iterator, families);
	for (void *members; g_hash_table_iter_next(&iterator, NULL, &members);)
		settle_family(table, members);
}
