// The layout is that of the Linux Standard Base, "Exception Frames".
#include "archive/symbols/tables/bounds.h"

#include <dwarf.h>

#include "base/sorted.h"

#define FORM_MASK 0x0f
#define BASE_MASK 0xf0

struct frames {
	struct cursor all;
	uint64_t address; // of all.start
	unsigned word_size;
};

static uint64_t read_number(const struct frames *frames, struct cursor *in, uint8_t encoding)
{
	switch (encoding & FORM_MASK) {
	case DW_EH_PE_absptr:
		return cursor_word(in, frames->word_size);
	case DW_EH_PE_udata4:
		return cursor_u32(in);
	case DW_EH_PE_sdata4:
		return (int32_t)cursor_u32(in);
	case DW_EH_PE_udata8:
	case DW_EH_PE_sdata8:
		return cursor_u64(in);
	default:
		cursor_fail(in);
		return 0;
	}
}

static uint64_t read_address(const struct frames *frames, struct cursor *in, uint8_t encoding)
{
	uint64_t base = encoding & BASE_MASK ? frames->address + (in->at - frames->all.start) : 0;
	if (encoding & BASE_MASK && (encoding & BASE_MASK) != DW_EH_PE_pcrel)
		cursor_fail(in);
	return base + read_number(frames, in, encoding);
}

/** How the entries that share the CIE at @offset give their addresses. */
static uint8_t encoding_of(const struct frames *frames, uint64_t offset)
{
	struct cursor in = frames->all;
	cursor_bytes(&in, offset);
	cursor_u64(&in); // its length, and the zero that marks it
	uint8_t version = cursor_u8(&in);
	const char *letters = cursor_string(&in);
	if (!letters || *letters != 'z')
		return letters && !*letters ? DW_EH_PE_absptr : DW_EH_PE_omit;
	cursor_varint(&in); // the two alignments
	cursor_varint(&in);
	version == 1 ? cursor_u8(&in) : cursor_varint(&in); // the return address's register
	cursor_varint(&in);				    // the size of what follows
	for (letters++; *letters && !cursor_failed(&in); letters++) {
		if (*letters == 'R')
			return cursor_u8(&in);
		if (*letters == 'P')
			read_number(frames, &in, cursor_u8(&in));
		if (*letters == 'L')
			cursor_u8(&in);
	}
	return cursor_failed(&in) ? DW_EH_PE_omit : DW_EH_PE_absptr;
}

/** Without section headers, the index that the loader is told of leads to the entries. */
static struct frames find_frames(const struct elf_image *binary)
{
	const struct elf_section *section = elf_image_section(binary, ".eh_frame");
	struct frames frames = { elf_image_raw(binary, section),
				 section ? section->header.sh_addr : 0,
				 binary->identity->is_64_bit ? 8 : 4 };
	GElf_Phdr header;
	for (int i = 0; !section && gelf_getphdr(binary->elf, i, &header); i++) {
		if (header.p_type != PT_GNU_EH_FRAME)
			continue;
		struct cursor in = elf_image_bytes_at(binary, header.p_vaddr);
		struct frames index = { cursor_take(&in, cursor_left(&in)), header.p_vaddr,
					frames.word_size };
		in = index.all;
		const uint8_t *head = cursor_bytes(&in, 4);
		frames.address = read_address(&index, &in, head ? head[1] : DW_EH_PE_omit);
		in = cursor_failed(&in) ? in : elf_image_bytes_at(binary, frames.address);
		frames.all = cursor_take(&in, cursor_left(&in));
	}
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
		range.end = range.start + read_number(&frames, &entry, encoding);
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
