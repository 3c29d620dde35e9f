#include "formats/in/common/symbol_list.h"

#include "archive/elf/section.h"
#include "archive/elf/symbol_table.h"
#include "base/error.h"
#include "base/sorted.h"
#include "formats/in/common/line_reader.h"

/** How far the last symbol is taken to reach, since nothing says where it ends. */
#define LAST_SYMBOL_SIZE (64 * KIB)

/** How many times larger than a file's tables its names may be, by sharing their bytes. */
#define LIMIT_NAME_SHARING 16

enum rank {
	RANK_NOT_CODE,
	RANK_LOCAL,
	RANK_WEAK,
	RANK_GLOBAL
};

static struct symbol_list *symbol_list_new(void)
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
	elf_end(list->elf);
	g_free(list);
}

/** @name must last as long as the list. */
static void add_symbol(struct symbol_list *list, uint64_t address, const char *name, enum rank rank)
{
	if (g_str_equal(name, "etext")) {
		list->text_end = address;
		rank = RANK_NOT_CODE;
	}
	// ARM marks code and data with symbols such as "$x".
	struct listed_symbol symbol = { address, .name = name, .rank = rank };
	if (*name != '$' && address)
		g_array_append_val(list->symbols, symbol);
}

static bool is_better_name(const struct listed_symbol *a, const struct listed_symbol *b)
{
	return (a->rank - b->rank ?: (int)strspn(b->name, "_") - (int)strspn(a->name, "_")) > 0;
}

/** Keeps one name for each address of code. Other symbols only end the function before them. */
static struct symbol_list *finish(struct symbol_list *list)
{
	g_array_sort(list->symbols, sorted_compare);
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
	struct symbol_list *list = user;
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
	at[strcspn(at, "\t")] = '\0'; // a place in the source
	add_symbol(list, address, g_string_chunk_insert(list->names, at + 2), rank);
	return true;
}

struct symbol_list *symbol_list_read(const struct input *listing, GError **error)
{
	g_autoptr(GBytes) bytes = input_map(listing, error);
	if (!bytes)
		return NULL;
	g_auto(LineReader) lines = { 0 };
	line_reader_open(&lines, bytes, listing->cut);
	g_autoptr(SymbolList) list = symbol_list_new();
	if (!line_reader_each(&lines, take_line, list, error)) {
		g_prefix_error(error, "%s: ", listing->name);
		return NULL;
	}
	return finish(g_steal_pointer(&list));
}

typedef void (*elf_symbol_fn)(struct symbol_list *list, const GElf_Ehdr *file,
			      const GElf_Sym *symbol, const char *name);

/** The names stay in the file's string table. Past a limit the list is empty. */
static struct symbol_list *read_elf(int fd, elf_symbol_fn take)
{
	struct symbol_list *list = symbol_list_new();
	struct symbol_table table = symbol_table_of_type(list->elf = elf_open(fd), SHT_SYMTAB);
	GElf_Ehdr file;
	if (!table.rows || !gelf_getehdr(list->elf, &file))
		return list;
	uint64_t room = LIMIT_NAME_SHARING * (table.rows->d_size + cursor_left(&table.names)),
		 used = 0;
	while (used <= room && symbol_table_next(&table)) {
		used += strlen(table.name);
		if (*table.name && table.row.st_shndx != SHN_UNDEF)
			take(list, &file, &table.row, table.name);
	}
	if (used > room)
		g_array_set_size(list->symbols, 0);
	return list;
}

static void take_function(struct symbol_list *list, const GElf_Ehdr *file, const GElf_Sym *symbol,
			  const char *name)
{
	// The lowest bit of an ARM function's address tells its instruction set.
	uint64_t mask = file->e_machine == EM_ARM ? ~1ull : ~0ull;
	if (GELF_ST_TYPE(symbol->st_info) == STT_FUNC || g_str_equal(name, "etext"))
		add_symbol(list, symbol->st_value & mask, name,
			   GELF_ST_BIND(symbol->st_info) == STB_LOCAL ? RANK_LOCAL : RANK_GLOBAL);
}

struct symbol_list *symbol_list_from_elf(int fd)
{
	return finish(read_elf(fd, take_function));
}

static void take_jit_symbol(struct symbol_list *list, const GElf_Ehdr *file, const GElf_Sym *entry,
			    const char *name)
{
	GElf_Shdr home;
	if (GELF_ST_TYPE(entry->st_info) > STT_FUNC ||
	    !gelf_getshdr(elf_getscn(list->elf, entry->st_shndx), &home) || !home.sh_size)
		return;
	uint64_t address = entry->st_value + (file->e_type == ET_REL ? home.sh_addr : 0);
	uint64_t end = entry->st_size ? address + entry->st_size : home.sh_addr + home.sh_size;
	struct listed_symbol symbol = { address, end, name };
	g_array_append_val(list->symbols, symbol);
}

struct symbol_list *symbol_list_from_jit_object(int fd)
{
	struct symbol_list *list = read_elf(fd, take_jit_symbol);
	g_array_sort(list->symbols, sorted_compare);
	struct listed_symbol *symbols = (void *)list->symbols->data;
	for (unsigned i = 1; i < list->symbols->len; i++)
		symbols[i - 1].end = MIN(symbols[i - 1].end, symbols[i].address);
	return list;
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
