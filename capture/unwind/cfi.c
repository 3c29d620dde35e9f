#include "capture/unwind/cfi.h"

#include <sys/stat.h>

#include "archive/elf/dwarf_view.h"
#include "archive/elf/section.h"
#include "capture/unwind/sframe.h"

#define LIMIT_CFI_SIZE (256 * MIB) // of each of the three sections, expanded

struct cfi {
	Elf *elf; // that eh_frame lies in
	Dwarf_CFI *eh_frame;
	struct dwarf_view debug_frame;
	struct cursor sframe; // lies in elf too
	uint64_t sframe_address;
};

static bool is_within_limits(Elf *elf)
{
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		GElf_Shdr header;
		const char *name = elf_section_describe(elf, section, &header);
		// Names that we left out as too large or compressed, libdw would load.
		bool is_nameless = !*name && header.sh_name;
		if (is_nameless ||
		    (g_str_has_prefix(name, ".eh_frame") && header.sh_size > LIMIT_CFI_SIZE))
			return false;
	}
	return true;
}

static void read_eh_frame(struct cfi *cfi, int fd)
{
	cfi->elf = elf_open(fd);
	if (!elf_section_find(cfi->elf, ".eh_frame", NULL)) {
		// To go by the segment, libdw reads the whole file, and libelf then loses track of
		// the sections that it had read. So the file is read first, through a fresh handle.
		GElf_Phdr index;
		struct stat status;
		if (!elf_find_segment(cfi->elf, PT_GNU_EH_FRAME, &index) || fstat(fd, &status) ||
		    (uint64_t)status.st_size > LIMIT_CFI_SIZE)
			return;
		elf_end(cfi->elf);
		cfi->elf = elf_open(fd);
		elf_rawfile(cfi->elf, NULL);
	}
	cfi->eh_frame = dwarf_getcfi_elf(cfi->elf);
}

// Given the file, libdw would read and expand all its other DWARF too.
static void read_debug_frame(struct cfi *cfi, Elf *elf)
{
	Elf_Scn *section = elf_section_find(elf, ".debug_frame", NULL);
	GElf_Ehdr file;
	GElf_Shdr header;
	const char *name = elf_section_describe(elf, section, &header);
	const Elf_Data *data = header.sh_size > LIMIT_CFI_SIZE ? NULL : elf_rawdata(section, NULL);
	if (!data || !gelf_getehdr(elf, &file))
		return;
	struct cursor in = cursor_over(data->d_buf, data->d_size);
	bool is_compressed = elf_section_is_compressed(name, &header);
	struct packing packing = elf_section_packing(elf, &header, in);
	uint64_t size = is_compressed ? packing.size : data->d_size;
	if (size > LIMIT_CFI_SIZE)
		return;
	struct debug_sections sections = {
		.big_endian = file.e_ident[EI_DATA] == ELFDATA2MSB,
		.is_32_bit = file.e_ident[EI_CLASS] == ELFCLASS32,
		.machine = file.e_machine,
		.buffer = elf_buffer_new(size),
		.size = size,
	};
	if (!is_compressed)
		memcpy(sections.buffer, in.at, size);
	if (!is_compressed || elf_section_expand(&packing, in, sections.buffer))
		sections.of[DEBUG_FRAME] = cursor_over(sections.buffer, size);
	dwarf_view_open(&cfi->debug_frame, &sections, 0);
}

static void read_sframe(struct cfi *cfi)
{
	Elf_Scn *section = elf_section_find(cfi->elf, ".sframe", NULL);
	GElf_Shdr header;
	if (!gelf_getshdr(section, &header) || header.sh_size > LIMIT_CFI_SIZE)
		return;
	const Elf_Data *data = elf_rawdata(section, NULL);
	if (data && data->d_buf)
		cfi->sframe = cursor_over(data->d_buf, data->d_size);
	cfi->sframe_address = header.sh_addr;
}

struct cfi *cfi_read(int fd, enum link_role role)
{
	// A handle keeps every section that it has read. .debug_frame is copied, so this can go.
	g_autoptr(Elf) elf = elf_open(fd);
	if (!elf || !is_within_limits(elf))
		return NULL;
	struct cfi *cfi = g_new0(struct cfi, 1);
	read_debug_frame(cfi, elf);
	if (role == ROLE_BINARY) {
		read_eh_frame(cfi, fd);
		read_sframe(cfi);
		elf_cntl(cfi->elf, ELF_C_FDDONE);
	}
	return cfi;
}

void cfi_free(struct cfi *cfi)
{
	if (!cfi)
		return;
	if (cfi->eh_frame)
		dwarf_cfi_end(cfi->eh_frame);
	uint8_t *buffer = cfi->debug_frame.sections.buffer;
	dwarf_view_close(&cfi->debug_frame);
	elf_buffer_free(buffer);
	elf_end(cfi->elf);
	g_free(cfi);
}

struct unwind_rule *cfi_rule(const struct cfi *cfi, struct rule_query *query)
{
	if (!cfi)
		return NULL;
	return unwind_rule_from_cfi(cfi->eh_frame, query)
		       ?: unwind_rule_from_cfi(dwarf_getcfi(cfi->debug_frame.dwarf), query)
		       ?: sframe_rule(cfi->sframe, cfi->sframe_address, query);
}
