#include "archive/elf/split_dwarf.h"

#include <dwarf.h>

#include "archive/elf/section.h"
#include "base/limits.h"

#define ABBREVIATIONS_LIMIT 100000000 // read in one file, repeats included

struct dwarf_file {
	Elf *elf;
	int fd;
	struct section *abbreviations;
	struct section *strings, *line_strings, *string_offsets; // opened on first use
	uint64_t abbreviations_read;
};

struct unit {
	uint64_t next, abbreviations;
	unsigned version, type, offset_size, address_size;
	struct cursor entries;

	bool has_id;
	uint64_t id, string_offsets_base;
	struct attribute {
		unsigned form;
		uint64_t number;
		const char *text;
	} name, folder;
};

static struct section *open_named(struct dwarf_file *file, const char *name)
{
	return section_open(file->elf, file->fd, elf_section_find(file->elf, name, NULL));
}

static void dwarf_file_clear(struct dwarf_file *file)
{
	g_clear_pointer(&file->abbreviations, section_free);
	g_clear_pointer(&file->strings, section_free);
	g_clear_pointer(&file->line_strings, section_free);
	g_clear_pointer(&file->string_offsets, section_free);
}

static void skip_signed(struct cursor *in)
{
	while (cursor_u8(in) & 0x80) {
	}
}

/** Steps to an abbreviation's next attribute. Returns false after its last. */
static bool next_specification(struct cursor *in, uint64_t *name, uint64_t *form)
{
	*name = cursor_varint(in);
	*form = cursor_varint(in);
	if (*form == DW_FORM_implicit_const)
		skip_signed(in);
	return *name || *form;
}

struct abbreviation {
	uint64_t code; // 0 ends a unit's table
	struct cursor specifications;
	bool names_dwo;
};

static bool read_abbreviation(struct dwarf_file *file, uint64_t *offset, struct abbreviation *out)
{
	struct cursor in = section_view(file->abbreviations, *offset);
	*out = (struct abbreviation){ .code = cursor_varint(&in) };
	if (out->code) {
		cursor_varint(&in); // tag
		cursor_u8(&in);	    // whether it has children
		out->specifications = in;
		for (uint64_t name, form; next_specification(&in, &name, &form);)
			out->names_dwo |= name == DW_AT_dwo_name || name == DW_AT_GNU_dwo_name;
	}
	*offset += cursor_offset(&in);
	return !cursor_failed(&in) && ++file->abbreviations_read < ABBREVIATIONS_LIMIT;
}

// The abbreviations are a few percent of the DWARF, and spare us expanding the rest.
static bool may_have_skeletons(struct dwarf_file *file)
{
	struct abbreviation abbreviation;
	for (uint64_t offset = 0; read_abbreviation(file, &offset, &abbreviation);)
		if (abbreviation.names_dwo)
			return true;
	return false;
}

static uint64_t read_number(struct cursor *in, unsigned size)
{
	uint64_t value = 0;
	for (unsigned i = 0; i < size; i++)
		value |= (uint64_t)cursor_u8(in) << 8 * (in->big_endian ? size - 1 - i : i);
	return value;
}

/** The size of a form that is a number of fixed size, or 0. */
static unsigned fixed_size(const struct unit *unit, uint64_t form)
{
	static const uint8_t sizes[] = {
		[DW_FORM_data1] = 1,  [DW_FORM_flag] = 1,  [DW_FORM_strx1] = 1,
		[DW_FORM_addrx1] = 1, [DW_FORM_data2] = 2, [DW_FORM_strx2] = 2,
		[DW_FORM_addrx2] = 2, [DW_FORM_strx3] = 3, [DW_FORM_addrx3] = 3,
		[DW_FORM_data4] = 4,  [DW_FORM_strx4] = 4, [DW_FORM_addrx4] = 4,
		[DW_FORM_data8] = 8,
	};
	switch (form) {
	case DW_FORM_addr:
		return unit->address_size;
	case DW_FORM_strp:
	case DW_FORM_line_strp:
	case DW_FORM_strp_sup:
	case DW_FORM_GNU_strp_alt:
	case DW_FORM_sec_offset:
		return unit->offset_size;
	default:
		return form < G_N_ELEMENTS(sizes) ? sizes[form] : 0;
	}
}

/** Reads the forms that a unit's own entry can have, and fails on others. */
static struct attribute read_attribute(struct unit *unit, uint64_t form)
{
	struct cursor *in = &unit->entries;
	struct attribute attribute = { .form = form };
	switch (form) {
	case DW_FORM_flag_present:
	case DW_FORM_implicit_const:
		break;
	case DW_FORM_string:
		attribute.text = cursor_string(in);
		break;
	case DW_FORM_sdata:
		skip_signed(in);
		break;
	case DW_FORM_udata:
	case DW_FORM_strx:
	case DW_FORM_addrx:
	case DW_FORM_rnglistx:
	case DW_FORM_GNU_str_index:
	case DW_FORM_GNU_addr_index:
		attribute.number = cursor_varint(in);
		break;
	default:
		if (!fixed_size(unit, form))
			cursor_fail(in);
		attribute.number = read_number(in, fixed_size(unit, form));
	}
	return attribute;
}

static void read_unit_entry(struct dwarf_file *file, struct unit *unit)
{
	uint64_t code = cursor_varint(&unit->entries), offset = unit->abbreviations;
	struct abbreviation abbreviation;
	do {
		if (!read_abbreviation(file, &offset, &abbreviation) || !abbreviation.code)
			return;
	} while (abbreviation.code != code);

	for (uint64_t name, form; next_specification(&abbreviation.specifications, &name, &form);) {
		struct attribute attribute = read_attribute(unit, form);
		if (cursor_failed(&unit->entries))
			return;
		if (name == DW_AT_dwo_name || name == DW_AT_GNU_dwo_name) {
			unit->name = attribute;
		} else if (name == DW_AT_comp_dir) {
			unit->folder = attribute;
		} else if (name == DW_AT_str_offsets_base) {
			unit->string_offsets_base = attribute.number;
		} else if (name == DW_AT_GNU_dwo_id) {
			unit->id = attribute.number;
			unit->has_id = true;
		}
	}
}

/** Steps from @unit, at first zeroed, to the next. Returns false after the last. */
static bool next_unit(struct dwarf_file *file, struct section *info, struct unit *unit)
{
	uint64_t start = unit->next;
	struct cursor in = section_view(info, start);
	*unit = (struct unit){ .offset_size = 4 };
	uint64_t length = cursor_u32(&in);
	if (length == UINT32_MAX) {
		unit->offset_size = 8;
		length = cursor_u64(&in);
	}
	unit->next = start + cursor_offset(&in) + length;
	unit->version = cursor_u16(&in);
	if (unit->version >= 5) {
		unit->type = cursor_u8(&in);
		unit->address_size = cursor_u8(&in);
		unit->abbreviations = cursor_word(&in, unit->offset_size);
		unit->has_id = unit->type == DW_UT_skeleton || unit->type == DW_UT_split_compile;
		unit->id = unit->has_id ? cursor_u64(&in) : 0;
	} else {
		unit->abbreviations = cursor_word(&in, unit->offset_size);
		unit->address_size = cursor_u8(&in);
	}
	unit->entries = in;
	if (cursor_failed(&in) || !length || length > info->size || unit->address_size > 8)
		return false;
	if (unit->version < 5 || unit->type == DW_UT_skeleton)
		read_unit_entry(file, unit);
	return true;
}

static struct cursor view_named(struct dwarf_file *file, struct section **section, const char *name,
				uint64_t offset)
{
	if (!*section)
		*section = open_named(file, name);
	return section_view(*section, offset);
}

static char *read_string(struct dwarf_file *file, const struct unit *unit, struct attribute value)
{
	struct cursor in;
	switch (value.form) {
	case DW_FORM_strx:
	case DW_FORM_strx1 ... DW_FORM_strx4:
		in = view_named(file, &file->string_offsets, ".debug_str_offsets",
				unit->string_offsets_base + value.number * unit->offset_size);
		value.number = cursor_word(&in, unit->offset_size);
		G_GNUC_FALLTHROUGH;
	case DW_FORM_strp:
		in = view_named(file, &file->strings, ".debug_str", value.number);
		return g_strdup(cursor_string(&in) ?: "");
	case DW_FORM_line_strp:
		in = view_named(file, &file->line_strings, ".debug_line_str", value.number);
		return g_strdup(cursor_string(&in) ?: "");
	default:
		return g_strdup(value.text ?: "");
	}
}

static void skeleton_clear(void *data)
{
	struct skeleton *skeleton = data;
	g_free(skeleton->name);
	g_free(skeleton->folder);
}

GArray *skeleton_array_new(void)
{
	GArray *skeletons = g_array_new(false, false, sizeof(struct skeleton));
	g_array_set_clear_func(skeletons, skeleton_clear);
	return skeletons;
}

GArray *split_dwarf_skeletons_of(Elf *elf, int fd)
{
	GArray *skeletons = skeleton_array_new();
	__attribute__((cleanup(dwarf_file_clear))) struct dwarf_file file = { elf, fd };
	// Split units keep their addresses in the program.
	if (!file.elf || !elf_section_find(file.elf, ".debug_addr", NULL))
		return skeletons;
	file.abbreviations = open_named(&file, ".debug_abbrev");
	if (!may_have_skeletons(&file))
		return skeletons;

	g_autoptr(Section) info = open_named(&file, ".debug_info");
	size_t names_size = 0;
	for (struct unit unit = { 0 }; skeletons->len < SPLIT_UNITS_LIMIT &&
				       names_size < 256 * MIB && next_unit(&file, info, &unit);) {
		if (!unit.has_id || !unit.name.form)
			continue;
		struct skeleton skeleton = { unit.id, read_string(&file, &unit, unit.name),
					     read_string(&file, &unit, unit.folder) };
		names_size += strlen(skeleton.name) + strlen(skeleton.folder);
		g_array_append_val(skeletons, skeleton);
	}
	return skeletons;
}

// A package starts with a hash table of its units' IDs, in which 0 marks an empty slot.
static void add_package_ids(struct section *index, GArray *ids)
{
	struct cursor in = section_view(index, 0);
	cursor_bytes(&in, 3 * sizeof(uint32_t)); // version, columns, units
	uint32_t nr_slots = cursor_u32(&in);
	uint64_t start = cursor_offset(&in);
	for (uint64_t i = 0; i < nr_slots && ids->len < SPLIT_UNITS_LIMIT && !cursor_failed(&in);
	     i++) {
		in = section_view(index, start + i * sizeof(uint64_t));
		uint64_t id = cursor_u64(&in);
		if (id)
			g_array_append_val(ids, id);
	}
}

static void add_unit_ids(struct dwarf_file *file, GArray *ids)
{
	file->abbreviations = open_named(file, ".debug_abbrev.dwo");
	// gcc gives each type unit a section of its own.
	for (Elf_Scn *scn = NULL; (scn = elf_section_find(file->elf, ".debug_info.dwo", scn));) {
		g_autoptr(Section) info = section_open(file->elf, file->fd, scn);
		for (struct unit unit = { 0 };
		     ids->len < SPLIT_UNITS_LIMIT && next_unit(file, info, &unit);)
			if (unit.has_id)
				g_array_append_val(ids, unit.id);
	}
}

GArray *split_dwarf_ids_of(Elf *elf, int fd)
{
	GArray *ids = g_array_new(false, false, sizeof(uint64_t));
	__attribute__((cleanup(dwarf_file_clear))) struct dwarf_file file = { elf, fd };
	if (!file.elf)
		return ids;
	g_autoptr(Section) index = open_named(&file, ".debug_cu_index");
	if (index->size)
		add_package_ids(index, ids);
	else
		add_unit_ids(&file, ids);
	return ids;
}

GArray *split_dwarf_skeletons(int fd)
{
	g_autoptr(Elf) elf = elf_open(fd);
	return split_dwarf_skeletons_of(elf, fd);
}

GArray *split_dwarf_ids(int fd)
{
	g_autoptr(Elf) elf = elf_open(fd);
	return split_dwarf_ids_of(elf, fd);
}

char *skeleton_path(const struct skeleton *skeleton)
{
	return g_path_is_absolute(skeleton->name)
		       ? g_strdup(skeleton->name)
		       : g_build_filename(skeleton->folder, skeleton->name, NULL);
}
