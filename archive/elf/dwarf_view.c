#include "archive/elf/dwarf_view.h"

#include <dwarf.h>

#include "archive/elf/relocations.h"
#include "archive/elf/section.h"
#include "base/os/parallel.h"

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

size_t debug_sections_size(const struct elf_image *image, const char *suffix)
{
	size_t size = 0;
	for (int which = 0; which < NR_DEBUG_SECTIONS; which++)
		size += elf_image_contents_size(image, debug_section_find(image, which, suffix));
	return size;
}

uint8_t *debug_sections_place(const struct elf_image *image, const char *suffix, uint8_t *place)
{
	for (int which = 0; which < NR_DEBUG_SECTIONS; which++)
		place = elf_image_place_contents(image, debug_section_find(image, which, suffix),
						 place);
	return place;
}

static bool has_compressed_section(const struct elf_image *image)
{
	for (int which = 0; which < NR_DEBUG_SECTIONS; which++) {
		const struct elf_section *section = debug_section_find(image, which, "");
		if (section && elf_section_is_compressed(section->name, &section->header))
			return true;
	}
	return false;
}

uint8_t *debug_sections_prepare(struct debug_sections *sections, const struct elf_image *image)
{
	if (image && !has_compressed_section(image)) {
		*sections = (struct debug_sections){ .buffer = image->bytes, .size = image->size };
		return NULL;
	}
	size_t size = debug_sections_size(image, "");
	*sections = (struct debug_sections){ .buffer = elf_buffer_new(size), .size = size };
	debug_sections_place(image, "", sections->buffer);
	return sections->buffer;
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

/** The start of an ELF image. */
struct view_head {
	Elf64_Ehdr header;
	Elf64_Shdr sections[NR_DEBUG_SECTIONS + 2]; // the null section, ours, and their names
	char names[NR_DEBUG_SECTIONS + 1][NAME_SIZE];
};
G_STATIC_ASSERT(PARALLEL_MAX_THREADS * sizeof(struct view_head) <= ELF_BUFFER_HEADROOM);

static void to_file_order(void *data, size_t size, Elf_Type type, unsigned encoding)
{
	Elf_Data buffer = { data, type, EV_CURRENT, size };
	elf64_xlatetof(&buffer, &buffer, encoding);
}

static Elf64_Shdr describe_section(const struct view_head *head, struct cursor contents,
				   enum debug_section which)
{
	Elf64_Shdr header = { (which + 1) * NAME_SIZE, SHT_PROGBITS };
	if (!cursor_at_end(&contents)) {
		header.sh_offset = contents.at - (const uint8_t *)head;
		header.sh_size = cursor_left(&contents);
	} else if (which == DEBUG_LINE) {
		// Without one byte, libdw would refuse a dwz file that holds only strings.
		header.sh_offset = offsetof(struct view_head, names);
		header.sh_size = 1;
	}
	return header;
}

static void write_head(struct view_head *head, const struct debug_sections *sections)
{
	unsigned encoding = sections->big_endian ? ELFDATA2MSB : ELFDATA2LSB;
	*head = (struct view_head){ 0 };
	head->header = (Elf64_Ehdr){
		.e_ident = { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, encoding, EV_CURRENT },
		.e_type = ET_DYN,
		.e_version = EV_CURRENT,
		.e_shoff = offsetof(struct view_head, sections),
		.e_ehsize = sizeof(Elf64_Ehdr),
		.e_shentsize = sizeof(Elf64_Shdr),
		.e_shnum = G_N_ELEMENTS(head->sections),
		.e_shstrndx = NR_DEBUG_SECTIONS + 1,
	};
	for (int which = 0; which < NR_DEBUG_SECTIONS; which++) {
		g_snprintf(head->names[which + 1], NAME_SIZE, ".debug_%s", section_names[which]);
		head->sections[which + 1] = describe_section(head, sections->of[which], which);
	}
	head->sections[NR_DEBUG_SECTIONS + 1] =
		(Elf64_Shdr){ .sh_type = SHT_STRTAB,
			      .sh_offset = offsetof(struct view_head, names),
			      .sh_size = sizeof(head->names) };
	to_file_order(&head->header, sizeof(head->header), ELF_T_EHDR, encoding);
	to_file_order(head->sections, sizeof(head->sections), ELF_T_SHDR, encoding);
}

void dwarf_view_open(struct dwarf_view *view, const struct debug_sections *sections,
		     unsigned thread)
{
	struct view_head *head = (struct view_head *)sections->buffer - 1 - thread;
	write_head(head, sections);
	*view = (struct dwarf_view){ .sections = *sections };
	view->elf = elf_memory((char *)head, sections->buffer + sections->size - (uint8_t *)head);
	view->dwarf = dwarf_begin_elf(view->elf, DWARF_C_READ, NULL);
}

void dwarf_view_close(struct dwarf_view *view)
{
	dwarf_end(view->dwarf);
	elf_end(view->elf);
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

// libdw 0.188 looks for the target of DWARF 5's forms in the wrong file.
static Dwarf_Die *find_in_supplement(Dwarf_Attribute *reference, Dwarf_Die *storage)
{
	Dwarf *dwarf = dwarf_cu_getdwarf(reference->cu);
	unsigned size = dwarf_whatform(reference) == DW_FORM_ref_sup4 ? 4 : 8;
	struct cursor in = cursor_over(reference->valp, size);
	in.big_endian = elf_getident(dwarf_getelf(dwarf), NULL)[EI_DATA] == ELFDATA2MSB;
	return dwarf_offdie(dwarf_getalt(dwarf), cursor_word(&in, size), storage);
}

bool die_follow(Dwarf_Die *die, unsigned attribute, Dwarf_Die *target)
{
	Dwarf_Attribute reference;
	if (!dwarf_attr(die, attribute, &reference))
		return false;
	unsigned form = dwarf_whatform(&reference);
	Dwarf_Die found;
	if (form == DW_FORM_ref_sup4 || form == DW_FORM_ref_sup8
		    ? !find_in_supplement(&reference, &found)
		    : !dwarf_formref_die(&reference, &found))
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
