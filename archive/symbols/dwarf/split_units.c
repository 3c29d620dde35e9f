#include "archive/symbols/dwarf/split_units.h"

#include <dwarf.h>

#include "archive/symbols/dwarf/die.h"
#include "base/sorted.h"

#define MAX_COLUMNS 16 // in a package's index; the standard defines 8

struct split_unit {
	uint64_t id;
	struct debug_sections sections;
};

struct split_index {
	GArray *units; // of struct split_unit, ascending
	// The buffer of all the units, with copies of the program's tables that they refer to.
	struct debug_sections shared;
};

bool unit_is_skeleton(Dwarf_Die *unit)
{
	return dwarf_hasattr(unit, DW_AT_dwo_name) || dwarf_hasattr(unit, DW_AT_GNU_dwo_name);
}

static uint64_t unit_id(Dwarf_Die *unit)
{
	uint64_t id = 0;
	dwarf_cu_info(unit->cu, NULL, NULL, NULL, NULL, &id, NULL, NULL);
	return die_number(unit, DW_AT_GNU_dwo_id, id);
}

/** Steps @cu to the next compilation unit, past any type units. */
static bool next_unit(Dwarf *dwarf, Dwarf_CU **cu, Dwarf_Die *unit)
{
	while (dwarf_get_units(dwarf, *cu, cu, NULL, NULL, unit, NULL) == 0)
		if (unit->addr && dwarf_tag(unit) == DW_TAG_compile_unit)
			return true;
	return false;
}

static void add_dwo(struct split_index *index, const struct debug_sections *sections)
{
	g_auto(DwarfView) view;
	dwarf_view_open(&view, sections, 0);
	Dwarf_Die die;
	for (Dwarf_CU *cu = NULL; next_unit(view.dwarf, &cu, &die);) {
		struct split_unit unit = { unit_id(&die), *sections };
		g_array_append_val(index->units, unit);
	}
}

/** The section that a column of a package's index divides, or -1 if it is not needed. */
static int section_of_column(uint32_t column, bool is_gnu)
{
	switch (column) {
	case DW_SECT_INFO:
		return DEBUG_INFO;
	case DW_SECT_ABBREV:
		return DEBUG_ABBREV;
	case DW_SECT_STR_OFFSETS:
		return DEBUG_STR_OFFSETS;
	case DW_SECT_RNGLISTS:
		return is_gnu ? -1 : DEBUG_RNGLISTS;
	default:
		return -1;
	}
}

// The layout is that of DWARF 5, section 7.3.5.3. GNU's version 2 differs in its column numbers.
static void add_package(struct split_index *index, const struct debug_sections *sections,
			struct cursor in)
{
	bool is_gnu = cursor_u32(&in) == 2;
	uint64_t nr_columns = cursor_u32(&in), nr_rows = cursor_u32(&in),
		 nr_slots = cursor_u32(&in);
	if (nr_columns > MAX_COLUMNS)
		return;
	uint64_t row_size = 4 * nr_columns;
	struct cursor ids = cursor_take(&in, 8 * nr_slots), rows = cursor_take(&in, 4 * nr_slots);
	const struct cursor columns = cursor_take(&in, row_size);
	const struct cursor offsets = cursor_take(&in, nr_rows * row_size);
	const struct cursor sizes = cursor_take(&in, nr_rows * row_size);
	while (!cursor_failed(&in) && !cursor_at_end(&ids)) {
		struct split_unit unit = { cursor_u64(&ids), *sections };
		uint64_t row = cursor_u32(&rows);
		if (!row || row > nr_rows)
			continue;
		struct cursor offset = cursor_slice(&offsets, (row - 1) * row_size, row_size);
		struct cursor size = cursor_slice(&sizes, (row - 1) * row_size, row_size);
		for (struct cursor column = columns; !cursor_at_end(&column);) {
			int which = section_of_column(cursor_u32(&column), is_gnu);
			uint32_t start = cursor_u32(&offset), length = cursor_u32(&size);
			if (which >= 0)
				unit.sections.of[which] =
					cursor_slice(&sections->of[which], start, length);
		}
		g_array_append_val(index->units, unit);
	}
}

static bool add_file(struct split_index *index, const struct elf_image *image)
{
	struct elf_section *package = elf_image_section(image, ".debug_cu_index");
	struct debug_sections sections = index->shared;
	if (!debug_sections_read(&sections, image, ".dwo"))
		return false;
	if (package)
		add_package(index, &sections, elf_image_contents(image, package));
	else
		add_dwo(index, &sections);
	return true;
}

/** Copies a section of @program to @place, and returns the end of the copy. */
static uint8_t *share_table(struct split_index *index, const struct debug_sections *program,
			    enum debug_section which, uint8_t *place)
{
	size_t size = cursor_left(&program->of[which]);
	index->shared.of[which] = cursor_over(place, size);
	return size ? mempcpy(place, program->of[which].at, size) : place;
}

struct split_index *split_index_new(struct object_files *files,
				    const struct debug_sections *program)
{
	g_autoptr(GPtrArray) images = object_files_load(files, ROLE_DWP);
	g_ptr_array_extend_and_steal(images, object_files_load(files, ROLE_DWO));
	size_t size =
		cursor_left(&program->of[DEBUG_ADDR]) + cursor_left(&program->of[DEBUG_RANGES]);
	for (size_t i = 0; i < images->len; i++)
		size += debug_sections_size(images->pdata[i], ".dwo");

	struct split_index *index = g_new0(struct split_index, 1);
	index->units = g_array_new(false, false, sizeof(struct split_unit));
	index->shared = (struct debug_sections){ .buffer = elf_buffer_new(size), .size = size };
	uint8_t *place = share_table(index, program, DEBUG_ADDR, index->shared.buffer);
	place = share_table(index, program, DEBUG_RANGES, place);
	for (size_t i = 0; i < images->len; i++) {
		place = debug_sections_place(images->pdata[i], ".dwo", place);
		if (!add_file(index, images->pdata[i]))
			feedback_note(files->notes, "a stored .dwo or .dwp file is damaged");
	}
	g_array_sort(index->units, sorted_compare);
	return index;
}

void split_index_free(struct split_index *index)
{
	elf_buffer_free(index->shared.buffer);
	g_array_unref(index->units);
	g_free(index);
}

static struct cursor from_offset(struct cursor section, uint64_t offset)
{
	cursor_bytes(&section, offset);
	return section;
}

/** Opens @view on the unit that completes @skeleton, and sets @unit to it. */
static bool open_half(const struct split_index *index, Dwarf_Die *skeleton, unsigned thread,
		      struct dwarf_view *view, Dwarf_Die *unit)
{
	const struct split_unit *units = (const void *)index->units->data;
	uint64_t id = unit_id(skeleton);
	size_t at = sorted_find(units, index->units->len, id);
	if (at == index->units->len || units[at].id != id)
		return false;

	// With its share of the program's tables, the unit reads like one that was never split.
	struct debug_sections sections = units[at].sections;
	uint64_t addresses =
		die_number(skeleton, DW_AT_addr_base, die_number(skeleton, DW_AT_GNU_addr_base, 0));
	sections.of[DEBUG_ADDR] = from_offset(index->shared.of[DEBUG_ADDR], addresses);
	sections.of[DEBUG_RANGES] = from_offset(index->shared.of[DEBUG_RANGES],
						die_number(skeleton, DW_AT_GNU_ranges_base, 0));
	dwarf_view_open(view, &sections, thread);
	for (Dwarf_CU *cu = NULL; next_unit(view->dwarf, &cu, unit);)
		if (unit_id(unit) == id)
			return true;
	return false;
}

bool split_unit_enter(const struct split_index *index, Dwarf_Die *unit, unsigned thread,
		      struct dwarf_view *view, Dwarf_Addr *base)
{
	*base = 0;
	if (!unit_is_skeleton(unit))
		return true;
	Dwarf_Die half;
	if (!index || !open_half(index, unit, thread, view, &half))
		return false;
	dwarf_lowpc(unit, base);
	*unit = half;
	return true;
}
