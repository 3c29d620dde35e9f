#include "archive/symbols/dwarf/line_table.h"

#include <dwarf.h>

#include "archive/elf/eh_frame.h"
#include "base/sorted.h"
#include "base/text.h"

struct entry {
	const char *name; // or NULL
	uint64_t folder;
	const uint8_t *md5;
};

struct line_table {
	const char *unit_folder;
	GArray *folders, *files; // of struct entry, numbered as the rows number them
	struct cursor program;
	const uint8_t *nr_operands; // of each standard opcode, from 1
	uint8_t instruction_size, line_range, opcode_base;
	int8_t line_base;
};

struct header_reader {
	struct cursor in;
	const struct debug_sections *sections;
	unsigned offset_size;
};

static const char *read_string_in(struct header_reader *reader, enum debug_section which)
{
	struct cursor strings = reader->sections->of[which];
	uint64_t offset = cursor_word(&reader->in, reader->offset_size);
	if (cursor_at_end(&strings))
		return NULL;
	cursor_bytes(&strings, offset);
	return cursor_string(&strings);
}

/** Reads a value into whichever field of the result suits its @form. */
static struct entry read_form(struct header_reader *reader, uint64_t form)
{
	struct cursor *in = &reader->in;
	switch (form) {
	case DW_FORM_string:
		return (struct entry){ .name = cursor_string(in) };
	case DW_FORM_line_strp:
		return (struct entry){ .name = read_string_in(reader, DEBUG_LINE_STR) };
	case DW_FORM_strp:
		return (struct entry){ .name = read_string_in(reader, DEBUG_STR) };
	case DW_FORM_udata:
		return (struct entry){ .folder = cursor_varint(in) };
	case DW_FORM_data1:
		return (struct entry){ .folder = cursor_u8(in) };
	case DW_FORM_data2:
		return (struct entry){ .folder = cursor_u16(in) };
	case DW_FORM_data4:
		return (struct entry){ .folder = cursor_u32(in) };
	case DW_FORM_data8:
		return (struct entry){ .folder = cursor_u64(in) };
	case DW_FORM_data16:
		return (struct entry){ .md5 = cursor_bytes(in, MD5_SIZE) };
	case DW_FORM_block:
		cursor_bytes(in, cursor_varint(in));
		return (struct entry){ 0 };
	default:
		cursor_fail(in);
		return (struct entry){ 0 };
	}
}

/** Reads a list of DWARF 5, which begins with a description of its entries. */
static void read_entries(struct header_reader *reader, GArray *entries)
{
	struct cursor *in = &reader->in;
	uint64_t contents[UINT8_MAX], forms[UINT8_MAX];
	unsigned nr_fields = cursor_u8(in);
	for (unsigned i = 0; i < nr_fields; i++) {
		contents[i] = cursor_varint(in);
		forms[i] = cursor_varint(in);
	}
	for (uint64_t left = cursor_varint(in); left && nr_fields && !cursor_failed(in); left--) {
		struct entry entry = { 0 };
		for (unsigned i = 0; i < nr_fields; i++) {
			struct entry value = read_form(reader, forms[i]);
			if (contents[i] == DW_LNCT_path)
				entry.name = value.name;
			else if (contents[i] == DW_LNCT_directory_index)
				entry.folder = value.folder;
			else if (contents[i] == DW_LNCT_MD5)
				entry.md5 = value.md5;
		}
		g_array_append_val(entries, entry);
	}
}

/** Reads a list of DWARF 2 to 4, which counts from 1 and ends with an empty name. */
static void read_old_entries(struct cursor *in, GArray *entries, bool are_files)
{
	struct entry entry = { 0 };
	g_array_append_val(entries, entry);
	while ((entry.name = cursor_string(in)) && *entry.name) {
		if (are_files) {
			entry.folder = cursor_varint(in);
			cursor_varint(in); // time
			cursor_varint(in); // size
		}
		g_array_append_val(entries, entry);
	}
}

static bool read_header(struct line_table *table, struct header_reader *reader, unsigned version)
{
	struct cursor *in = &reader->in;
	table->instruction_size = cursor_u8(in);
	cursor_bytes(in, version >= 4 ? 2 : 1); // operations per instruction, default is_stmt
	table->line_base = cursor_u8(in);
	table->line_range = cursor_u8(in);
	table->opcode_base = cursor_u8(in);
	table->nr_operands = cursor_bytes(in, table->opcode_base - 1ULL);
	if (version >= 5) {
		read_entries(reader, table->folders);
		read_entries(reader, table->files);
	} else {
		read_old_entries(in, table->folders, false);
		read_old_entries(in, table->files, true);
	}
	return !cursor_failed(in) && table->line_range;
}

struct line_table *line_table_open(const struct debug_sections *sections, uint64_t offset,
				   const char *unit_folder)
{
	struct header_reader reader = { .sections = sections, .offset_size = 4 };
	struct cursor in = sections->of[DEBUG_LINE];
	cursor_bytes(&in, offset);
	uint64_t length = cursor_u32(&in);
	if (length == UINT32_MAX)
		length = cursor_word(&in, reader.offset_size = 8);
	in = cursor_take(&in, length);
	unsigned version = cursor_u16(&in);
	if (version < 2 || version > 5)
		return NULL;
	cursor_bytes(&in, version >= 5 ? 2 : 0); // the sizes of addresses and segments
	reader.in = cursor_take(&in, cursor_word(&in, reader.offset_size));

	struct line_table *table = g_new0(struct line_table, 1);
	table->unit_folder = unit_folder;
	table->folders = g_array_new(false, false, sizeof(struct entry));
	table->files = g_array_new(false, false, sizeof(struct entry));
	table->program = in;
	if (!read_header(table, &reader, version))
		g_clear_pointer(&table, line_table_free);
	return table;
}

void line_table_free(struct line_table *table)
{
	if (!table)
		return;
	g_array_unref(table->folders);
	g_array_unref(table->files);
	g_free(table);
}

static struct entry entry_at(const GArray *entries, uint64_t index)
{
	return index < entries->len ? g_array_index(entries, struct entry, index)
				    : (struct entry){ 0 };
}

/** Follows @step from @path. Unlike g_canonicalize_filename(), it keeps relative paths relative. */
static void path_follow(GString *path, const char *step)
{
	if (step && *step == '/')
		g_string_assign(path, "/");
	for (size_t length; step && *step; step += length + (step[length] == '/')) {
		length = strcspn(step, "/");
		if (!length || (length == 1 && *step == '.'))
			continue;
		const char *slash = strrchr(path->str, '/'), *last = slash ? slash + 1 : path->str;
		if (length == 2 && g_str_has_prefix(step, "..") && path->len &&
		    strcmp(last, "..") != 0) {
			g_string_truncate(path, slash ? MAX(slash - path->str, 1) : 0);
			continue;
		}
		if (*last)
			g_string_append_c(path, '/');
		g_string_append_len(path, step, length);
	}
}

char *line_table_path(const struct line_table *table, uint64_t file)
{
	struct entry entry = entry_at(table->files, file);
	if (!entry.name)
		return NULL;
	GString *path = g_string_new(NULL);
	// In DWARF 5, folder 0 repeats the unit's folder, even when both are relative.
	const char *first = entry_at(table->folders, 0).name;
	path_follow(path, table->unit_folder);
	if (g_strcmp0(first, table->unit_folder) != 0)
		path_follow(path, first);
	if (entry.folder)
		path_follow(path, entry_at(table->folders, entry.folder).name);
	path_follow(path, entry.name);
	return g_string_free(path, false);
}

static bool has_path(const struct line_table *table, const char *path)
{
	const char *name = text_base_name(path);
	for (size_t file = 0; file < table->files->len; file++) {
		if (!g_str_has_suffix(entry_at(table->files, file).name ?: "", name))
			continue;
		g_autofree char *listed = line_table_path(table, file);
		if (g_strcmp0(listed, path) == 0)
			return true;
	}
	return false;
}

char *line_table_complete_path(const struct line_table *table, const char *relative)
{
	const char *folder = table->unit_folder;
	if (!folder || *folder != '/')
		return NULL;
	for (const char *end = folder; *end;) {
		end = strchrnul(end + 1, '/');
		g_autoptr(GString) path = g_string_new_len(folder, end - folder);
		path_follow(path, relative);
		if (has_path(table, path->str))
			return g_strdup(path->str);
	}
	return NULL;
}

const uint8_t *line_table_md5(const struct line_table *table, uint64_t file)
{
	return entry_at(table->files, file).md5;
}

struct search {
	const struct elf_image *image;
	const uint64_t *addresses;
	struct line_place *places;
	size_t count, nr_found;
	size_t next;	  // the first address that the sequence has not passed
	bool in_sequence; // so @row is the one before
	struct line_place row;
};

/** Takes the next row: the one before it holds up to @address. */
static inline void add_row(struct search *search, uint64_t address, struct line_place row)
{
	if (!search->in_sequence) {
		search->in_sequence = true;
		search->next = elf_image_code_at(search->image, address)
				       ? sorted_find(search->addresses, search->count, address)
				       : search->count;
	}
	for (; search->next < search->count && search->addresses[search->next] < address;
	     search->next++) {
		if (!search->places[search->next].found) {
			search->places[search->next] = search->row;
			search->nr_found++;
		}
	}
	search->row = row;
}

static void run_sequence(const struct line_table *table, struct cursor *in, struct search *search)
{
	struct line_place row = { .file = 1, .line = 1, .found = true };
	uint64_t address = 0, step = table->instruction_size;
	search->in_sequence = false;
	while (!cursor_at_end(in)) {
		unsigned opcode = cursor_u8(in);
		if (opcode >= table->opcode_base) {
			opcode -= table->opcode_base;
			address += opcode / table->line_range * step;
			row.line += table->line_base + opcode % table->line_range;
			add_row(search, address, row);
			continue;
		}
		switch (opcode) {
		case 0: {
			struct cursor extended = cursor_take(in, cursor_varint(in));
			opcode = cursor_u8(&extended);
			if (opcode == DW_LNE_set_address)
				address = cursor_word(&extended, cursor_left(&extended));
			if (opcode != DW_LNE_end_sequence)
				break;
			add_row(search, address, row);
			return;
		}
		case DW_LNS_copy:
			add_row(search, address, row);
			break;
		case DW_LNS_advance_pc:
			address += cursor_varint(in) * step;
			break;
		case DW_LNS_advance_line:
			row.line += eh_read_signed(in);
			break;
		case DW_LNS_set_file:
			row.file = cursor_varint(in);
			break;
		case DW_LNS_const_add_pc:
			address += (UINT8_MAX - table->opcode_base) / table->line_range * step;
			break;
		case DW_LNS_fixed_advance_pc:
			address += cursor_u16(in);
			break;
		default:
			for (unsigned i = 0; i < table->nr_operands[opcode - 1]; i++)
				cursor_varint(in);
		}
	}
}

void line_table_look_up(const struct line_table *table, const struct elf_image *image,
			const uint64_t *addresses, size_t count, struct line_place *places)
{
	struct search search = { image, addresses, places, count };
	struct cursor in = table->program;
	while (!cursor_at_end(&in) && search.nr_found < count)
		run_sequence(table, &in, &search);
}
