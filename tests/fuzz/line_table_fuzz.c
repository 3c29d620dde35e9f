// The input stands for .debug_line, and for the sections of strings too.
#include "archive/symbols/dwarf/line_table.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct debug_sections sections = { 0 };
	sections.of[DEBUG_LINE] = sections.of[DEBUG_LINE_STR] = cursor_over(data, size);
	struct line_table *table = line_table_open(&sections, 0, "./unit");
	if (!table)
		return 0;
	g_autoptr(GArray) code = g_array_new(false, false, sizeof(struct code_range));
	g_array_append_vals(code, &(struct code_range){ 0, 0x10000 }, 1);
	static const uint64_t addresses[] = { 0, 8, 0x1000, 0x1100, 0x1200, UINT64_MAX };
	struct line_place places[G_N_ELEMENTS(addresses)] = { 0 };
	line_table_look_up(table, &(struct elf_image){ .code = code }, addresses,
			   G_N_ELEMENTS(addresses), places);
	for (size_t i = 0; i < G_N_ELEMENTS(places); i++) {
		g_free(line_table_path(table, places[i].file));
		g_free(line_table_path(table, i));
	}
	line_table_free(table);
	return 0;
}
