#include "archive/objects/elf_section.h"

#include <zlib.h>
#include <zstd.h>

#include "base/file.h"
#include "base/limits.h"

#ifndef ELFCOMPRESS_ZSTD
#define ELFCOMPRESS_ZSTD 2
#endif

#define SECTION_NAMES_LIMIT (64 * MIB)
#define PIECE_SIZE (32 * KIB)

Elf *elf_open(int fd)
{
	static gsize is_set_up;
	if (g_once_init_enter(&is_set_up)) {
		elf_version(EV_CURRENT);
		g_once_init_leave(&is_set_up, 1);
	}
	g_autoptr(Elf) elf = elf_begin(fd, ELF_C_READ, NULL);
	GElf_Ehdr header;
	if (!elf || elf_kind(elf) != ELF_K_ELF || !gelf_getehdr(elf, &header))
		return NULL;
	return g_steal_pointer(&elf);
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

static bool expand_zlib(struct section *section, uint64_t offset, uint64_t size)
{
	z_stream stream = { 0 };
	uint8_t out[PIECE_SIZE];
	int status = inflateInit(&stream);
	while (status == Z_OK && stream.total_out <= size) {
		struct cursor in = section_view(section, offset + stream.total_in);
		stream.next_in = (uint8_t *)in.at;
		stream.avail_in = cursor_left(&in);
		stream.next_out = out;
		stream.avail_out = sizeof(out);
		status = inflate(&stream, Z_NO_FLUSH);
		if (!fd_write_all(section->scratch, out, sizeof(out) - stream.avail_out))
			status = Z_ERRNO;
	}
	inflateEnd(&stream);
	return status == Z_STREAM_END;
}

static bool expand_zstd(struct section *section, uint64_t offset, uint64_t size)
{
	ZSTD_DStream *stream = ZSTD_createDStream();
	uint8_t piece[PIECE_SIZE];
	uint64_t done = 0;
	while (done < size) {
		struct cursor view = section_view(section, offset);
		ZSTD_inBuffer in = { view.at, cursor_left(&view) };
		ZSTD_outBuffer out = { piece, sizeof(piece) };
		if (ZSTD_isError(ZSTD_decompressStream(stream, &out, &in)) || !(in.pos + out.pos) ||
		    !fd_write_all(section->scratch, piece, out.pos))
			break;
		offset += in.pos;
		done += out.pos;
	}
	ZSTD_freeDStream(stream);
	return done == size;
}

static bool expand(struct section *section, unsigned word_size, bool is_old_form)
{
	struct cursor in = section_view(section, 0);
	uint32_t method = ELFCOMPRESS_ZLIB;
	uint64_t size;
	if (is_old_form) {
		cursor_bytes(&in, strlen("ZLIB"));
		in.big_endian = true;
		size = cursor_u64(&in);
	} else {
		method = cursor_u32(&in);
		cursor_bytes(&in, word_size - sizeof(method));
		size = cursor_word(&in, word_size);
		cursor_word(&in, word_size); // alignment
	}
	if (cursor_failed(&in) || size > LIMIT_FILE_SIZE ||
	    (size > 256 * MIB && size / LIMIT_EXPANSION > section->size))
		return false;
	section->scratch = fd_open_scratch(NULL);
	if (section->scratch < 0 || !(method == ELFCOMPRESS_ZSTD ? expand_zstd : expand_zlib)(
					    section, cursor_offset(&in), size))
		return false;
	section->fd = section->scratch;
	section->size = size;
	section->start = section->window_start = section->window_size = 0;
	return true;
}

struct section *section_open(Elf *elf, int fd, Elf_Scn *scn)
{
	struct section *section = g_new0(struct section, 1);
	section->fd = fd;
	section->scratch = -1;
	if (!scn)
		return section;

	GElf_Shdr header;
	bool is_old_form = g_str_has_prefix(elf_section_describe(elf, scn, &header), ".zdebug");
	section->big_endian = elf_getident(elf, NULL)[EI_DATA] == ELFDATA2MSB;
	if (fd < 0) {
		Elf_Data *data = is_old_form || header.sh_flags & SHF_COMPRESSED
					 ? NULL
					 : elf_rawdata(scn, NULL);
		section->memory = data ? data->d_buf : NULL;
		section->size = section->memory ? data->d_size : 0;
		return section;
	}
	section->start = header.sh_offset;
	section->size = header.sh_size;
	if (section->size > LIMIT_FILE_SIZE ||
	    ((is_old_form || header.sh_flags & SHF_COMPRESSED) &&
	     !expand(section, gelf_getclass(elf) == ELFCLASS64 ? 8 : 4, is_old_form)))
		section->size = 0;
	return section;
}

void section_free(struct section *section)
{
	fd_clear(&section->scratch);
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
