// The input as a Go program: the search for its table, and all that is read from that.
#include "archive/elf/go_table.h"
#include "archive/elf/section.h"
#include "tests/fuzz/fuzz.h"

#define MAX_FUNCTIONS 64
#define MAX_ADDRESSES 32

static void read_address(const struct go_table *table, uint64_t address, struct cursor data)
{
	static struct go_scope scopes[LIMIT_INLINE_DEPTH];
	struct go_function function;
	if (!go_table_find(table, address, &function))
		return;
	g_assert(function.start <= address && address < function.end);
	go_table_frame_size(table, &function, address);
	unsigned count = go_table_scopes(table, &function, address, data, scopes);
	g_assert(!count || scopes[count - 1].name == function.name);
	for (unsigned i = 0; i < count; i++)
		g_assert(strlen(scopes[i].name) < LIMIT_NAME_LENGTH &&
			 strlen(scopes[i].file ?: "") < LIMIT_NAME_LENGTH);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_CLOSE int fd = fuzz_file(data, size);
	g_autoptr(Elf) elf = elf_open(fd);
	struct go_module module;
	if (!go_module_find(elf, &module))
		return 0;
	struct cursor file = cursor_over(data, size);
	struct cursor bytes = cursor_slice(&file, module.table_offset, module.table_size);
	if (cursor_failed(&bytes))
		return 0;
	// A copy, so that a read past the table's end is caught.
	g_autofree void *copy = g_memdup2(bytes.at, module.table_size);
	struct go_table table;
	struct go_function function;
	if (!go_table_open(&table, &module, copy))
		return 0;
	for (uint32_t i = 0; i < MAX_FUNCTIONS && go_table_function(&table, i, &function); i++)
		for (unsigned offset = 0; offset < MAX_ADDRESSES; offset++)
			read_address(&table, function.start + offset, file);
	return 0;
}
