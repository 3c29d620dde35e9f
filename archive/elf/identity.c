#include "archive/elf/identity.h"

#include <sys/stat.h>

#include "archive/elf/section.h"
#include "base/error.h"
#include "base/os/file.h"
#include "base/text.h"

#define NOTES_LIMIT (1 * MIB) // in one section or segment
#define SECTIONS_LIMIT 200000 // libelf keeps about 300 bytes for each
#define PERF_ID_DIGITS 40

struct cursor build_id_in_notes(struct cursor in, unsigned alignment)
{
	while (!cursor_at_end(&in)) {
		uint32_t name_size = cursor_u32(&in), size = cursor_u32(&in),
			 type = cursor_u32(&in);
		const char *name = cursor_bytes(&in, name_size);
		cursor_bytes(&in, -cursor_offset(&in) % alignment);
		struct cursor id = cursor_take(&in, size);
		if (!cursor_at_end(&id) && type == NT_GNU_BUILD_ID &&
		    name_size == sizeof(ELF_NOTE_GNU) && !memcmp(name, ELF_NOTE_GNU, name_size))
			return id;
		cursor_bytes(&in, -cursor_offset(&in) % alignment);
	}
	return in;
}

/** Looks for the build ID unless it is known, or @budget is spent. */
static void read_notes(struct elf_identity *identity, Elf *elf, uint64_t offset, uint64_t size,
		       uint64_t alignment, int64_t *budget)
{
	if (identity->build_id || *budget <= 0)
		return;
	*budget -= MIN(size, NOTES_LIMIT / 16);
	Elf_Data *data = elf_getdata_rawchunk(elf, offset, MIN(size, NOTES_LIMIT), ELF_T_BYTE);
	struct cursor notes = cursor_over(data ? data->d_buf : NULL, data ? data->d_size : 0);
	notes.big_endian = identity->big_endian;
	struct cursor id = build_id_in_notes(notes, alignment == 8 ? 8 : 4);
	if (!cursor_at_end(&id))
		identity->build_id = text_hex(id.at, cursor_left(&id));
}

static void read_debug_link(struct elf_identity *identity, struct cursor in)
{
	const char *name = cursor_string(&in);
	cursor_bytes(&in, -cursor_offset(&in) % 4);
	identity->debug_link_crc = cursor_u32(&in);
	if (!cursor_failed(&in) && *name)
		identity->debug_link = g_strdup(name);
}

static void read_alt_link(struct elf_identity *identity, struct cursor in)
{
	const char *name = cursor_string(&in);
	if (!cursor_at_end(&in)) {
		identity->alt_link = g_strdup(name);
		identity->alt_id = text_hex(in.at, cursor_left(&in));
	}
}

// DWARF 5's form of the alt link, which both ends carry.
static void read_supplement(struct elf_identity *identity, struct cursor in)
{
	cursor_u16(&in); // version
	bool is_supplement = cursor_u8(&in);
	const char *name = cursor_string(&in);
	struct cursor id = cursor_take(&in, cursor_varint(&in));
	if (cursor_at_end(&id))
		return;
	if (is_supplement) {
		identity->supplement_id = text_hex(id.at, cursor_left(&id));
	} else if (!identity->alt_id) {
		identity->alt_link = g_strdup(name);
		identity->alt_id = text_hex(id.at, cursor_left(&id));
	}
}

static void read_link(struct elf_identity *identity, Elf *elf, int fd, const char *name,
		      void (*parse)(struct elf_identity *, struct cursor))
{
	g_autoptr(Section) section = section_open(elf, fd, elf_section_find(elf, name, NULL));
	parse(identity, section_view(section, 0));
}

static unsigned section_content(const char *name, const GElf_Shdr *header)
{
	static const struct {
		const char *name;
		enum elf_content content;
	} known[] = {
		{ ".dynsym", ELF_HAS_DYNSYM },
		{ ".gnu_debugdata", ELF_HAS_MINI_DEBUGINFO },
		{ ".symtab", ELF_HAS_SYMTAB },
		{ ".debug_info", ELF_HAS_DWARF },
		{ ".debug_frame", ELF_HAS_DEBUG_FRAME },
		{ ".debug_info.dwo", ELF_IS_DWO },
		{ ".debug_cu_index", ELF_IS_DWP },
	};
	for (size_t i = 0; i < G_N_ELEMENTS(known); i++)
		if (elf_section_is(name, known[i].name))
			return known[i].content;
	return header->sh_flags & SHF_EXECINSTR ? ELF_HAS_CODE : 0;
}

static void read_sections(struct elf_identity *identity, Elf *elf, int fd)
{
	int64_t budget = NOTES_LIMIT;
	for (Elf_Scn *scn = NULL; (scn = elf_nextscn(elf, scn));) {
		GElf_Shdr header;
		const char *name = elf_section_describe(elf, scn, &header);
		if (header.sh_type == SHT_NOBITS || !header.sh_size)
			continue;
		identity->contents |= section_content(name, &header);
		if (header.sh_type == SHT_NOTE)
			read_notes(identity, elf, header.sh_offset, header.sh_size,
				   header.sh_addralign, &budget);
	}
	if (identity->contents & ELF_IS_DWP)
		identity->contents &= ~ELF_IS_DWO;
	read_link(identity, elf, fd, ".gnu_debuglink", read_debug_link);
	read_link(identity, elf, fd, ".gnu_debugaltlink", read_alt_link);
	read_link(identity, elf, fd, ".debug_sup", read_supplement);
}

static void read_segments(struct elf_identity *identity, Elf *elf, bool has_sections)
{
	GElf_Phdr header;
	int64_t budget = NOTES_LIMIT;
	for (int i = 0; i < PN_XNUM && gelf_getphdr(elf, i, &header); i++) {
		if (header.p_type == PT_NOTE)
			read_notes(identity, elf, header.p_offset, header.p_filesz, header.p_align,
				   &budget);
		if (header.p_type != PT_LOAD || !header.p_filesz)
			continue;
		struct load_segment segment = { header.p_offset, header.p_filesz, header.p_vaddr };
		g_array_append_val(identity->segments, segment);
		if (!has_sections && header.p_flags & PF_X)
			identity->contents |= ELF_HAS_CODE;
	}
}

// libelf shows a file that ends before its section headers as one that has none. Packers leave
// such files too, and they run, so only the loss of code or data counts as a cut.
static bool is_cut(const struct elf_identity *identity, const GElf_Ehdr *header, bool has_sections)
{
	if (has_sections && !(identity->contents & ELF_HAS_CODE))
		return false;
	for (unsigned i = 0; i < identity->segments->len; i++) {
		const struct load_segment *segment =
			&g_array_index(identity->segments, struct load_segment, i);
		if (segment->size > identity->size ||
		    segment->offset > identity->size - segment->size)
			return true;
	}
	return !has_sections && header->e_shoff && !(identity->contents & ELF_HAS_CODE);
}

// The count is read by hand because libelf allocates for every section as it opens a file.
static bool has_too_many_sections(int fd)
{
	uint8_t bytes[sizeof(Elf64_Ehdr)] = { 0 };
	fd_read_at(fd, bytes, sizeof(bytes), 0);
	if (memcmp(bytes, ELFMAG, SELFMAG) != 0)
		return false;
	unsigned word_size = bytes[EI_CLASS] == ELFCLASS64 ? 8 : 4;
	struct cursor in = cursor_over(bytes, sizeof(bytes));
	in.big_endian = bytes[EI_DATA] == ELFDATA2MSB;
	cursor_bytes(&in, offsetof(Elf64_Ehdr, e_entry) + 2 * word_size);
	uint64_t table = cursor_word(&in, word_size);
	cursor_bytes(&in, offsetof(Elf64_Ehdr, e_shnum) - offsetof(Elf64_Ehdr, e_flags));
	if (cursor_u16(&in) || !table)
		return false;
	// A count that does not fit there is the size of section 0.
	in.at = in.start;
	return fd_read_at(fd, bytes, word_size, table + 8 + 3 * word_size) == (ssize_t)word_size &&
	       cursor_word(&in, word_size) > SECTIONS_LIMIT;
}

static struct elf_identity *identify(Elf *elf, int fd, uint64_t size, int64_t mtime, GError **error)
{
	GElf_Ehdr header;
	if (!gelf_getehdr(elf, &header))
		return fail_null(error, ERROR_INVALID, "it is not an ELF file");
	g_autoptr(ElfIdentity) identity = g_new(struct elf_identity, 1);
	*identity = (struct elf_identity){
		.machine = header.e_machine,
		.type = header.e_type,
		.is_64_bit = header.e_ident[EI_CLASS] == ELFCLASS64,
		.big_endian = header.e_ident[EI_DATA] == ELFDATA2MSB,
		.segments = g_array_new(false, false, sizeof(struct load_segment)),
		.size = size,
		.mtime = mtime,
	};
	bool has_sections = elf_nextscn(elf, NULL);
	read_sections(identity, elf, fd);
	read_segments(identity, elf, has_sections);
	if (is_cut(identity, &header, has_sections))
		return fail_null(error, ERROR_INVALID, "it is an ELF file that was cut short");
	return g_steal_pointer(&identity);
}

struct elf_identity *elf_identity_read(int fd, GError **error)
{
	if (has_too_many_sections(fd))
		return fail_null(error, ERROR_LIMIT, "it has more than %d sections",
				 SECTIONS_LIMIT);
	struct stat status = { 0 };
	g_autoptr(Elf) elf = !fstat(fd, &status) && S_ISREG(status.st_mode) ? elf_open(fd) : NULL;
	return identify(elf, fd, status.st_size, status.st_mtime, error);
}

struct elf_identity *elf_identity_of(Elf *elf, uint64_t size, GError **error)
{
	return identify(elf, -1, size, 0, error);
}

void elf_identity_free(struct elf_identity *identity)
{
	if (!identity)
		return;
	g_free(identity->build_id);
	g_array_unref(identity->segments);
	g_free(identity->debug_link);
	g_free(identity->alt_link);
	g_free(identity->alt_id);
	g_free(identity->supplement_id);
	g_free(identity);
}

unsigned elf_identity_richness(const struct elf_identity *identity)
{
	// The flags are in rising order of worth.
	return identity->contents &
	       (ELF_HAS_DYNSYM | ELF_HAS_MINI_DEBUGINFO | ELF_HAS_SYMTAB | ELF_HAS_DWARF);
}

bool elf_identity_same_layout(const struct elf_identity *a, const struct elf_identity *b)
{
	size_t size = a->segments->len * sizeof(struct load_segment);
	return size && a->segments->len == b->segments->len &&
	       memcmp(a->segments->data, b->segments->data, size) == 0;
}

void elf_identity_describe(const struct elf_identity *identity, struct profile *profile,
			   uint32_t object, enum verdict_kind kind)
{
	enum object_kind object_kind = profile_object(profile, object)->kind;
	bool has_file_offsets = object_kind == OBJECT_FILE || object_kind == OBJECT_VDSO;
	for (unsigned i = 0; has_file_offsets && i < identity->segments->len; i++) {
		struct load_segment row = g_array_index(identity->segments, struct load_segment, i);
		row.object = object;
		profile_add_load_segment(profile, &row);
	}
	profile_add_verdict(profile, &(struct verdict){ .mtime = identity->mtime,
							.object = object,
							.kind = kind,
							.machine = identity->machine });
}

void object_mark_absent(struct profile *profile, uint32_t object, enum verdict_kind kind,
			const char *reason)
{
	profile_add_verdict(profile,
			    &(struct verdict){ .object = object,
					       .kind = kind,
					       .reason = profile_add_string(profile, reason) });
}

char *build_id_key(const char *id)
{
	char *key = g_strnfill(PERF_ID_DIGITS, '0');
	for (size_t i = 0; i < PERF_ID_DIGITS && id[i]; i++)
		key[i] = g_ascii_tolower(id[i]);
	return key;
}

bool build_id_equal(const char *a, const char *b)
{
	if (!a || !b || !*a || !*b)
		return false;
	if (strlen(a) != PERF_ID_DIGITS && strlen(b) != PERF_ID_DIGITS)
		return !g_ascii_strcasecmp(a, b);
	g_autofree char *key_a = build_id_key(a), *key_b = build_id_key(b);
	return g_str_equal(key_a, key_b);
}

char *build_id_path(const char *folder, const char *id, const char *suffix)
{
	if (!id || strlen(id) < 3 || !text_is_hex(id))
		return NULL;
	return g_strdup_printf("%s/.build-id/%.2s/%s%s", folder, id, id + 2, suffix);
}
