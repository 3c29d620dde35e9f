#include "archive/symbols/tables/elf_symbols.h"

#include "archive/elf/symbol_table.h"
#include "archive/symbols/demangle.h"
#include "archive/symbols/tables/bounds.h"
#include "archive/symbols/tables/homes.h"
#include "archive/symbols/tables/labels.h"
#include "archive/symbols/tables/plt.h"
#include "base/hash.h"
#include "base/sorted.h"

#define VERSION_HIDDEN 0x8000

size_t elf_symbol_name_length(const struct elf_symbol *symbol)
{
	if (g_str_has_suffix(symbol->name, "@plt"))
		return strlen(symbol->name);
	const char *at = strchr(symbol->name, '@');
	bool is_version = at && at != symbol->name && (at[1] == '@' || g_ascii_isalpha(at[1]));
	return is_version ? (size_t)(at - symbol->name) : strlen(symbol->name);
}

static bool names_code(const struct elf_image *image, const GElf_Sym *row, const char *name)
{
	unsigned type = GELF_ST_TYPE(row->st_info);
	if (!*name || row->st_shndx == SHN_UNDEF || row->st_shndx == SHN_ABS)
		return false;
	if (row->st_shndx < MIN(image->nr_sections, SHN_LORESERVE) &&
	    !(image->sections[row->st_shndx].header.sh_flags & SHF_EXECINSTR))
		return false;
	// Assembly often leaves out the type. Mapping symbols, local labels and the markers of
	// compiler plug-ins have none either.
	return type == STT_FUNC || type == STT_GNU_IFUNC ||
	       (type == STT_NOTYPE && name[0] != '$' && name[0] != '.');
}

static bool is_outdated(const char *name, Elf_Data *versions, int index)
{
	GElf_Versym version;
	const char *at = strchr(name, '@');
	return at ? at[1] != '@'
		  : gelf_getversym(versions, index, &version) && version & VERSION_HIDDEN;
}

static void read_table(struct elf_symbols *table, const struct elf_image *image,
		       struct symbol_table from)
{
	const char *file = NULL;
	while (symbol_table_next(&from)) {
		const GElf_Sym row = from.row;
		const char *name = from.name;
		if (GELF_ST_TYPE(row.st_info) == STT_FILE) {
			// gcc's link-time optimization makes up its files.
			file = *name && !g_str_equal(name, "<artificial>") ? name : NULL;
			g_ptr_array_add(table->files, (char *)(file ?: ""));
		}
		dialects_observe(&table->dialects, &row, name);
		if (name[0] == '_' && strcmp(name, "_stext") == 0)
			table->kernel_start = row.st_value;
		if (!names_code(image, &row, name))
			continue;
		struct elf_symbol symbol = { row.st_value,
					     row.st_size,
					     name,
					     .binding = GELF_ST_BIND(row.st_info),
					     .type = GELF_ST_TYPE(row.st_info),
					     .dynamic = from.dynamic,
					     .outdated =
						     is_outdated(name, from.versions, from.index) };
		// Hidden symbols were made local by the linker, and follow no file of their own.
		if (symbol.binding == STB_LOCAL &&
		    GELF_ST_VISIBILITY(row.st_other) == STV_DEFAULT) {
			symbol.file = file;
			// Where file symbols were stripped, each may be from another file.
			symbol.source = table->files->len ?: (unsigned)from.index;
		}
		if (image->identity->type == ET_REL)
			symbol.address += RELOCATABLE_TEXT_ADDRESS;
		if (image->identity->machine == EM_ARM)
			symbol.address &= ~(uint64_t)1; // marks Thumb code
		g_array_append_val(table->symbols, symbol);
	}
}

static void read_tables(struct elf_symbols *table, const struct elf_image *image, uint32_t type)
{
	for (size_t i = 0; image && i < image->nr_sections; i++)
		if (image->sections[i].header.sh_type == type)
			read_table(table, image,
				   symbol_table_of_section(image, &image->sections[i]));
}

static size_t obscurity(const struct elf_symbol *symbol)
{
	// The vdso's plain names would pass for those of their callers in libc.
	return g_str_has_prefix(symbol->name, "__vdso_") ? 0 : strspn(symbol->name, "_");
}

/** Orders the aliases of one function, the one that its callers most likely wrote first. */
static int compare_aliases(const struct elf_symbol *a, const struct elf_symbol *b)
{
	const long ranks[][2] = {
		{ a->type != STT_FUNC, b->type != STT_FUNC },
		{ a->binding == STB_LOCAL, b->binding == STB_LOCAL },
		{ obscurity(a), obscurity(b) },
		{ a->outdated, b->outdated },
		{ a->binding == STB_WEAK, b->binding == STB_WEAK },
		{ elf_symbol_name_length(a), elf_symbol_name_length(b) },
		{ a->dynamic, b->dynamic },
	};
	for (size_t i = 0; i < G_N_ELEMENTS(ranks); i++)
		if (ranks[i][0] != ranks[i][1])
			return COMPARE(ranks[i][0], ranks[i][1]);
	return strcmp(a->name, b->name);
}

static int compare_symbols(const void *left, const void *right)
{
	const struct elf_symbol *a = left, *b = right;
	return COMPARE(a->address, b->address) ?: COMPARE(b->size, a->size) ?: compare_aliases(a, b);
}

static void add_stubs(struct elf_symbols *table, const struct elf_image *binary)
{
	// Stubs whose target is chosen at run time are named after the function that chooses.
	g_autoptr(GArray) choosers = g_array_new(false, false, sizeof(struct elf_symbol));
	for (size_t i = 0; i < table->symbols->len; i++)
		if (g_array_index(table->symbols, struct elf_symbol, i).type == STT_GNU_IFUNC)
			g_array_append_val(choosers,
					   g_array_index(table->symbols, struct elf_symbol, i));
	g_array_sort(choosers, compare_symbols);
	const struct elf_symbol *sorted = (const void *)choosers->data;

	g_autoptr(GArray) stubs = plt_find_stubs(binary);
	for (size_t i = 0; i < stubs->len; i++) {
		const struct plt_stub *stub = &g_array_index(stubs, struct plt_stub, i);
		const char *target = stub->target;
		size_t at = sorted_find(sorted, choosers->len, stub->chooser);
		if (!target && at < choosers->len && sorted[at].address == stub->chooser)
			target = sorted[at].name;
		if (!target)
			continue;
		g_autofree char *name =
			g_strdup_printf("%.*s@plt", (int)strcspn(target, "@"), target);
		struct elf_symbol symbol = { stub->address, stub->size,
					     g_string_chunk_insert(table->strings, name),
					     .type = STT_FUNC };
		g_array_append_val(table->symbols, symbol);
	}
}

/** A symbol without a size reaches up to whatever is known to begin after it. */
static uint64_t infer_size(const struct elf_symbols *table, const struct object_files *files,
			   const struct elf_symbol *symbol, const struct elf_symbol *end)
{
	const struct code_range *section = elf_image_code_at(files->names, symbol->address);
	if (!section)
		return 0;
	const struct code_range *rules = bounds_at(table->bounds, symbol->address);
	if (symbol->dynamic && (!rules || rules->start != symbol->address))
		return 1; // the functions after it may be unlisted
	const struct elf_symbol *next = symbol;
	while (next < end && next->address == symbol->address)
		next++;
	uint64_t limit = MIN(symbol->dynamic ? rules->end : section->end,
			     bounds_next_start(table->bounds, symbol->address));
	return MIN(limit, next < end ? next->address : UINT64_MAX) - symbol->address;
}

static bool holds(const struct elf_symbol *symbol, uint64_t address)
{
	return address - symbol->address < symbol->size;
}

/** Follows @link, an index plus 1, outwards to a symbol that holds @address. */
static uint32_t find_enclosing(const struct elf_symbol *symbols, uint32_t link, uint64_t address)
{
	while (link && !holds(&symbols[link - 1], address))
		link = symbols[link - 1].enclosing;
	return link;
}

static void remember_alias(struct elf_symbols *table, const struct elf_symbol *alias, uint32_t best)
{
	const struct elf_symbol *chosen = &g_array_index(table->symbols, struct elf_symbol, best);
	g_array_append_val(table->aliases, *alias);
	if (alias->name[0] != '_' || symbol_is_mangled(alias->name) || chosen->binding == STB_LOCAL)
		return;
	// Unrelated names may be different functions that the linker folded into one.
	if (memmem(alias->name, strlen(alias->name), chosen->name, elf_symbol_name_length(chosen)))
		g_hash_table_insert(table->public_names, (char *)alias->name,
				    GUINT_TO_POINTER(best + 1));
}

/** Keeps one of each set of aliases, drops the labels inside functions, and settles sizes. */
static void settle(struct elf_symbols *table, const struct object_files *files)
{
	struct elf_symbol *symbols = (struct elf_symbol *)table->symbols->data;
	uint32_t count = table->symbols->len, kept = 0;
	for (uint32_t i = 0; i < count; i++) {
		struct elf_symbol symbol = symbols[i];
		const struct elf_symbol *last = kept ? &symbols[kept - 1] : NULL;
		if (last && last->address == symbol.address && last->size == symbol.size) {
			remember_alias(table, &symbol, kept - 1);
			continue;
		}
		symbol.enclosing = find_enclosing(symbols, kept, symbol.address);
		if (!symbol.size && !symbol.enclosing)
			symbol.size = infer_size(table, files, &symbols[i], symbols + count);
		if (symbol.size)
			symbols[kept++] = symbol;
	}
	g_array_set_size(table->symbols, kept);
}

struct elf_symbols *elf_symbols_read(const struct object_files *files)
{
	struct elf_symbols *table = g_new0(struct elf_symbols, 1);
	table->symbols = g_array_new(false, false, sizeof(struct elf_symbol));
	table->aliases = g_array_new(false, false, sizeof(struct elf_symbol));
	table->files = g_ptr_array_new();
	table->public_names = g_hash_table_new(hash_string, g_str_equal);
	table->strings = g_string_chunk_new(4096);
	table->bounds = bounds_read(files->code);
	dialects_init(&table->dialects);
	table->is_go = elf_image_section(files->names, ".go.buildinfo");

	const struct elf_image *binary = files->code ?: files->names;
	table->go = go_names_read(binary);
	read_tables(table, files->names, SHT_SYMTAB);
	if (!table->symbols->len && binary != files->names)
		read_tables(table, binary, SHT_SYMTAB);
	if (!table->symbols->len) {
		g_autoptr(GError) error = NULL;
		table->mini_debuginfo = elf_image_mini_debuginfo(binary, &error);
		if (error)
			feedback_note(files->notes, "its MiniDebugInfo cannot be used: %s",
				      error->message);
		read_tables(table, table->mini_debuginfo, SHT_SYMTAB);
		go_names_add_symbols(table->go, table->symbols);
	}
	read_tables(table, binary, SHT_DYNSYM);
	if (!binary->nr_sections)
		read_table(table, binary, symbol_table_of_segments(binary));
	if (files->code)
		add_stubs(table, files->code);
	g_array_sort(table->symbols, compare_symbols);
	labels_drop(table, files->code);
	settle(table, files);
	homes_assign(table);
	return table;
}

void elf_symbols_free(struct elf_symbols *table)
{
	g_array_unref(table->symbols);
	g_array_unref(table->aliases);
	g_array_unref(table->bounds);
	dialects_clear(&table->dialects);
	g_ptr_array_unref(table->files);
	g_hash_table_unref(table->public_names);
	g_string_chunk_free(table->strings);
	elf_image_free(table->mini_debuginfo);
	g_free(table->go);
	g_free(table);
}

const struct elf_symbol *elf_symbols_find(const struct elf_symbols *table, uint64_t address)
{
	const struct elf_symbol *symbols = (const void *)table->symbols->data;
	uint32_t after = sorted_find(symbols, table->symbols->len, address + 1);
	uint32_t link = find_enclosing(symbols, after, address);
	return link ? &symbols[link - 1] : NULL;
}

const struct elf_symbol *elf_symbols_aliases(const struct elf_symbols *table,
					     const struct elf_symbol *symbol, size_t *count)
{
	const struct elf_symbol *aliases = (const void *)table->aliases->data;
	size_t first = sorted_find(aliases, table->aliases->len, symbol->address);
	size_t end = sorted_find(aliases, table->aliases->len, symbol->address + 1);
	while (first < end && aliases[first].size != symbol->size)
		first++;
	for (*count = 0; first + *count < end && aliases[first + *count].size == symbol->size;)
		++*count;
	return *count ? &aliases[first] : NULL;
}

const struct elf_symbol *elf_symbols_public_alias(const struct elf_symbols *table, const char *name)
{
	uint32_t link = GPOINTER_TO_UINT(g_hash_table_lookup(table->public_names, name));
	return link ? &g_array_index(table->symbols, struct elf_symbol, link - 1) : NULL;
}

uint32_t elf_symbol_add_function(const struct elf_symbols *table, const struct elf_symbol *symbol,
				 struct profile *names)
{
	g_autofree char *stem = g_strndup(symbol->name, elf_symbol_name_length(symbol));
	if (!table->is_go)
		stem[symbol_stem_length(stem)] = '\0';
	g_autofree char *demangled = dialects_demangle(&table->dialects, stem);
	g_autofree char *numbered = demangled && symbol->ordinal
					    ? g_strdup_printf("%s#%u", demangled, symbol->ordinal)
					    : NULL;
	struct function function = { profile_add_string(names, numbered ?: demangled ?: stem) };
	function.linkage_name = demangled ? profile_add_string(names, stem) : 0;
	function.file = profile_add_string(names, symbol->home);
	return profile_add_function(names, &function);
}
