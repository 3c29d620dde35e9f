// Folded functions look like aliases in a symbol table. Mangled names that read differently are
// different functions; a plain name is one if DWARF defines it, or if there is no DWARF to ask.
// gold drops the symbols of the static functions that it folds, but points their DWARF at the code.
#include "analyze/symbols/folds.h"

#include <dwarf.h>

#include "analyze/symbols/demangle.h"
#include "analyze/symbols/die_names.h"
#include "analyze/symbols/scopes.h"
#include "analyze/symbols/sorted.h"
#include "base/hash.h"

#define MAX_SHOWN_NAMES 3
#define MAX_SHOWN_LENGTH 120

/** The code of one symbol. Its sets are of strings. */
struct fold {
	uint64_t address;
	GHashTable *by_symbols, *by_dwarf;
	bool is_in_dwarf;
};

struct folds {
	GArray *all;	      // of struct fold, ascending
	GHashTable *unproven; // the plain names for which no definition has been seen
};

struct scan {
	struct folds *folds;
	const struct debuginfo *debuginfo;
	bool is_gold, linker_can_fold;

	// Of the present unit.
	GHashTable *family;
	unsigned language;
	Dwarf_Addr split_base;
};

// C libraries give most functions such names, and searching their DWARF would slow every report.
// A compiler keeps exported functions apart.
static bool is_usual_alias(const struct scan *scan, const struct elf_symbol *symbol)
{
	const char *name = symbol->name;
	bool is_reserved = name[0] == '_' && (name[1] == '_' || g_ascii_isupper(name[1]));
	if (symbol->type != STT_FUNC || symbol->outdated)
		return true;
	return !symbol_is_mangled(name) && (is_reserved || symbol->binding == STB_WEAK ||
					    (symbol->dynamic && !scan->linker_can_fold));
}

static void add_symbol(const struct scan *scan, struct fold *fold, const struct elf_symbol *symbol,
		       GPtrArray *plain_names)
{
	if (is_usual_alias(scan, symbol))
		return;
	char *stem = g_strndup(symbol->name, elf_symbol_name_length(symbol));
	stem[symbol_stem_length(stem)] = '\0';
	char *demangled = symbol_demangle(stem);
	g_hash_table_add(fold->by_symbols, demangled ?: g_strdup(stem));
	if (demangled)
		g_free(stem);
	else
		g_ptr_array_add(plain_names, stem);
}

static void add_fold(struct scan *scan, const struct elf_symbol *symbol)
{
	size_t nr_aliases;
	const struct elf_symbol *aliases =
		elf_symbols_aliases(scan->debuginfo->symbols, symbol, &nr_aliases);
	if (!nr_aliases && !scan->is_gold)
		return;
	struct fold fold = { symbol->address, string_set_new(), string_set_new() };
	g_autoptr(GPtrArray) plain_names = g_ptr_array_new_with_free_func(g_free);
	add_symbol(scan, &fold, symbol, plain_names);
	for (size_t i = 0; i < nr_aliases; i++)
		add_symbol(scan, &fold, &aliases[i], plain_names);
	for (size_t i = 0; g_hash_table_size(fold.by_symbols) > 1 && i < plain_names->len; i++)
		g_hash_table_add(scan->folds->unproven, g_strdup(plain_names->pdata[i]));
	g_array_append_val(scan->folds->all, fold);
}

/** The first fold that starts in the range from @start up to @end, or NULL. */
static struct fold *fold_within(const struct folds *folds, uint64_t start, uint64_t end)
{
	struct fold *sorted = (struct fold *)folds->all->data;
	size_t at = sorted_find(sorted, folds->all->len, start);
	return at < folds->all->len && sorted[at].address < end ? &sorted[at] : NULL;
}

static void scan_function(struct scan *scan, Dwarf_Die *die)
{
	// An assembler describes each alias as a function.
	bool is_compiled = scan->language != DW_LANG_Mips_Assembler;
	Dwarf_Attribute storage;
	const char *symbol =
		die_linkage_name(die) ?: dwarf_formstring(die_inherited(die, DW_AT_name, &storage));
	if (symbol && is_compiled)
		g_hash_table_remove(scan->folds->unproven, symbol);

	struct range_reader ranges = { die, scan->debuginfo->image, scan->split_base };
	while (range_reader_next(&ranges)) {
		struct fold *fold = fold_within(scan->folds, ranges.start, ranges.start + 1);
		if (!fold)
			continue;
		fold->is_in_dwarf = true;
		char *name =
			is_compiled ? die_function_name(scan->family, die, scan->language) : NULL;
		if (name)
			g_hash_table_add(fold->by_dwarf, name);
	}
}

static bool may_hold_functions(const struct scan *scan, int tag)
{
	// Lambdas and the methods of local classes have no symbols that gold would keep.
	return tag == DW_TAG_namespace || tag == DW_TAG_module ||
	       (scan->is_gold && (tag == DW_TAG_subprogram || tag == DW_TAG_lexical_block ||
				  tag == DW_TAG_structure_type || tag == DW_TAG_class_type));
}

static void scan_functions(struct scan *scan, Dwarf_Die *unit)
{
	g_autoptr(GArray) parents = g_array_new(false, false, sizeof(Dwarf_Die));
	g_array_append_val(parents, *unit);
	while (parents->len) {
		Dwarf_Die parent = g_array_index(parents, Dwarf_Die, parents->len - 1);
		g_array_set_size(parents, parents->len - 1);
		for (Dwarf_Die die = { 0 }; die_next_child(&parent, &die);) {
			int tag = dwarf_tag(&die);
			if (tag == DW_TAG_subprogram && !dwarf_hasattr(&die, DW_AT_declaration))
				scan_function(scan, &die);
			if (may_hold_functions(scan, tag))
				g_array_append_val(parents, die);
		}
	}
}

static bool holds_a_fold(const struct scan *scan, Dwarf_Die *unit)
{
	struct range_reader ranges = { unit, scan->debuginfo->image };
	while (range_reader_next(&ranges))
		if (fold_within(scan->folds, ranges.start, ranges.end))
			return true;
	return false;
}

static void scan_unit(struct scan *scan, Dwarf_Die unit)
{
	const struct debuginfo *debuginfo = scan->debuginfo;
	g_auto(DwarfView) split = { 0 };
	g_autoptr(GHashTable) family = die_family_new();
	scan->family = family;
	scan->split_base = 0;
	if (unit_is_skeleton(&unit)) {
		Dwarf_Die skeleton = unit;
		if (!debuginfo->split ||
		    !split_unit_open(debuginfo->split, &skeleton, 0, &split, &unit))
			return;
		dwarf_lowpc(&skeleton, &scan->split_base);
	}
	scan->language = die_language(&unit);
	scan_functions(scan, &unit);
}

static void scan_units(struct scan *scan, Dwarf *dwarf)
{
	Dwarf_Die unit;
	for (Dwarf_CU *cu = NULL; dwarf_get_units(dwarf, cu, &cu, NULL, NULL, &unit, NULL) == 0;)
		if (unit.addr &&
		    (g_hash_table_size(scan->folds->unproven) || holds_a_fold(scan, &unit)))
			scan_unit(scan, unit);
}

static void identify_linker(struct scan *scan)
{
	const struct elf_image *image = scan->debuginfo->image;
	scan->is_gold = scan->linker_can_fold = elf_image_section(image, ".note.gnu.gold-version");
	struct cursor comments = elf_image_raw(image, elf_image_section(image, ".comment"));
	for (const char *comment; (comment = cursor_string(&comments));)
		scan->linker_can_fold |=
			strstr(comment, "LLD") || g_str_has_prefix(comment, "mold");
}

struct folds *folds_find(const struct debuginfo *debuginfo, Dwarf *dwarf, const uint64_t *addresses,
			 size_t count)
{
	struct folds *folds = g_new(struct folds, 1);
	*folds = (struct folds){ g_array_new(false, false, sizeof(struct fold)), string_set_new() };
	struct scan scan = { folds, debuginfo };
	identify_linker(&scan);
	g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
	for (size_t i = 0; i < count; i++) {
		const struct elf_symbol *symbol =
			elf_symbols_find(debuginfo->symbols, addresses[i]);
		if (symbol && g_hash_table_add(seen, (void *)symbol))
			add_fold(&scan, symbol);
	}
	g_array_sort(folds->all, sorted_compare);
	if (dwarf && (scan.is_gold || g_hash_table_size(folds->unproven)))
		scan_units(&scan, dwarf);
	return folds;
}

/** Returns the names of the functions that have the code of @fold, in order. */
static GList *functions_of(const struct folds *folds, const struct fold *fold)
{
	GList *names = NULL;
	GHashTableIter iterator;
	g_hash_table_iter_init(&iterator, fold->by_symbols);
	for (void *name; g_hash_table_iter_next(&iterator, &name, NULL);)
		if (!fold->is_in_dwarf || !g_hash_table_contains(folds->unproven, name))
			names = g_list_prepend(names, name);
	// The two may spell one function differently, so they are not joined.
	if (g_hash_table_size(fold->by_dwarf) > g_list_length(names)) {
		g_list_free(names);
		names = g_hash_table_get_keys(fold->by_dwarf);
	}
	return g_list_sort(names, (GCompareFunc)strcmp);
}

static void append_name(GString *text, const char *before, const char *name)
{
	g_string_append_printf(text, "%s%.*s%s", before, MAX_SHOWN_LENGTH, name,
			       strlen(name) > MAX_SHOWN_LENGTH ? "..." : "");
}

char *folds_describe(const struct folds *folds, const struct elf_symbol *symbol, const char *shown)
{
	const struct fold *fold = fold_within(folds, symbol->address, symbol->address + 1);
	g_autoptr(GList) names = fold ? functions_of(folds, fold) : NULL;
	if (!names || !names->next)
		return NULL;
	GString *text = g_string_new(NULL);
	append_name(text, "", shown);
	unsigned nr_others = 0;
	for (const GList *name = names; name; name = name->next)
		if (!g_str_equal(name->data, shown) && nr_others++ < MAX_SHOWN_NAMES)
			append_name(text, nr_others == 1 ? " (or " : ", ", name->data);
	if (nr_others > MAX_SHOWN_NAMES)
		g_string_append_printf(text, " and %u more", nr_others - MAX_SHOWN_NAMES);
	return g_string_free(g_string_append_c(text, ')'), false);
}
