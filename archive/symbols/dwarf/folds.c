// Folded functions look like aliases in a symbol table. Mangled names that read differently are
// different functions; a plain name is one if DWARF defines it, or if there is no DWARF to ask.
// gold drops the symbols of the static functions that it folds, but points their DWARF at the code.
#include "archive/symbols/dwarf/folds.h"

#include <dwarf.h>

#include "archive/symbols/ambiguity.h"
#include "archive/symbols/demangle.h"
#include "archive/symbols/dwarf/die_names.h"
#include "archive/symbols/dwarf/jumps.h"
#include "archive/symbols/dwarf/scopes.h"
#include "archive/symbols/tables/cold_parts.h"
#include "base/hash.h"
#include "base/sorted.h"
#include "base/text.h"

#define MAX_LISTED_NAMES 7
#define MAX_LISTED_LENGTH 300 // once the list is so long, the rest are counted

/** What it takes for a symbol to count as a function of its own. */
enum standing {
	STANDING_ALIAS,	  // nothing will do
	STANDING_DOUBTED, // DWARF defines it
	STANDING_PLAIN,	  // DWARF defines it, or may not have been told of it
	STANDING_SURE,
};

/** The code of one symbol. */
struct fold {
	uint64_t address;
	GHashTable *by_symbols; // name to enum standing
	GHashTable *by_dwarf;	// a set of names
	bool is_in_dwarf;
};

struct folds {
	const struct elf_symbols *symbols;
	GArray *all;	      // of struct fold, ascending
	GHashTable *unproven; // like by_symbols: those for which no definition has been seen
	GHashTable *owners;   // from the symbol of a cold part to that of its function
	bool may_lack_dwarf;  // the linker may have folded in a function that was built without -g
};

struct scan {
	struct folds *folds;
	const struct debuginfo *debuginfo;
	bool is_gold, linker_can_fold;
	bool has_lto;		 // so a function may be defined in another unit than its code
	bool has_plain_names;	 // two or more at one address
	GHashTable *undescribed; // the set of C files for which no unit has been seen

	// Of the present unit.
	GHashTable *family;
	unsigned language;
	Dwarf_Addr split_base;
	enum standing least_provable;
};

static enum standing standing_in(GHashTable *names, const char *name)
{
	return GPOINTER_TO_UINT(g_hash_table_lookup(names, name));
}

static void raise_standing(GHashTable *names, const char *name, enum standing standing)
{
	if (standing > standing_in(names, name))
		g_hash_table_insert(names, g_strdup(name), GUINT_TO_POINTER(standing));
}

static enum standing standing_of(const struct scan *scan, const struct elf_symbol *symbol)
{
	const char *name = symbol->name;
	if (symbol->type != STT_FUNC || symbol->outdated)
		return STANDING_ALIAS;
	if (symbol_is_mangled(name))
		return STANDING_SURE;
	// A compiler keeps exported functions apart.
	if (symbol->dynamic && !scan->linker_can_fold)
		return STANDING_ALIAS;
	// C libraries give most functions further names of these kinds.
	bool is_reserved = name[0] == '_' && (name[1] == '_' || g_ascii_isupper(name[1]));
	return is_reserved || symbol->binding == STB_WEAK ? STANDING_DOUBTED : STANDING_PLAIN;
}

static void add_symbol(const struct scan *scan, struct fold *fold, const struct elf_symbol *symbol,
		       enum standing standing)
{
	g_autofree char *stem = g_strndup(symbol->name, elf_symbol_name_length(symbol));
	stem[symbol_stem_length(stem)] = '\0';
	g_autofree char *demangled = dialects_demangle(&scan->debuginfo->symbols->dialects, stem);
	raise_standing(fold->by_symbols, demangled ?: stem, standing);
}

static void ask_for_proofs(struct scan *scan, const struct fold *fold)
{
	unsigned nr_plain = 0, nr_sure = 0;
	GHashTableIter iterator;
	g_hash_table_iter_init(&iterator, fold->by_symbols);
	for (void *name, *value; g_hash_table_iter_next(&iterator, &name, &value);) {
		enum standing standing = GPOINTER_TO_UINT(value);
		nr_plain += standing == STANDING_PLAIN;
		nr_sure += standing == STANDING_SURE;
		if (standing != STANDING_SURE)
			raise_standing(scan->folds->unproven, name, standing);
	}
	scan->has_plain_names |= nr_plain && nr_plain + nr_sure > 1;
}

static void add_fold(struct scan *scan, const struct elf_symbol *symbol)
{
	size_t nr_aliases;
	const struct elf_symbol *aliases =
		elf_symbols_aliases(scan->debuginfo->symbols, symbol, &nr_aliases);
	struct fold fold = { symbol->address, string_set_new(), string_set_new() };
	add_symbol(scan, &fold, symbol, standing_of(scan, symbol));
	for (size_t i = 0; i < nr_aliases; i++)
		add_symbol(scan, &fold, &aliases[i], standing_of(scan, &aliases[i]));
	if (g_hash_table_size(fold.by_symbols) > 1)
		ask_for_proofs(scan, &fold);
	g_array_append_val(scan->folds->all, fold);
}

/** The first fold that starts in the range from @start up to @end, or NULL. */
static struct fold *fold_within(const struct folds *folds, uint64_t start, uint64_t end)
{
	struct fold *sorted = (struct fold *)folds->all->data;
	size_t at = sorted_find(sorted, folds->all->len, start);
	return at < folds->all->len && sorted[at].address < end ? &sorted[at] : NULL;
}

static struct fold *fold_at(const struct folds *folds, uint64_t address)
{
	return fold_within(folds, address, address + 1);
}

static bool is_in_question(const struct scan *scan, const struct fold *fold)
{
	return scan->is_gold || g_hash_table_size(fold->by_symbols) > 1;
}

static void scan_function(struct scan *scan, Dwarf_Die *die)
{
	// An assembler describes each alias as a function.
	bool is_compiled = scan->language != DW_LANG_Mips_Assembler;
	const char *symbol = die_linkage_name(die) ?: die_inherited_string(die, DW_AT_name);
	// The headers of C libraries define an alias once more, for inlining alone.
	bool is_inline = die_number(die, DW_AT_inline, 0) >= DW_INL_declared_not_inlined;
	enum standing least = is_inline ? STANDING_PLAIN : scan->least_provable;
	if (symbol && is_compiled && standing_in(scan->folds->unproven, symbol) >= least)
		g_hash_table_remove(scan->folds->unproven, symbol);

	struct range_reader ranges = { die, scan->debuginfo->image, scan->split_base };
	while (range_reader_next(&ranges)) {
		struct fold *fold = fold_at(scan->folds, ranges.start);
		if (!fold || !is_in_question(scan, fold))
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
		for (const struct fold *fold;
		     (fold = fold_within(scan->folds, ranges.start, ranges.end));
		     ranges.start = fold->address + 1)
			if (is_in_question(scan, fold))
				return true;
	return false;
}

static void scan_unit(struct scan *scan, Dwarf_Die unit)
{
	g_auto(DwarfView) split = { 0 };
	if (!split_unit_enter(scan->debuginfo->split, &unit, 0, &split, &scan->split_base))
		return;
	const char *name = die_string(&unit, DW_AT_name) ?: "";
	scan->has_lto |= g_str_equal(name, "<artificial>");
	g_hash_table_remove(scan->undescribed, text_base_name(name));
	g_autoptr(GHashTable) family = die_family_new();
	scan->family = family;
	scan->language = die_language(&unit);
	scan_functions(scan, &unit);
}

static void scan_units(struct scan *scan, Dwarf *dwarf)
{
	g_autoptr(GArray) others = g_array_new(false, false, sizeof(Dwarf_Die));
	scan->least_provable = STANDING_DOUBTED;
	Dwarf_Die unit;
	for (Dwarf_CU *cu = NULL; dwarf_get_units(dwarf, cu, &cu, NULL, NULL, &unit, NULL) == 0;) {
		if (unit.addr && holds_a_fold(scan, &unit))
			scan_unit(scan, unit);
		else if (unit.addr)
			g_array_append_val(others, unit);
	}
	// Searching all of a C library for its doubted names would slow every report.
	if (!scan->linker_can_fold && !scan->has_lto) {
		if (!scan->has_plain_names)
			return;
		scan->least_provable = STANDING_PLAIN;
	}
	for (size_t i = 0; i < others->len && g_hash_table_size(scan->folds->unproven); i++)
		scan_unit(scan, g_array_index(others, Dwarf_Die, i));
	scan->folds->may_lack_dwarf = scan->linker_can_fold && g_hash_table_size(scan->undescribed);
}

static void add_jumps(struct scan *scan, Dwarf *dwarf, const struct elf_image *code,
		      GHashTable *wanted)
{
	g_autoptr(GArray) jumps = jumps_find(scan->debuginfo, dwarf, code, wanted);
	for (size_t i = 0; i < jumps->len; i++) {
		const struct jump *jump = &g_array_index(jumps, struct jump, i);
		if (jump->is_folded)
			add_symbol(scan, fold_at(scan->folds, jump->to->address), jump->from,
				   STANDING_SURE);
	}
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

/** Returns the set of the program's own C files. */
static GHashTable *list_c_files(const struct elf_symbols *symbols)
{
	static const char *const start_files[] = { "crtstuff.c", "abi-note.c", "static-reloc.c",
						   "elf-init.c", "init.c",     NULL };
	GHashTable *files = string_set_new();
	for (size_t i = 0; symbols && i < symbols->files->len; i++) {
		const char *name = text_base_name(symbols->files->pdata[i]);
		if (g_str_has_suffix(name, ".c") && !g_strv_contains(start_files, name))
			string_set_keep(files, name);
	}
	return files;
}

/** Adds a fold for each of the sampled symbols, and for the functions of those that are cold parts.
 */
static void add_folds(struct scan *scan, const uint64_t *addresses, size_t count,
		      GHashTable *wanted)
{
	const struct elf_symbols *symbols = scan->debuginfo->symbols;
	for (size_t i = 0; i < count; i++) {
		const struct elf_symbol *symbol = elf_symbols_find(symbols, addresses[i]);
		if (symbol)
			g_hash_table_add(wanted, (void *)symbol);
	}
	scan->folds->owners = cold_parts_find_owners(symbols, wanted);
	g_autoptr(GList) owners = g_hash_table_get_values(scan->folds->owners);
	for (const GList *owner = owners; owner; owner = owner->next)
		g_hash_table_add(wanted, owner->data);
	for (size_t i = 0; count && i < symbols->symbols->len; i++) {
		const struct elf_symbol *symbol =
			&g_array_index(symbols->symbols, struct elf_symbol, i);
		if (g_hash_table_contains(wanted, symbol))
			add_fold(scan, symbol);
	}
}

struct folds *folds_find(const struct debuginfo *debuginfo, Dwarf *dwarf,
			 const struct elf_image *code, const uint64_t *addresses, size_t count)
{
	struct folds *folds = g_new(struct folds, 1);
	*folds = (struct folds){ debuginfo->symbols, g_array_new(false, false, sizeof(struct fold)),
				 string_set_new() };
	g_autoptr(GHashTable) undescribed = list_c_files(debuginfo->symbols);
	struct scan scan = { folds, debuginfo, .undescribed = undescribed };
	identify_linker(&scan);
	g_autoptr(GHashTable) wanted = g_hash_table_new(NULL, NULL); // the symbols that have folds
	add_folds(&scan, addresses, count, wanted);
	if (dwarf && (scan.is_gold || g_hash_table_size(folds->unproven)))
		scan_units(&scan, dwarf);
	if (dwarf)
		add_jumps(&scan, dwarf, code, wanted);
	return folds;
}

static bool counts(const struct folds *folds, const struct fold *fold, const char *name)
{
	enum standing standing = standing_in(fold->by_symbols, name);
	return standing == STANDING_SURE || !g_hash_table_contains(folds->unproven, name) ||
	       (standing == STANDING_PLAIN && (!fold->is_in_dwarf || folds->may_lack_dwarf));
}

/** Adds the names of the functions besides @shown that have the code of @fold. */
static void add_others(const struct folds *folds, const struct fold *fold, const char *shown,
		       GPtrArray *others)
{
	g_autoptr(GList) names = NULL;
	GHashTableIter iterator;
	g_hash_table_iter_init(&iterator, fold->by_symbols);
	for (void *name; g_hash_table_iter_next(&iterator, &name, NULL);)
		if (counts(folds, fold, name))
			names = g_list_prepend(names, name);
	// The two may spell one function differently, so they are not joined.
	if (g_hash_table_size(fold->by_dwarf) > g_list_length(names)) {
		g_list_free(names);
		names = g_hash_table_get_keys(fold->by_dwarf);
	}
	if (!names || !names->next)
		return;
	names = g_list_sort(names, (GCompareFunc)strcmp);
	for (const GList *name = names; name; name = name->next) {
		const struct elf_symbol *public =
			elf_symbols_public_alias(folds->symbols, name->data);
		bool is_hidden_name = public && g_str_equal(public->name, shown) &&
				      !g_list_find_custom(names, shown, (GCompareFunc)strcmp);
		if (!g_str_equal(name->data, shown) && !is_hidden_name)
			g_ptr_array_add(others, g_strdup(name->data));
	}
}

/** Adds the static functions that have the name and code of @symbol, but not the file @defined_in.
 */
static void add_namesakes(const struct folds *folds, const struct elf_symbol *symbol,
			  const char *defined_in, GPtrArray *others)
{
	size_t nr_aliases, first = others->len;
	const struct elf_symbol *aliases = elf_symbols_aliases(folds->symbols, symbol, &nr_aliases);
	bool found_own = false;
	for (size_t i = 0; symbol->file && nr_aliases && i <= nr_aliases; i++) {
		const struct elf_symbol *other = i ? &aliases[i - 1] : symbol;
		if (!other->file || !g_str_equal(other->name, symbol->name))
			continue;
		const char *file = text_base_name(other->file);
		if (!found_own && (!defined_in || g_str_equal(file, text_base_name(defined_in))))
			found_own = true;
		else
			g_ptr_array_add(others, g_strconcat("its namesake in ", file, NULL));
	}
	// Then a header defines it, and they are copies of one function.
	if (!found_own)
		g_ptr_array_set_size(others, first);
}

char *folds_list_others(const struct folds *folds, const struct elf_symbol *symbol,
			const struct profile *names, uint32_t shown)
{
	g_autoptr(GPtrArray) others = g_ptr_array_new_with_free_func(g_free);
	const struct function *function = profile_function(names, shown);
	const char *defined_in = function->line ? profile_string(names, function->file) : NULL;
	// Symbols do not number closures.
	const char *name = profile_string(names, function->name);
	g_autofree char *unnumbered =
		strchr(name, '#') ? symbol_demangle(profile_string(names, function->linkage_name))
				  : NULL;
	name = unnumbered ?: name;
	const struct elf_symbol *places[] = { symbol, g_hash_table_lookup(folds->owners, symbol) };
	for (size_t i = 0; i < G_N_ELEMENTS(places) && places[i] && !others->len; i++) {
		const struct fold *fold = fold_at(folds, places[i]->address);
		if (fold)
			add_others(folds, fold, name, others);
		add_namesakes(folds, places[i], defined_in, others);
	}
	if (!others->len)
		return NULL;
	GString *text = g_string_new(others->pdata[0]);
	unsigned nr_listed = 1;
	while (nr_listed < MIN(others->len, MAX_LISTED_NAMES) && text->len < MAX_LISTED_LENGTH)
		g_string_append_printf(text, NAME_SEPARATOR "%s",
				       (char *)others->pdata[nr_listed++]);
	if (nr_listed < others->len)
		g_string_append_printf(text, NAME_SEPARATOR "%u more", others->len - nr_listed);
	return g_string_free(text, false);
}
