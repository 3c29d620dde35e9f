#include "archive/symbols/tables/go_table.h"

// The layout is that of pcHeader, functab and _func in Go's runtime package.
#define MAGIC_GO_1_18 0xfffffff0
#define MAGIC_GO_1_20 0xfffffff1

static struct cursor table_from(struct cursor table, uint64_t offset)
{
	cursor_bytes(&table, offset);
	return cursor_take(&table, cursor_left(&table));
}

void go_table_add_symbols(const struct elf_image *binary, GArray *symbols)
{
	const struct cursor table = elf_image_raw(
		binary, elf_image_section(binary, ".gopclntab")
				?: elf_image_section(binary, ".data.rel.ro.gopclntab"));
	struct cursor header = table;
	uint32_t magic = cursor_u32(&header);
	cursor_bytes(&header, 3);
	unsigned word = cursor_u8(&header);
	uint64_t nr_functions = cursor_word(&header, word);
	cursor_word(&header, word); // the number of files
	uint64_t text = cursor_word(&header, word);
	const struct cursor names = table_from(table, cursor_word(&header, word));
	cursor_bytes(&header, 3 * word); // the tables of units, files and lines
	const struct cursor functions = table_from(table, cursor_word(&header, word));
	if (cursor_failed(&header) || (magic != MAGIC_GO_1_18 && magic != MAGIC_GO_1_20) ||
	    !elf_image_code_at(binary, text))
		return;

	// Each function ends where the next begins, and one more start closes the list.
	struct cursor list = functions;
	for (uint32_t start = cursor_u32(&list), end; nr_functions--; start = end) {
		struct cursor function = table_from(functions, cursor_u32(&list));
		end = cursor_u32(&list);
		bool is_consistent = cursor_u32(&function) == start && start <= end;
		struct cursor name = table_from(names, cursor_u32(&function));
		struct elf_symbol symbol = { text + start, end - start, cursor_string(&name),
					     .type = STT_FUNC };
		if (cursor_failed(&list) || !is_consistent || !symbol.name)
			return;
		if (*symbol.name)
			g_array_append_val(symbols, symbol);
	}
}
