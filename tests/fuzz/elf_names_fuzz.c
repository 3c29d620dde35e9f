// The parsers of our own that a sandbox runs on a stored file: sections, symbols, stubs, indexes
// and the bounds in .eh_frame.
#include "archive/model/blobs.h"
#include "archive/symbols/dwarf/jumps.h"
#include "archive/symbols/dwarf/split_units.h"
#include "archive/symbols/tables/bounds.h"
#include "archive/symbols/tables/elf_symbols.h"
#include "tests/fuzz/fuzz.h"

static void check_bounds(const GArray *bounds)
{
	for (size_t i = 0; i < bounds->len; i++) {
		uint64_t last = g_array_index(bounds, struct code_range, i).end - 1;
		const struct code_range *range = bounds_at(bounds, last);
		g_assert_true(!range || (range->start <= last && last < range->end));
		g_assert_true(bounds_next_start(bounds, last) > last);
	}
}

static void read_as(const uint8_t *data, size_t size, enum link_role role)
{
	g_autoptr(Profile) profile = profile_new();
	g_autoptr(GBytes) bytes = g_bytes_new_static(data, size);
	uint32_t object = profile_add_object(profile, &(struct object){ OBJECT_FILE });
	profile_add_link(profile, &(struct link){ object, role, blob_add_bytes(profile, bytes) });
	g_autoptr(GArray) facts = object_facts_gather(profile);
	struct object_files files = { profile, profile_object(profile, object),
				      object_facts_at(facts, object), .nr_threads = 1 };
	object_files_read(&files);
	object_files_choose(&files);
	struct debug_sections sections;
	uint8_t *buffer = debug_sections_prepare(&sections, files.names);
	if (files.names) {
		debug_sections_read(&sections, files.names, "");
		struct elf_symbols *table = elf_symbols_read(&files);
		for (size_t i = 0; i < table->symbols->len; i++)
			symbol_jump_target(files.code,
					   &g_array_index(table->symbols, struct elf_symbol, i),
					   &(uint64_t){ 0 });
		if (table->symbols->len)
			go_names_add_location(
				table->go,
				g_array_index(table->symbols, struct elf_symbol, 0).address,
				profile);
		check_bounds(table->bounds);
		elf_symbols_free(table);
		g_array_unref(object_files_segments(&files, 0));
	}
	split_index_free(split_index_new(&files, &sections));
	elf_buffer_free(buffer);
	object_files_clear(&files);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	read_as(data, size, ROLE_BINARY);
	read_as(data, size, ROLE_DWP);
	return 0;
}
