#include "archive/symbols/dwarf/unit_names.h"

#include <dwarf.h>

#include "archive/symbols/ambiguity.h"
#include "archive/symbols/demangle.h"
#include "archive/symbols/dwarf/die_names.h"
#include "archive/symbols/dwarf/line_table.h"
#include "archive/symbols/dwarf/scopes.h"
#include "base/hash.h"
#include "base/text.h"

#define MAX_REMEMBERED_PARENTS 64

/** A unit's line table, and the strings that its files have become. */
struct unit_files {
	struct line_table *table; // or NULL
	GHashTable *paths;
};

struct unit_namer {
	const struct debuginfo *debuginfo;
	unsigned thread;
	struct profile *names;
	struct dwarf_view program, dwz;
	GHashTable *files; // by Dwarf_CU, of the two views above
	GHashTable *family;
	GHashTable *functions; // by the address of their DIE

	// Of the present unit.
	struct dwarf_view split;
	Dwarf_Addr split_base;
	unsigned language;
	GHashTable *completed_paths; // string id to string id
	struct unit_files *own_files;
};

struct unit_namer *unit_namer_new(const struct debuginfo *debuginfo, unsigned thread,
				  struct profile *names)
{
	struct unit_namer *namer = g_new0(struct unit_namer, 1);
	namer->debuginfo = debuginfo;
	namer->thread = thread;
	namer->names = names;
	dwarf_view_open(&namer->program, &debuginfo->sections, thread);
	dwarf_view_open(&namer->dwz, &debuginfo->dwz_sections, thread);
	// Even an empty one keeps libdw from looking for the file itself.
	if (namer->program.dwarf)
		dwarf_setalt(namer->program.dwarf, namer->dwz.dwarf);
	namer->files = g_hash_table_new(NULL, NULL);
	namer->family = die_family_new();
	namer->functions = g_hash_table_new(NULL, NULL);
	namer->completed_paths = g_hash_table_new(NULL, NULL);
	return namer;
}

Dwarf *unit_namer_dwarf(const struct unit_namer *namer)
{
	return namer->program.dwarf;
}

static struct unit_files *files_of(struct unit_namer *namer, Dwarf_CU *cu)
{
	Dwarf *dwarf = dwarf_cu_getdwarf(cu);
	if (dwarf == namer->split.dwarf)
		return namer->own_files;
	struct unit_files *files = g_hash_table_lookup(namer->files, cu);
	if (files)
		return files;
	files = g_new0(struct unit_files, 1);
	files->paths = g_hash_table_new(hash_direct, NULL);
	const struct dwarf_view *view = dwarf == namer->dwz.dwarf ? &namer->dwz : &namer->program;
	Dwarf_Die unit;
	if (dwarf_cu_die(cu, &unit, NULL, NULL, NULL, NULL, NULL, NULL))
		files->table = line_table_open(&view->sections,
					       die_number(&unit, DW_AT_stmt_list, UINT64_MAX),
					       die_string(&unit, DW_AT_comp_dir));
	g_hash_table_insert(namer->files, cu, files);
	return files;
}

static uint32_t add_path(struct unit_namer *namer, struct unit_files *files, uint32_t file)
{
	uint32_t id = GPOINTER_TO_UINT(g_hash_table_lookup(files->paths, GUINT_TO_POINTER(file)));
	if (id || !files->table)
		return id;
	g_autofree char *path = line_table_path(files->table, file);
	id = profile_add_string(namer->names, path);
	g_hash_table_insert(files->paths, GUINT_TO_POINTER(file), GUINT_TO_POINTER(id));

	// An assembler writes zeros for the files that it was given no checksum for.
	static const uint8_t unknown[MD5_SIZE];
	const uint8_t *md5 = line_table_md5(files->table, file);
	if (id && md5 && memcmp(md5, unknown, MD5_SIZE) != 0) {
		g_autofree char *hex = text_hex(md5, MD5_SIZE);
		struct checksum checksum = { .file = id,
					     .md5 = profile_add_string(namer->names, hex) };
		profile_add_checksum(namer->names, &checksum);
	}
	return id;
}

/** The path that an attribute gives by number, in the table of the unit where it stands. */
static uint32_t add_path_of(struct unit_namer *namer, Dwarf_Attribute *attribute)
{
	Dwarf_Word file;
	if (dwarf_formudata(attribute, &file) != 0)
		return 0;
	return add_path(namer, files_of(namer, attribute->cu), file);
}

// With LTO, a function is declared in the compiler's unit and has its lines in the linker's. A
// build that maps its folder to "." often does so for the compiler alone.
static uint32_t match_lines_path(struct unit_namer *namer, uint32_t id)
{
	const char *path = profile_string(namer->names, id);
	if (!id || *path == '/' || !namer->own_files->table)
		return id;
	void *known = g_hash_table_lookup(namer->completed_paths, GUINT_TO_POINTER(id));
	if (known)
		return GPOINTER_TO_UINT(known);
	g_autofree char *whole = line_table_complete_path(namer->own_files->table, path);
	uint32_t completed = whole ? profile_add_string(namer->names, whole) : id;
	g_hash_table_insert(namer->completed_paths, GUINT_TO_POINTER(id),
			    GUINT_TO_POINTER(completed));
	return completed;
}

static uint32_t add_name(struct unit_namer *namer, Dwarf_Die *die)
{
	g_autofree char *name = die_function_name(namer->family, die, namer->language);
	if (!name)
		return 0;
	const struct elf_symbol *alias = elf_symbols_public_alias(namer->debuginfo->symbols, name);
	if (alias && die_has_inherited(die, DW_AT_external))
		return profile_add_string_len(namer->names, alias->name,
					      elf_symbol_name_length(alias));
	return profile_add_string_len(namer->names, name,
				      namer->debuginfo->symbols->is_go ? strlen(name)
								       : symbol_stem_length(name));
}

/** The function of which @die is a copy, or 0 if it has no name. */
static uint32_t add_function(struct unit_namer *namer, Dwarf_Die *die)
{
	Dwarf_Attribute attribute;
	Dwarf_Die origin;
	if (die_follow(die, DW_AT_abstract_origin, &origin))
		die = &origin;
	uint32_t id = GPOINTER_TO_UINT(g_hash_table_lookup(namer->functions, die->addr));
	if (id)
		return id;
	struct function function = { add_name(namer, die) };
	if (!function.name)
		return 0;
	function.linkage_name = profile_add_string(namer->names, die_linkage_name(die));
	Dwarf_Die place = die_definition_place(namer->family, die);
	function.file = add_path_of(namer, die_inherited(&place, DW_AT_decl_file, &attribute));
	function.file = match_lines_path(namer, function.file);
	Dwarf_Word line;
	if (dwarf_formudata(die_inherited(&place, DW_AT_decl_line, &attribute), &line) == 0)
		function.line = line;
	id = profile_add_function(namer->names, &function);
	g_hash_table_insert(namer->functions, die->addr, GUINT_TO_POINTER(id));
	return id;
}

/** Whether the demangled name @whole may be that of a function which DWARF calls @name. */
static bool is_longer_name(const char *whole, const char *name)
{
	size_t length = strcspn(name, "<");
	for (const char *at = whole; length && (at = memmem(at, strlen(at), name, length)); at++)
		if ((at == whole || at[-1] == ':') && strchr("(<[", at[length]))
			return true;
	return false;
}

// With -g1 or -gline-tables-only, some names lack scopes and parameters, which only the symbol has.
// So it is where they are in a type unit or a dwz file that is not at hand.
static uint32_t qualify(struct unit_namer *namer, uint32_t id, Dwarf_Die *die,
			const struct elf_symbol *symbol)
{
	struct function function = *profile_function(namer->names, id);
	const char *name = profile_string(namer->names, function.name);
	bool has_gap = strstr(name, UNKNOWN_NAME_PART);
	if (function.linkage_name || !symbol_is_mangled(symbol->name) ||
	    (!has_gap && die_is_described(namer->family, die)))
		return id;
	g_autofree char *whole = symbol_demangle(symbol->name);
	if (!whole || !(has_gap || is_longer_name(whole, name)))
		return id;
	function.name = profile_add_string(namer->names, whole);
	return profile_add_function(namer->names, &function);
}

static uint32_t add_outermost_function(struct unit_namer *namer, Dwarf_Die *die)
{
	const struct elf_symbols *symbols = namer->debuginfo->symbols;
	struct range_reader ranges = { die, namer->debuginfo->image, namer->split_base };
	const struct elf_symbol *symbol =
		range_reader_next(&ranges) ? elf_symbols_find(symbols, ranges.start) : NULL;
	if (!symbol)
		return add_function(namer, die);
	// An assembler describes each alias of a function alike, so the symbol table knows better.
	uint32_t function =
		die_language(die) == DW_LANG_Mips_Assembler ? 0 : add_function(namer, die);
	return function ? qualify(namer, function, die, symbol)
			: elf_symbol_add_function(symbols, symbol, namer->names);
}

/** Stands for a function that was inlined at @call, and whose name is in a missing dwz file. */
static uint32_t add_nameless_function(struct unit_namer *namer, uint32_t call)
{
	uint32_t host = location_outermost_function(namer->names, call);
	g_autofree char *name = g_strdup_printf(
		"[inlined in %s]",
		profile_string(namer->names, profile_function(namer->names, host)->name));
	return profile_add_function(namer->names,
				    &(struct function){ profile_add_string(namer->names, name) });
}

/** A scope as a location, but for the file and line, which depend on the address. */
static struct location name_scope(struct unit_namer *namer, struct scope *scope,
				  const struct location *earlier)
{
	if (!scope->parent)
		return (struct location){ add_outermost_function(namer, &scope->die) };
	struct location call = earlier[scope->parent];
	if (!call.function)
		return call;
	Dwarf_Attribute file;
	call.file = add_path_of(namer, dwarf_attr(&scope->die, DW_AT_call_file, &file));
	call.line = die_number(&scope->die, DW_AT_call_line, 0);
	uint32_t id = profile_add_location(namer->names, &call);
	return (struct location){ add_function(namer, &scope->die)
					  ?: add_nameless_function(namer, id),
				  .inlined_into = id };
}

static void find_lines(struct unit_namer *namer, const uint64_t *addresses, size_t count,
		       struct source_place *places)
{
	g_autofree struct line_place *lines = g_new0(struct line_place, count);
	if (namer->own_files->table)
		line_table_look_up(namer->own_files->table, namer->debuginfo->image, addresses,
				   count, lines);
	for (size_t i = 0; i < count; i++) {
		if (lines[i].found)
			places[i].file = add_path(namer, namer->own_files, lines[i].file);
		places[i].line = lines[i].line;
	}
}

static void find_functions(struct unit_namer *namer, Dwarf_Die *unit, const uint64_t *addresses,
			   size_t count, struct source_place *places)
{
	g_autofree uint32_t *innermost = g_new0(uint32_t, count);
	g_autoptr(GArray) scopes = scopes_find(unit, namer->debuginfo->image, namer->split_base,
					       addresses, count, innermost);
	g_autofree struct location *named = g_new0(struct location, scopes->len);
	for (size_t i = 1; i < scopes->len; i++)
		named[i] = name_scope(namer, &g_array_index(scopes, struct scope, i), named);
	for (size_t i = 0; i < count; i++) {
		struct location location = named[innermost[i]];
		location.file = places[i].file;
		location.line = places[i].line;
		if (location.function)
			places[i].location = profile_add_location(namer->names, &location);
	}
}

void unit_namer_run(struct unit_namer *namer, Dwarf_Off offset, const uint64_t *addresses,
		    size_t count, struct source_place *places)
{
	Dwarf_Die unit;
	if (!dwarf_offdie(namer->program.dwarf, offset, &unit))
		return;
	namer->own_files = files_of(namer, unit.cu);
	if (g_hash_table_size(namer->completed_paths)) // another unit may complete them otherwise
		g_hash_table_remove_all(namer->functions);
	g_hash_table_remove_all(namer->completed_paths);
	find_lines(namer, addresses, count, places);
	if (!split_unit_enter(namer->debuginfo->split, &unit, namer->thread, &namer->split,
			      &namer->split_base))
		feedback_note(namer->debuginfo->notes,
			      "a .dwo file is not stored or is of another build, "
			      "so inlined functions may be missing (see opar enrich)");
	namer->language = die_language(&unit);
	find_functions(namer, &unit, addresses, count, places);

	// With LTO or dwz, units refer to each other, so what was learnt is kept for a while.
	if (namer->split.dwarf || g_hash_table_size(namer->family) > MAX_REMEMBERED_PARENTS) {
		g_hash_table_remove_all(namer->family);
		g_hash_table_remove_all(namer->functions);
	}
	dwarf_view_close(&namer->split);
}
