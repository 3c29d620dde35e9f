// All that reads an ELF file outside the sandbox: its identity, its split DWARF, the symbols that
// importers take, and one inside another file.
#include "archive/elf/embedded.h"
#include "archive/elf/identity.h"
#include "archive/elf/split_dwarf.h"
#include "formats/in/gmon/check.h"
#include "tests/fuzz/fuzz.h"

#define PAGE 4096

/** Puts the input after a page of something else, and has each of its first two pages mapped. */
static void read_embedded(const uint8_t *data, size_t size)
{
	static const uint8_t holder[PAGE];
	AUTO_CLOSE int fd = fuzz_file(holder, PAGE);
	g_assert_true(fd_write_all(fd, data, size));
	for (uint64_t offset = PAGE, start; offset / PAGE <= 2; offset += PAGE) {
		AUTO_CLOSE int copy = elf_copy_embedded(fd, offset, &start);
		g_assert_true(copy < 0 || (start >= PAGE && start <= offset));
	}
}

/** Has each function call the next, as a gmon.out might say. */
static void read_symbols(int fd)
{
	symbol_list_free(symbol_list_from_jit_object(fd));
	g_autoptr(SymbolList) list = symbol_list_from_elf(fd);
	g_autoptr(GArray) arcs = g_array_new(false, false, sizeof(struct gmon_arc));
	const struct listed_symbol *symbols = (const void *)list->symbols->data;
	for (unsigned i = 1; i < list->symbols->len; i++)
		g_array_append_vals(
			arcs, &(struct gmon_arc){ symbols[i - 1].address, symbols[i].address + 9 },
			1);
	g_assert_true(gmon_count_impossible_arcs(arcs, fd, list) <= arcs->len);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_CLOSE int fd = fuzz_file(data, size);
	g_autoptr(ElfIdentity) identity = elf_identity_read(fd, NULL);
	if (identity) {
		g_array_unref(split_dwarf_skeletons(fd));
		g_array_unref(split_dwarf_ids(fd));
	}
	read_symbols(fd);
	read_embedded(data, size);
	return 0;
}
