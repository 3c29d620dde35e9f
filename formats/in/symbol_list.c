#include "formats/in/symbol_list.h"

#include <gelf.h>

#include "base/error.h"
#include "formats/in/line_reader.h"

/** How far the last symbol is taken to reach, since nothing says where it ends. */
#define LAST_SYMBOL_SIZE (64 * KIB)

enum rank {
	RANK_NOT_CODE,
	RANK_LOCAL,
	RANK_WEAK,
	RANK_GLOBAL
};

struct symbol_list *symbol_list_new(void)
{
	struct symbol_list *list = g_new0(struct symbol_list, 1);
	list->symbols = g_array_new(false, false, sizeof(struct listed_symbol));
	list->names = g_string_chunk_new(64 * KIB);
	return list;
}

void symbol_list_free(struct symbol_list *list)
{
	g_array_unref(list->symbols);
	g_string_chunk_free(list->names);
	g_free(list);
}

static void add_symbol(struct symbol_list *list, uint64_t address, const char *name, enum rank rank)
{
	if (*name == 'e' && g_str_equal(name, "etext")) {
		list->text_end = address;
		rank = RANK_NOT_CODE;
	}
	if (!list->kernel_start && g_str_equal(name, "_stext"))
		list->kernel_start = address;
	// ARM marks code and data with symbols such as "$x". A hidden kallsyms has only zeros.
	if (*name == '$' || !address)
		return;
	struct listed_symbol symbol = { .address = address, .rank = rank };
	symbol.name =
		g_string_chunk_insert_len(list->names, name, strnlen(name, LIMIT_NAME_LENGTH));
	g_array_append_val(list->symbols, symbol);
}

static int compare_symbols(const void *left, const void *right)
{
	const struct listed_symbol *a = left, *b = right;
	return (a->address > b->address) - (a->address < b->address);
}

static bool is_better_name(const struct listed_symbol *a, const struct listed_symbol *b)
{
	return (a->rank - b->rank ?: (int)strspn(b->name, "_") - (int)strspn(a->name, "_")) > 0;
}

/** A kallsyms is long, and without modules it comes in order. */
static bool is_sorted(const GArray *symbols)
{
	const struct listed_symbol *all = (void *)symbols->data;
	for (unsigned i = 1; i < symbols->len; i++)
		if (all[i].address < all[i - 1].address)
			return false;
	return true;
}

/** Keeps one name for each address of code. Other symbols only end the function before them. */
static struct symbol_list *finish(struct symbol_list *list)
{
	if (!is_sorted(list->symbols))
		g_array_sort(list->symbols, compare_symbols);
	struct listed_symbol *symbols = (void *)list->symbols->data;
	unsigned kept = 0, len = list->symbols->len;
	for (unsigned i = 0, next; i < len; i = next) {
		for (next = i; next < len && symbols[next].address == symbols[i].address; next++)
			if (is_better_name(&symbols[next], &symbols[i]))
				symbols[i] = symbols[next];
		uint64_t room = MIN(LAST_SYMBOL_SIZE, UINT64_MAX - symbols[i].address);
		symbols[i].end = next < len ? symbols[next].address : symbols[i].address + room;
		if (symbols[i].rank != RANK_NOT_CODE)
			symbols[kept++] = symbols[i];
	}
	g_array_set_size(list->symbols, kept);
	return list;
}

static bool take_line(void *user, char *line, GError **error)
{
	uint64_t address, size;
	char *at = skip_spaces(line);
	// Undefined symbols have no address, and nm heads each file's list with its name.
	if ((strchr("Uwv", *at) && at[1] == ' ') || g_str_has_suffix(at, ":"))
		return true;
	bool valid = scan_digits(&at, 16, &address) && scan_prefix(&at, " ");
	if (valid && *at && at[1] != ' ')
		valid = scan_digits(&at, 16, &size) && scan_prefix(&at, " ");
	if (!valid || !*at || (at[1] && at[1] != ' '))
		return fail(error, ERROR_INVALID, "expected 'ADDRESS TYPE NAME', as nm prints it");
	if (!at[1] || strchr("aAN", *at))
		return true;
	enum rank rank = *at == 'T'	      ? RANK_GLOBAL
			 : strchr("Wwi", *at) ? RANK_WEAK
			 : *at == 't'	      ? RANK_LOCAL
					      : RANK_NOT_CODE;
	at[strcspn(at, "\t")] = '\0'; // a module's name, or a place in the source
	add_symbol(user, address, at + 2, rank);
	return true;
}

struct symbol_list *symbol_list_read(const struct input *listing, GError **error)
{
	g_auto(LineReader) lines = { 0 };
	g_autoptr(SymbolList) list = symbol_list_new();
	if (!line_reader_open(&lines, listing, error) ||
	    !line_reader_each(&lines, take_line, list, error)) {
		g_prefix_error(error, "%s: ", listing->name);
		return NULL;
	}
	return finish(g_steal_pointer(&list));
}

static void add_table(struct symbol_list *list, Elf *elf, Elf_Data *table, size_t strings)
{
	GElf_Ehdr header;
	GElf_Sym symbol;
	// The lowest bit of an ARM function's address tells its instruction set.
	uint64_t mask = gelf_getehdr(elf, &header) && header.e_machine == EM_ARM ? ~1ull : ~0ull;
	for (int i = 1; gelf_getsym(table, i, &symbol); i++) {
		const char *name = elf_strptr(elf, strings, symbol.st_name);
		if (name && symbol.st_shndx != SHN_UNDEF &&
		    (GELF_ST_TYPE(symbol.st_info) == STT_FUNC || g_str_equal(name, "etext")))
			add_symbol(list, symbol.st_value & mask, name,
				   GELF_ST_BIND(symbol.st_info) == STB_LOCAL ? RANK_LOCAL
									     : RANK_GLOBAL);
	}
}

struct symbol_list *symbol_list_from_elf(int fd)
{
	struct symbol_list *list = symbol_list_new();
	elf_version(EV_CURRENT);
	Elf *elf = elf_begin(fd, ELF_C_READ, NULL);
	GElf_Shdr header;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
		if (gelf_getshdr(section, &header) && header.sh_type == SHT_SYMTAB)
			add_table(list, elf, elf_getdata(section, NULL), header.sh_link);
	elf_end(elf);
	return finish(list);
}

static int compare_address(const void *key, const void *element)
{
	const struct listed_symbol *symbol = element;
	uint64_t address = *(const uint64_t *)key;
	return address < symbol->address ? -1 : address >= symbol->end;
}

const struct listed_symbol *symbol_list_find(const struct symbol_list *list, uint64_t address)
{
	if (!list || !list->symbols->len)
		return NULL;
	return bsearch(&address, list->symbols->data, list->symbols->len,
		       sizeof(struct listed_symbol), compare_address);
}
