#include "archive/elf/dwarf_view.h"

#include "archive/elf/relocations.h"
#include "archive/elf/section.h"
#include "base/os/parallel.h"

static const char *const section_names[] = {
	[DEBUG_INFO] = "info",	       [DEBUG_LINE] = "line",
	[DEBUG_STR] = "str",	       [DEBUG_ABBREV] = "abbrev",
	[DEBUG_RNGLISTS] = "rnglists", [DEBUG_RANGES] = "ranges",
	[DEBUG_ADDR] = "addr",	       [DEBUG_STR_OFFSETS] = "str_offsets",
	[DEBUG_LINE_STR] = "line_str", [DEBUG_ARANGES] = "aranges",
	[DEBUG_FRAME] = "frame",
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
	uint64_t size = 0;
	for (int which = 0; which < NR_DEBUG_SECTIONS; which++)
		size += elf_image_contents_size(image, debug_section_find(image, which, suffix));
	return MIN(size, SIZE_MAX);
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

/** Room for the start of an ELF image of either class. */
struct view_head {
	uint8_t header[sizeof(Elf64_Ehdr)];
	uint8_t sections[(DEBUG_FRAME + 3) * sizeof(Elf64_Shdr)]; // the null one, the names, ours
	char names[DEBUG_FRAME + 2][NAME_SIZE];
};
G_STATIC_ASSERT(PARALLEL_MAX_THREADS * sizeof(struct view_head) <= ELF_BUFFER_HEADROOM);

/** Writes @values, each of as many bytes as its digit in @widths; a 'w' is a word. */
static uint8_t *put(uint8_t *out, const struct debug_sections *file, const char *widths,
		    const uint64_t *values)
{
	for (; *widths; widths++, values++) {
		unsigned width = *widths != 'w' ? *widths - '0' : file->is_32_bit ? 4 : 8;
		for (unsigned i = 0; i < width; i++)
			*out++ = *values >> 8 * (file->big_endian ? width - 1 - i : i);
	}
	return out;
}

static uint8_t *put_section(uint8_t *out, const struct debug_sections *file, unsigned name,
			    unsigned type, uint64_t offset, uint64_t size)
{
	return put(out, file, "44wwww44ww", (uint64_t[10]){ name, type, 0, 0, offset, size });
}

static void write_head(struct view_head *head, const struct debug_sections *file)
{
	*head = (struct view_head){ { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3,
				      file->is_32_bit ? ELFCLASS32 : ELFCLASS64,
				      file->big_endian ? ELFDATA2MSB : ELFDATA2LSB, EV_CURRENT } };
	size_t names = offsetof(struct view_head, names);
	uint8_t *out = put_section(head->sections, file, 0, SHT_NULL, 0, 0);
	size_t section_size = out - head->sections;
	put(head->header + EI_NIDENT, file, "224www4222222",
	    (uint64_t[]){ ET_DYN, file->machine, EV_CURRENT, 0, 0,
			  offsetof(struct view_head, sections), 0, sizeof(head->header), 0, 0,
			  section_size, DEBUG_FRAME + 3, 1 });
	out = put_section(out, file, 0, SHT_STRTAB, names, sizeof(head->names));
	for (int which = 0; which <= DEBUG_FRAME; which++) {
		g_snprintf(head->names[which + 1], NAME_SIZE, ".debug_%s", section_names[which]);
		size_t size = cursor_left(&file->of[which]);
		// Without one byte of lines, libdw would refuse a dwz file that holds only strings.
		out = put_section(out, file, (which + 1) * NAME_SIZE, SHT_PROGBITS,
				  size ? (size_t)(file->of[which].at - head->header) : names,
				  size ?: which == DEBUG_LINE);
	}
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
