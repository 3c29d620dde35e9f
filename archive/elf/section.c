#include "archive/elf/section.h"

#include <zlib.h>
#include <zstd.h>

#include "base/limits.h"
#include "base/os/file.h"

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

bool elf_section_is_compressed(const char *name, const GElf_Shdr *header)
{
	return header->sh_flags & SHF_COMPRESSED || g_str_has_prefix(name, ".zdebug");
}

uint64_t elf_section_limit(const GElf_Shdr *header)
{
	return MIN(expansion_limit(header->sh_size), LIMIT_FILE_SIZE);
}

uint32_t elf_section_read_compression(Elf *elf, const GElf_Shdr *header, struct cursor *in,
				      uint64_t *size)
{
	uint32_t method = ELFCOMPRESS_ZLIB;
	if (header->sh_flags & SHF_COMPRESSED) {
		unsigned word_size = gelf_getclass(elf) == ELFCLASS64 ? 8 : 4;
		method = cursor_u32(in);
		cursor_bytes(in, word_size - sizeof(method));
		*size = cursor_word(in, word_size);
		cursor_word(in, word_size); // alignment
	} else {
		cursor_bytes(in, strlen("ZLIB"));
		in->big_endian = true;
		*size = cursor_u64(in);
	}
	bool is_known = method == ELFCOMPRESS_ZLIB || method == ELFCOMPRESS_ZSTD;
	return is_known && !cursor_failed(in) && *size <= elf_section_limit(header) ? method : 0;
}

static bool keep_piece(struct section *section, const uint8_t *piece, size_t size)
{
	if (!section->expanded)
		return fd_write_all(section->scratch, piece, size);
	g_string_append_len(section->expanded, (const char *)piece, size);
	return true;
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
		if (!keep_piece(section, out, sizeof(out) - stream.avail_out))
			status = Z_ERRNO;
	}
	inflateEnd(&stream);
	return status == Z_STREAM_END && stream.total_out == size;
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
		    !keep_piece(section, piece, out.pos))
			break;
		offset += in.pos;
		done += out.pos;
	}
	ZSTD_freeDStream(stream);
	return done == size;
}

static bool expand(struct section *section, Elf *elf, const GElf_Shdr *header)
{
	struct cursor in = section_view(section, 0);
	uint64_t size;
	uint32_t method = elf_section_read_compression(elf, header, &in, &size);
	if (!method)
		return false;
	if (section->memory)
		section->expanded = g_string_new(NULL);
	else if ((section->scratch = fd_open_scratch(NULL)) < 0)
		return false;
	if (!(method == ELFCOMPRESS_ZSTD ? expand_zstd : expand_zlib)(section, cursor_offset(&in),
								      size))
		return false;
	section->memory = section->expanded ? section->expanded->str : NULL;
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
	fd_clear(&section->scratch);
	if (section->expanded)
		g_string_free(section->expanded, true);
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
