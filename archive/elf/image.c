#include "archive/elf/image.h"

#include <lzma.h>

#include "archive/elf/section.h"
#include "archive/model/object_facts.h"
#include "base/error.h"
#include "base/os/memory.h"
#include "base/sorted.h"

#define MINI_DEBUGINFO_MAX_SIZE (512 * MIB)
#define PADDING 8

// libdw trusts the last string of a section to end, and the last attribute to be whole.
uint8_t *elf_buffer_new(uint64_t size)
{
	uint64_t whole = ELF_BUFFER_HEADROOM + size + PADDING;
	uint8_t *block = memory_new_large(whole);
	memset(block + whole - PADDING, 0, PADDING);
	return block + ELF_BUFFER_HEADROOM;
}

void elf_buffer_free(uint8_t *buffer)
{
	if (buffer)
		g_free(buffer - ELF_BUFFER_HEADROOM);
}

static void index_section(struct elf_image *image, size_t index, size_t names)
{
	struct elf_section *section = &image->sections[index];
	GElf_Shdr *header = &section->header;
	section->scn = elf_getscn(image->elf, index);
	gelf_getshdr(section->scn, header);
	section->name = elf_strptr(image->elf, names, header->sh_name) ?: "";
	if (image->identity->type == ET_REL) {
		bool is_text = strcmp(section->name, ".text") == 0;
		header->sh_addr = is_text ? RELOCATABLE_TEXT_ADDRESS : 0;
		if (!is_text)
			header->sh_flags &= ~(uint64_t)SHF_EXECINSTR;
	}
	struct code_range range = { header->sh_addr, header->sh_addr + header->sh_size };
	if (header->sh_flags & SHF_EXECINSTR && range.start < range.end)
		g_array_append_val(image->code, range);
}

static void take_code_from_segments(struct elf_image *image)
{
	GElf_Phdr header;
	for (int i = 0; gelf_getphdr(image->elf, i, &header); i++) {
		struct code_range range = { header.p_vaddr, header.p_vaddr + header.p_filesz };
		if (header.p_type == PT_LOAD && header.p_flags & PF_X && range.start < range.end)
			g_array_append_val(image->code, range);
	}
}

struct elf_image *elf_image_new(uint8_t *bytes, size_t size, GError **error)
{
	g_autoptr(ElfImage) image = g_new0(struct elf_image, 1);
	image->bytes = bytes;
	image->size = size;
	image->code = g_array_new(false, false, sizeof(struct code_range));
	image->elf = elf_memory((char *)bytes, size);
	image->identity = elf_identity_of(image->elf, size, error);
	if (!image->identity)
		return NULL;

	size_t names = 0;
	elf_getshdrnum(image->elf, &image->nr_sections);
	elf_getshdrstrndx(image->elf, &names);
	image->sections = g_new0(struct elf_section, image->nr_sections);
	for (size_t i = 0; i < image->nr_sections; i++)
		index_section(image, i, names);
	if (!image->nr_sections)
		take_code_from_segments(image);
	g_array_sort(image->code, sorted_compare);
	return g_steal_pointer(&image);
}

void elf_image_free(struct elf_image *image)
{
	if (!image)
		return;
	for (size_t i = 0; i < image->nr_sections; i++)
		if (image->sections[i].owns_place)
			elf_buffer_free(image->sections[i].place);
	g_free(image->sections);
	g_array_unref(image->code);
	g_clear_pointer(&image->identity, elf_identity_free);
	elf_end(image->elf);
	elf_buffer_free(image->bytes);
	g_free(image);
}

struct elf_section *elf_image_section(const struct elf_image *image, const char *name)
{
	for (size_t i = image ? image->nr_sections : 0; i-- > 0;)
		if (strcmp(image->sections[i].name, name) == 0)
			return &image->sections[i];
	return NULL;
}

struct cursor elf_image_raw(const struct elf_image *image, const struct elf_section *section)
{
	if (!section || section->header.sh_type == SHT_NOBITS)
		return cursor_over(NULL, 0);
	struct cursor file = cursor_over(image->bytes, image->size);
	file.big_endian = image->identity->big_endian;
	return cursor_slice(&file, section->header.sh_offset, section->header.sh_size);
}

struct cursor elf_image_bytes_at(const struct elf_image *image, uint64_t address)
{
	struct cursor in = cursor_over(image->bytes, image->size);
	in.big_endian = image->identity->big_endian;
	const struct load_segment *segment = load_segment_at(image->identity->segments, address);
	in = segment ? cursor_slice(&in, segment->offset, segment->size)
		     : elf_image_raw(image, image->identity->type == ET_REL
						    ? elf_image_section(image, ".text")
						    : NULL);
	cursor_bytes(&in, address - (segment ? segment->address : RELOCATABLE_TEXT_ADDRESS));
	return in;
}

static bool fill_place(const struct elf_image *image, struct elf_section *section, struct cursor in)
{
	if (!elf_section_is_compressed(section->name, &section->header)) {
		memory_move(section->place, (void *)in.at, cursor_left(&in));
		return true;
	}
	struct packing packing = elf_section_packing(image->elf, &section->header, in);
	return packing.size == section->size && elf_section_expand(&packing, in, section->place);
}

size_t elf_image_contents_size(const struct elf_image *image, const struct elf_section *section)
{
	struct cursor in = elf_image_raw(image, section);
	if (cursor_at_end(&in) || !elf_section_is_compressed(section->name, &section->header))
		return cursor_left(&in);
	struct packing packing = elf_section_packing(image->elf, &section->header, in);
	return packing.is_usable ? packing.size : 0;
}

uint8_t *elf_image_place_contents(const struct elf_image *image, struct elf_section *section,
				  uint8_t *place)
{
	if (!section)
		return place;
	section->place = place;
	section->size = elf_image_contents_size(image, section);
	return place + section->size;
}

struct cursor elf_image_contents(const struct elf_image *image, struct elf_section *section)
{
	struct cursor contents = elf_image_raw(image, section);
	if (cursor_at_end(&contents) ||
	    (!section->place && !elf_section_is_compressed(section->name, &section->header)))
		return contents;
	if (!section->place) {
		section->size = elf_image_contents_size(image, section);
		section->place = elf_buffer_new(section->size);
		section->owns_place = true;
	}
	section->is_in_place = section->is_in_place || fill_place(image, section, contents);
	contents = cursor_over(section->place, section->is_in_place ? section->size : 0);
	contents.big_endian = image->identity->big_endian;
	contents.failed = !section->is_in_place;
	return contents;
}

const struct code_range *elf_image_code_at(const struct elf_image *image, uint64_t address)
{
	const struct code_range *ranges = (const void *)image->code->data;
	size_t after = sorted_find(ranges, image->code->len, address + 1);
	return after && address < ranges[after - 1].end ? &ranges[after - 1] : NULL;
}

struct elf_image *elf_image_mini_debuginfo(const struct elf_image *image, GError **error)
{
	struct cursor in = elf_image_raw(image, elf_image_section(image, ".gnu_debugdata"));
	if (cursor_at_end(&in))
		return NULL;
	lzma_stream stream = LZMA_STREAM_INIT;
	lzma_ret status = lzma_stream_decoder(&stream, MINI_DEBUGINFO_MAX_SIZE, 0);
	stream.next_in = in.at;
	stream.avail_in = cursor_left(&in);
	g_autofree uint8_t *out = NULL;
	size_t size = 0;
	// The expanded size is not stated up front.
	for (; status == LZMA_OK && size <= MINI_DEBUGINFO_MAX_SIZE; size = stream.total_out) {
		size_t room = MIN(2 * size + 64 * KIB, MINI_DEBUGINFO_MAX_SIZE + 1);
		out = g_realloc(out, room);
		stream.next_out = out + size;
		stream.avail_out = room - size;
		status = lzma_code(&stream, LZMA_FINISH);
	}
	lzma_end(&stream);
	if (size > MINI_DEBUGINFO_MAX_SIZE)
		return fail_null(error, ERROR_LIMIT, "it expands past the limit of %u MiB",
				 (unsigned)(MINI_DEBUGINFO_MAX_SIZE / MIB));
	if (status != LZMA_STREAM_END)
		return fail_null(error, ERROR_INVALID, "it is damaged");
	uint8_t *bytes = elf_buffer_new(size);
	memory_move(bytes, out, size);
	return elf_image_new(bytes, size, error);
}
