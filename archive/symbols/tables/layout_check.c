#include "archive/symbols/tables/layout_check.h"

#define SHIFT_STEP (4 * KIB) // the least size of a page
#define NR_SHIFTS 16

struct trial {
	const struct elf_image *image;
	const struct elf_symbols *symbols;
	struct object_facts layout;
	const struct elf_section *text;
};

static bool fits(const struct trial *trial, uint64_t offset)
{
	uint64_t address;
	if (!object_facts_address(&trial->layout, offset, &address) ||
	    !elf_image_code_at(trial->image, address))
		return false;
	// Stubs, which lie outside .text, have no symbols in a debug file.
	return !trial->text ||
	       address - trial->text->header.sh_addr >= trial->text->header.sh_size ||
	       elf_symbols_find(trial->symbols, address);
}

static size_t count_fits(const struct trial *trial, const uint64_t *offsets, size_t count,
			 uint64_t shift)
{
	size_t nr_fits = 0;
	for (size_t i = 0; i < count; i++)
		nr_fits += fits(trial, offsets[i] - shift);
	return nr_fits;
}

enum layout_verdict layout_check(const struct elf_image *image, const struct elf_symbols *symbols,
				 GArray *segments, const uint64_t *offsets, size_t count)
{
	struct trial trial = {
		image, symbols, { .segments = segments }, elf_image_section(image, ".text")
	};
	size_t usual = count_fits(&trial, offsets, count, 0), best = 0;
	for (uint64_t shift = 1; shift <= NR_SHIFTS; shift++) {
		size_t nr_fits = count_fits(&trial, offsets, count, shift * SHIFT_STEP);
		best = MAX(best, nr_fits);
	}
	return usual > best ? LAYOUT_HOLDS : usual == best ? LAYOUT_UNCERTAIN : LAYOUT_WRONG;
}
