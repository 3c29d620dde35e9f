#include "archive/elf/section.h"

#include <libdeflate.h>
#include <zstd.h>

#include "base/limits.h"
#include "base/os/file.h"
#include "base/os/memory.h"

#define SECTION_NAMES_LIMIT (64 * MIB)

// libelf opens nothing until it has been told this.
__attribute__((constructor)) static void set_up_libelf(void)
{
	elf_version(EV_CURRENT);
}

Elf *elf_open(int fd)
{
	g_autoptr(Elf) elf = elf_begin(fd, ELF_C_READ, NULL);
	GElf_Ehdr header;
	if (!elf || elf_kind(elf) != ELF_K_ELF || !gelf_getehdr(elf, &header))
		return NULL;
	return g_steal_pointer(&elf);
}

bool elf_find_segment(Elf *elf, uint32_t type, GElf_Phdr *segment)
{
	for (int i = 0; gelf_getphdr(elf, i, segment); i++)
		if (segment->p_type == type)
			return true;
	return false;
}

static bool find_offset(Elf *elf, uint32_t flags, uint64_t address, uint64_t size, uint64_t *offset)
{
	GElf_Phdr segment;
	for (int i = 0; i < ELF_MAX_SEGMENTS && gelf_getphdr(elf, i, &segment); i++) {
		uint64_t inside = address - segment.p_vaddr;
		*offset = segment.p_offset + inside;
		if (segment.p_type == PT_LOAD && (segment.p_flags & flags) == flags &&
		    inside < segment.p_filesz && size <= segment.p_filesz - inside)
			return true;
	}
	return false;
}

bool elf_find_offset(Elf *elf, uint64_t address, uint64_t size, uint64_t *offset)
{
	return find_offset(elf, 0, address, size, offset);
}

bool elf_find_code_offset(Elf *elf, uint64_t address, uint64_t *offset)
{
	return find_offset(elf, PF_X, address, 1, offset);
}

const char *elf_section_describe(Elf *elf, Elf_Scn *scn, GElf_Shdr *header)
{
	size_t names;
	GElf_Shdr names_header;
	*header = (GElf_Shdr){ 0 };
	// libelf loads the names whole, and would expand them if they were compressed.
	if (!gelf_getshdr(scn, header) || elf_getshdrstrndx(elf, &names) ||
	    !gelf_getshdr(elf_getscn(elf, names), &names_header) ||
	    names_header.sh_size > SECTION_NAMES_LIMIT || names_header.sh_flags & SHF_COMPRESSED)
		return "";
	return elf_strptr(elf, names, header->sh_name) ?: "";
}

bool elf_section_is(const char *name, const char *wanted)
{
	return g_str_equal(name, wanted) ||
	       (g_str_has_prefix(name, ".zdebug") && g_str_equal(name + 2, wanted + 1));
}

Elf_Scn *elf_section_find(Elf *elf, const char *name, Elf_Scn *after)
{
	GElf_Shdr header;
	while ((after = elf_nextscn(elf, after)))
		if (elf_section_is(elf_section_describe(elf, after, &header), name) &&
		    header.sh_type != SHT_NOBITS && header.sh_size)
			break;
	return after;
}

bool elf_section_is_compressed(const char *name, const GElf_Shdr *header)
{
	return header->sh_flags & SHF_COMPRESSED || g_str_has_prefix(name, ".zdebug");
}

struct packing elf_section_packing(Elf *elf, const GElf_Shdr *header, struct cursor in)
{
	struct packing packing = { .method = ELFCOMPRESS_ZLIB };
	if (header->sh_flags & SHF_COMPRESSED) {
		unsigned word_size = gelf_getclass(elf) == ELFCLASS64 ? 8 : 4;
		in.big_endian = elf_getident(elf, NULL)[EI_DATA] == ELFDATA2MSB;
		packing.method = cursor_u32(&in);
		cursor_bytes(&in, word_size - sizeof(packing.method));
		packing.size = cursor_word(&in, word_size);
		cursor_word(&in, word_size); // alignment
	} else {
		cursor_bytes(&in, strlen("ZLIB"));
		in.big_endian = true;
		packing.size = cursor_u64(&in);
	}
	packing.start = cursor_offset(&in);
	packing.limit = MIN(expansion_limit(header->sh_size), MIN(LIMIT_FILE_SIZE, SIZE_MAX / 2));
	packing.is_usable =
		(packing.method == ELFCOMPRESS_ZLIB || packing.method == ELFCOMPRESS_ZSTD) &&
		!cursor_failed(&in) && packing.size <= packing.limit;
	return packing;
}

// libelf would do this, but at half the speed, on one thread, and before 0.189 not for zstd.
bool elf_section_expand(const struct packing *packing, struct cursor in, void *out)
{
	if (!packing->is_usable || !cursor_bytes(&in, packing->start))
		return false;
	if (packing->method == ELFCOMPRESS_ZSTD)
		return ZSTD_decompress(out, packing->size, in.at, cursor_left(&in)) ==
		       packing->size;
	struct libdeflate_decompressor *inflater = libdeflate_alloc_decompressor();
	bool whole =
		inflater && libdeflate_zlib_decompress(inflater, in.at, cursor_left(&in), out,
						       packing->size, NULL) == LIBDEFLATE_SUCCESS;
	libdeflate_free_decompressor(inflater);
	return whole;
}

static bool expand(struct section *section, Elf *elf, const GElf_Shdr *header)
{
	struct cursor in = section_view(section, 0);
	struct packing packing = elf_section_packing(elf, header, in);
	if (!packing.is_usable)
		return false;
	if (section->fd < 0) {
		section->expanded = g_try_malloc(packing.size);
	} else {
		// The file's own bytes are copied behind the room, as it may be cut short
		// meanwhile.
		section->scratch_size = packing.size + section->size;
		section->expanded = memory_map_scratch(section->scratch_size);
		if (!section->expanded)
			return false;
		char *copy = section->expanded + packing.size;
		ssize_t got = fd_read_at(section->fd, copy, section->size, section->start);
		in = cursor_over(copy, MAX(got, 0));
	}
	section->memory = section->expanded;
	section->size = packing.size;
	return section->expanded && elf_section_expand(&packing, in, section->expanded);
}

struct section *section_open(Elf *elf, int fd, Elf_Scn *scn)
{
	struct section *section = g_new0(struct section, 1);
	section->fd = fd;
	if (!scn)
		return section;

	GElf_Shdr header;
	const char *name = elf_section_describe(elf, scn, &header);
	section->big_endian = elf_getident(elf, NULL)[EI_DATA] == ELFDATA2MSB;
	if (fd < 0) {
		Elf_Data *data = elf_rawdata(scn, NULL);
		section->memory = data ? data->d_buf : NULL;
		section->size = section->memory ? data->d_size : 0;
	} else {
		section->start = header.sh_offset;
		section->size = header.sh_size;
	}
	if (section->size > LIMIT_FILE_SIZE ||
	    (elf_section_is_compressed(name, &header) && !expand(section, elf, &header)))
		section->size = 0;
	return section;
}

void section_free(struct section *section)
{
	if (section->fd < 0)
		g_free(section->expanded);
	else
		memory_unmap(section->expanded, section->scratch_size);
	g_free(section);
}

static struct cursor view_file(struct section *section, uint64_t offset)
{
	uint64_t left = section->size - offset;
	if (offset < section->window_start ||
	    offset + MIN(left, SECTION_VIEW_SIZE) > section->window_start + section->window_size) {
		ssize_t got =
			fd_read_at(section->fd, section->window, MIN(left, sizeof(section->window)),
				   section->start + offset);
		section->window_start = offset;
		section->window_size = MAX(got, 0);
	}
	size_t skip = offset - section->window_start;
	return cursor_over(section->window + skip, section->window_size - skip);
}

struct cursor section_view(struct section *section, uint64_t offset)
{
	if (offset >= section->size)
		return cursor_over(NULL, 0);
	struct cursor view = section->memory
				     ? cursor_over(section->memory + offset, section->size - offset)
				     : view_file(section, offset);
	view.big_endian = section->big_endian;
	return view;
}
