#include "archive/elf/debug_frame.h"

#include <elfutils/libdwelf.h>

#include "archive/elf/section.h"
#include "base/limits.h"

struct debug_frame {
	char *image; // an ELF file with that one section
	Elf *elf;
	Dwarf *dwarf;
};

static const char section_names[] = "\0.debug_frame";

/** Inflates @section in place if it is compressed in either of the two ways. */
static bool inflate(Elf_Scn *section, const GElf_Shdr *header, bool is_gnu_style)
{
	if (header->sh_flags & SHF_COMPRESSED) {
		GElf_Chdr compression;
		return gelf_getchdr(section, &compression) &&
		       compression.ch_size <= LIMIT_CFI_SIZE && elf_compress(section, 0, 0) > 0;
	}
	return !is_gnu_style || ((size_t)dwelf_scn_gnu_compressed_size(section) <= LIMIT_CFI_SIZE &&
				 elf_compress_gnu(section, 0, 0) > 0);
}

static Elf_Data *find_section(Elf *elf)
{
	Elf_Scn *section = elf_section_find(elf, ".debug_frame", NULL);
	if (!section)
		return NULL;
	GElf_Shdr header;
	bool is_gnu_style = g_str_has_prefix(elf_section_describe(elf, section, &header), ".z");
	if (header.sh_size > LIMIT_CFI_SIZE || !inflate(section, &header, is_gnu_style))
		return NULL;
	return elf_getdata(section, NULL);
}

// The headers of the image differ between the classes only in their types.
#define DEFINE_WRAP(bits)                                                                          \
	static char *wrap##bits(const GElf_Ehdr *original, const Elf_Data *data, size_t *size)     \
	{                                                                                          \
		struct head {                                                                      \
			Elf##bits##_Ehdr file;                                                     \
			Elf##bits##_Shdr sections[3];                                              \
			char names[16];                                                            \
		} head = {                                                                         \
			.file = { .e_type = ET_DYN,                                                \
				  .e_machine = original->e_machine,                                \
				  .e_version = EV_CURRENT,                                         \
				  .e_shoff = offsetof(struct head, sections),                      \
				  .e_ehsize = sizeof(head.file),                                   \
				  .e_shentsize = sizeof(head.sections[0]),                         \
				  .e_shnum = 3,                                                    \
				  .e_shstrndx = 1 },                                               \
			.sections[1] = { .sh_type = SHT_STRTAB,                                    \
					 .sh_offset = offsetof(struct head, names),                \
					 .sh_size = sizeof(section_names) },                       \
			.sections[2] = { .sh_name = 1,                                             \
					 .sh_type = SHT_PROGBITS,                                  \
					 .sh_offset = sizeof(head),                                \
					 .sh_size = data->d_size },                                \
		};                                                                                 \
		memcpy(head.file.e_ident, original->e_ident, EI_NIDENT);                           \
		memcpy(head.names, section_names, sizeof(section_names));                          \
		Elf_Data file = { &head.file, ELF_T_EHDR, EV_CURRENT, sizeof(head.file) };         \
		Elf_Data table = { head.sections, ELF_T_SHDR, EV_CURRENT, sizeof(head.sections) }; \
		elf##bits##_xlatetof(&file, &file, original->e_ident[EI_DATA]);                    \
		elf##bits##_xlatetof(&table, &table, original->e_ident[EI_DATA]);                  \
		*size = sizeof(head) + data->d_size;                                               \
		char *image = g_malloc(*size);                                                     \
		memcpy(mempcpy(image, &head, sizeof(head)), data->d_buf, data->d_size);            \
		return image;                                                                      \
	}
DEFINE_WRAP(32)
DEFINE_WRAP(64)

struct debug_frame *debug_frame_read(Elf *elf)
{
	GElf_Ehdr header;
	const Elf_Data *data = find_section(elf);
	if (!data || !data->d_buf || !gelf_getehdr(elf, &header))
		return NULL;

	size_t size;
	struct debug_frame *frame = g_new0(struct debug_frame, 1);
	frame->image = gelf_getclass(elf) == ELFCLASS64 ? wrap64(&header, data, &size)
							: wrap32(&header, data, &size);
	frame->elf = elf_memory(frame->image, size);
	frame->dwarf = frame->elf ? dwarf_begin_elf(frame->elf, DWARF_C_READ, NULL) : NULL;
	if (!frame->dwarf)
		g_clear_pointer(&frame, debug_frame_free);
	return frame;
}

void debug_frame_free(struct debug_frame *frame)
{
	if (!frame)
		return;
	dwarf_end(frame->dwarf);
	elf_end(frame->elf);
	g_free(frame->image);
	g_free(frame);
}

Dwarf_CFI *debug_frame_cfi(const struct debug_frame *frame)
{
	return frame ? dwarf_getcfi(frame->dwarf) : NULL;
}
