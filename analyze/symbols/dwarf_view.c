#include "analyze/symbols/dwarf_view.h"

#include <dwarf.h>

#include "analyze/symbols/relocations.h"

static const char *const section_names[NR_DEBUG_SECTIONS] = {
	[DEBUG_INFO] = "info",	       [DEBUG_LINE] = "line",
	[DEBUG_STR] = "str",	       [DEBUG_ABBREV] = "abbrev",
	[DEBUG_RNGLISTS] = "rnglists", [DEBUG_RANGES] = "ranges",
	[DEBUG_ADDR] = "addr",	       [DEBUG_STR_OFFSETS] = "str_offsets",
	[DEBUG_LINE_STR] = "line_str", [DEBUG_ARANGES] = "aranges",
};

#define NAME_SIZE 32

struct elf_section *debug_section_find(const struct elf_image *image, enum debug_section which,
				       const char *suffix)
{
	char plain[NAME_SIZE], compressed[NAME_SIZE];
	g_snprintf(plain, NAME_SIZE, ".debug_%s%s", section_names[which], suffix);
	g_snprintf(compressed, NAME_SIZE, ".zdebug_%s%s", section_names[which], suffix);
	return elf_image_section(image, plain) ?: elf_image_section(image, compressed);
}

bool debug_sections_read(struct debug_sections *sections, const struct elf_image *image,
			 const char *suffix)
{
	sections->big_endian = image->identity->big_endian;
	for (int which = 0; which < NR_DEBUG_SECTIONS; which++) {
		struct elf_section *section = debug_section_find(image, which, suffix);
		sections->of[which] = elf_image_contents(image, section);
		if (cursor_failed(&sections->of[which]) ||
		    (section && image->identity->type == ET_REL &&
		     !relocations_apply(image, section)))
			return false;
	}
	return true;
}

/** An ELF file of one-byte sections, whose data is replaced once libelf has opened it. */
struct view_file {
	Elf64_Ehdr header;
	Elf64_Shdr sections[NR_DEBUG_SECTIONS + 2]; // the null section, ours, and their names
	char names[NR_DEBUG_SECTIONS + 1][NAME_SIZE];
};

static void to_file_order(void *data, size_t size, Elf_Type type, unsigned encoding)
{
	Elf_Data buffer = { data, type, EV_CURRENT, size };
	elf64_xlatetof(&buffer, &buffer, encoding);
}

static struct view_file *view_file_new(bool big_endian)
{
	struct view_file *file = g_new0(struct view_file, 1);
	unsigned encoding = big_endian ? ELFDATA2MSB : ELFDATA2LSB;
	file->header = (Elf64_Ehdr){
		.e_ident = { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, encoding, EV_CURRENT },
		.e_version = EV_CURRENT,
		.e_shoff = offsetof(struct view_file, sections),
		.e_shentsize = sizeof(Elf64_Shdr),
		.e_shnum = G_N_ELEMENTS(file->sections),
		.e_shstrndx = NR_DEBUG_SECTIONS + 1,
	};
	for (int i = 1; i <= NR_DEBUG_SECTIONS; i++) {
		g_snprintf(file->names[i], NAME_SIZE, ".debug_%s", section_names[i - 1]);
		file->sections[i] = (Elf64_Shdr){ i * NAME_SIZE, SHT_PROGBITS, .sh_size = 1 };
	}
	file->sections[NR_DEBUG_SECTIONS + 1] =
		(Elf64_Shdr){ .sh_type = SHT_STRTAB,
			      .sh_offset = offsetof(struct view_file, names),
			      .sh_size = sizeof(file->names) };
	to_file_order(&file->header, sizeof(file->header), ELF_T_EHDR, encoding);
	to_file_order(file->sections, sizeof(file->sections), ELF_T_SHDR, encoding);
	return file;
}

void dwarf_view_open(struct dwarf_view *view, const struct debug_sections *sections)
{
	*view = (struct dwarf_view){ .sections = *sections };
	view->file = view_file_new(sections->big_endian);
	view->elf = elf_memory((char *)view->file, sizeof(*view->file));
	for (int which = 0; which < NR_DEBUG_SECTIONS; which++) {
		// Without the one byte, libdw would refuse a dwz file that holds only strings.
		if (which == DEBUG_LINE && cursor_at_end(&sections->of[which]))
			continue;
		Elf_Data *data = elf_getdata(elf_getscn(view->elf, which + 1), NULL);
		data->d_buf = (void *)sections->of[which].at;
		data->d_size = cursor_left(&sections->of[which]);
	}
	view->dwarf = dwarf_begin_elf(view->elf, DWARF_C_READ, NULL);
}

void dwarf_view_close(struct dwarf_view *view)
{
	dwarf_end(view->dwarf);
	elf_end(view->elf);
	g_free(view->file);
	*view = (struct dwarf_view){ 0 };
}

uint64_t die_number(Dwarf_Die *die, unsigned attribute, uint64_t otherwise)
{
	Dwarf_Attribute storage;
	Dwarf_Word value;
	return dwarf_formudata(dwarf_attr(die, attribute, &storage), &value) ? otherwise : value;
}

const char *die_string(Dwarf_Die *die, unsigned attribute)
{
	Dwarf_Attribute storage;
	return dwarf_formstring(dwarf_attr(die, attribute, &storage));
}

bool die_follow(Dwarf_Die *die, unsigned attribute, Dwarf_Die *target)
{
	Dwarf_Attribute reference;
	if (!dwarf_attr(die, attribute, &reference))
		return false;
	// libdw 0.188 looks for the target of DWARF 5's forms in the wrong file.
	if (reference.form == DW_FORM_ref_sup4 || reference.form == DW_FORM_ref_sup8)
		reference.form = DW_FORM_GNU_ref_alt;
	Dwarf_Die found;
	if (!dwarf_formref_die(&reference, &found))
		return false;
	*target = found;
	return true;
}

bool die_move_to_origin(Dwarf_Die *die)
{
	return die_follow(die, DW_AT_abstract_origin, die) ||
	       die_follow(die, DW_AT_specification, die);
}

Dwarf_Attribute *die_inherited(Dwarf_Die *die, unsigned attribute, Dwarf_Attribute *storage)
{
	Dwarf_Die origin = *die;
	for (int i = 0; !dwarf_attr(&origin, attribute, storage); i++)
		if (i == MAX_ORIGINS || !die_move_to_origin(&origin))
			return NULL;
	return storage;
}
