#include "archive/symbols/tables/bounds.h"

#include <dwarf.h>

#include "archive/elf/eh_frame.h"
#include "archive/elf/section.h"
#include "base/sorted.h"

#define BASE_MASK 0xf0

struct frames {
	struct cursor all;
	uint64_t address; // of all.start
	unsigned word_size;
};

static uint64_t read_address(const struct frames *frames, struct cursor *in, uint8_t encoding)
{
	uint64_t base = encoding & BASE_MASK ? frames->address + (in->at - frames->all.start) : 0;
	if (encoding & BASE_MASK && (encoding & BASE_MASK) != DW_EH_PE_pcrel)
		cursor_fail(in);
	return base + eh_read_number(in, encoding, frames->word_size);
}

/** How the entries that share the CIE at @offset give their addresses. */
static uint8_t encoding_of(const struct frames *frames, uint64_t offset)
{
	struct cursor in = frames->all;
	cursor_bytes(&in, offset);
	struct eh_common common;
	return eh_read_common(in, frames->word_size, &common) ? common.address_encoding
							      : DW_EH_PE_omit;
}

/** Without section headers, the index that the loader is told of leads to the entries. */
static struct frames find_frames(const struct elf_image *binary)
{
	const struct elf_section *section = elf_image_section(binary, ".eh_frame");
	struct frames frames = { elf_image_raw(binary, section),
				 section ? section->header.sh_addr : 0,
				 binary->identity->is_64_bit ? 8 : 4 };
	GElf_Phdr header;
	if (section || !elf_find_segment(binary->elf, PT_GNU_EH_FRAME, &header))
		return frames;
	struct cursor in = elf_image_bytes_at(binary, header.p_vaddr);
	struct frames index = { cursor_take(&in, cursor_left(&in)), header.p_vaddr,
				frames.word_size };
	in = index.all;
	const uint8_t *head = cursor_bytes(&in, 4);
	frames.address = read_address(&index, &in, head ? head[1] : DW_EH_PE_omit);
	in = cursor_failed(&in) ? in : elf_image_bytes_at(binary, frames.address);
	frames.all = cursor_take(&in, cursor_left(&in));
	return frames;
}

GArray *bounds_read(const struct elf_image *binary)
{
	GArray *bounds = g_array_new(false, false, sizeof(struct code_range));
	if (!binary || binary->identity->type == ET_REL)
		return bounds;
	const struct frames frames = find_frames(binary);
	uint64_t known_cie = UINT64_MAX;
	uint8_t encoding = DW_EH_PE_omit;
	struct cursor in = frames.all;
	for (uint32_t length; (length = cursor_u32(&in));) {
		uint64_t place = cursor_offset(&in);
		struct cursor entry = cursor_take(&in, length);
		uint32_t distance = cursor_u32(&entry);
		if (!distance)
			continue;
		if (place - distance != known_cie)
			encoding = encoding_of(&frames, known_cie = place - distance);
		struct code_range range = { read_address(&frames, &entry, encoding) };
		range.end = range.start + eh_read_number(&entry, encoding, frames.word_size);
		if (!cursor_failed(&entry) && range.start < range.end &&
		    elf_image_code_at(binary, range.start))
			g_array_append_val(bounds, range);
	}
	g_array_sort(bounds, sorted_compare);
	return bounds;
}

const struct code_range *bounds_at(const GArray *bounds, uint64_t address)
{
	const struct code_range *all = (const void *)bounds->data;
	size_t after = sorted_find(all, bounds->len, address + 1);
	return after && address < all[after - 1].end ? &all[after - 1] : NULL;
}

uint64_t bounds_next_start(const GArray *bounds, uint64_t address)
{
	const struct code_range *all = (const void *)bounds->data;
	size_t after = sorted_find(all, bounds->len, address + 1);
	return after < bounds->len ? all[after].start : UINT64_MAX;
}
