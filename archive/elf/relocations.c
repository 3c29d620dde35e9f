#include "archive/elf/relocations.h"

static bool read_entry(Elf_Data *entries, bool has_addend, int index, GElf_Rela *entry)
{
	GElf_Rel plain;
	if (has_addend)
		return gelf_getrela(entries, index, entry);
	if (!gelf_getrel(entries, index, &plain))
		return false;
	*entry = (GElf_Rela){ plain.r_offset, plain.r_info };
	return true;
}

void relocations_visit(const struct elf_image *image, const struct elf_section *table,
		       relocation_fn visit, void *user)
{
	const GElf_Shdr *header = &table->header;
	if ((header->sh_type != SHT_RELA && header->sh_type != SHT_REL) ||
	    header->sh_link >= image->nr_sections)
		return;
	const struct elf_section *symbols = &image->sections[header->sh_link];
	Elf_Data *entries = elf_getdata(table->scn, NULL), *rows = elf_getdata(symbols->scn, NULL);
	GElf_Rela entry;
	for (int i = 0; read_entry(entries, header->sh_type == SHT_RELA, i, &entry); i++) {
		struct relocation relocation = { entry.r_offset, entry.r_addend,
						 .type = GELF_R_TYPE(entry.r_info) };
		GElf_Sym row;
		if (GELF_R_SYM(entry.r_info) && gelf_getsym(rows, GELF_R_SYM(entry.r_info), &row)) {
			relocation.value = row.st_value;
			if (row.st_shndx < image->nr_sections)
				relocation.value += image->sections[row.st_shndx].header.sh_addr;
			if (row.st_name)
				relocation.name = elf_strptr(image->elf, symbols->header.sh_link,
							     row.st_name);
		}
		visit(&relocation, user);
	}
}

/** The width of an absolute relocation, or 0. */
static unsigned width_of(uint16_t machine, uint32_t type)
{
	static const struct {
		uint16_t machine, word32, word64;
	} kinds[] = {
		{ EM_X86_64, R_X86_64_32, R_X86_64_64 },
		{ EM_AARCH64, R_AARCH64_ABS32, R_AARCH64_ABS64 },
		{ EM_S390, R_390_32, R_390_64 },
		{ EM_PPC64, R_PPC64_ADDR32, R_PPC64_ADDR64 },
		{ EM_386, R_386_32 },
		{ EM_ARM, R_ARM_ABS32 },
	};
	for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++)
		if (kinds[i].machine == machine)
			return type == kinds[i].word32 ? 4 : type == kinds[i].word64 ? 8 : 0;
	return 0;
}

struct patching {
	struct cursor contents;
	uint16_t machine;
	bool has_addend, failed;
};

static void patch(const struct relocation *relocation, void *user)
{
	struct patching *patching = user;
	if (!relocation->type) // R_*_NONE
		return;
	unsigned width = width_of(patching->machine, relocation->type);
	struct cursor place = cursor_slice(&patching->contents, relocation->offset, width);
	if (!width || cursor_failed(&place)) {
		patching->failed = true;
		return;
	}
	uint64_t value = relocation->value +
			 (patching->has_addend ? relocation->addend : cursor_word(&place, width));
	uint8_t *bytes = (uint8_t *)place.start;
	for (unsigned i = 0; i < width; i++)
		bytes[place.big_endian ? width - 1 - i : i] = value >> 8 * i;
}

bool relocations_apply(const struct elf_image *image, struct elf_section *section)
{
	struct patching patching = { elf_image_contents(image, section), image->identity->machine };
	for (size_t i = 0; i < image->nr_sections; i++) {
		const struct elf_section *table = &image->sections[i];
		patching.has_addend = table->header.sh_type == SHT_RELA;
		if (table->header.sh_info != (size_t)(section - image->sections))
			continue;
		// libelf gives no entries of a compressed table, as if there were nothing to do.
		patching.failed |= (patching.has_addend || table->header.sh_type == SHT_REL) &&
				   table->header.sh_flags & SHF_COMPRESSED;
		relocations_visit(image, table, patch, &patching);
	}
	return !patching.failed;
}
