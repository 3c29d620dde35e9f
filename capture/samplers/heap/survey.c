#include "capture/samplers/heap/survey.h"

#include <gelf.h>

#include "archive/elf/needs.h"
#include "archive/elf/section.h"
#include "base/os/sandbox.h"

#ifdef __aarch64__
#define OWN_MACHINE EM_AARCH64
#else
#define OWN_MACHINE EM_X86_64
#endif

static const struct {
	const char *name;
	enum heap_shape shape;
} functions[] = {
#define X(name, shape) { #name, shape },
	HEAP_FUNCTIONS(X) HEAP_JEMALLOC_FUNCTIONS(X)
#undef X
};

/** As Redis and Rust build jemalloc. */
static const char *without_prefix(const char *name)
{
	static const char *const prefixes[] = { "je_", "_rjem_" };
	for (unsigned i = 0; i < G_N_ELEMENTS(prefixes); i++)
		if (g_str_has_prefix(name, prefixes[i]))
			return name + strlen(prefixes[i]);
	return name;
}

static void add_entry(struct heap_survey *survey, Elf *elf, uint64_t address, enum heap_shape shape)
{
	GElf_Phdr segment;
	uint64_t offset = 0;
	for (int i = 0; !offset && gelf_getphdr(elf, i, &segment); i++)
		if (segment.p_type == PT_LOAD && segment.p_flags & PF_X &&
		    address - segment.p_vaddr < segment.p_filesz)
			offset = address - segment.p_vaddr + segment.p_offset;
	for (unsigned i = 0; i < survey->nr_entries; i++)
		if (survey->entries[i].offset == offset)
			return;
	if (offset && survey->nr_entries < LIMIT_ALLOCATOR_ENTRIES)
		survey->entries[survey->nr_entries++] = (struct allocator_entry){ offset, shape };
}

/** Returns whether malloc is among them. */
static bool read_symbols(struct heap_survey *survey, Elf *elf, Elf_Scn *section,
			 const GElf_Shdr *header)
{
	bool has_malloc = false;
	Elf_Data *rows = elf_getdata(section, NULL);
	GElf_Sym symbol;
	for (int row = 0; rows && gelf_getsym(rows, row, &symbol); row++) {
		const char *name = elf_strptr(elf, header->sh_link, symbol.st_name);
		if (!name || symbol.st_shndx == SHN_UNDEF ||
		    GELF_ST_TYPE(symbol.st_info) != STT_FUNC)
			continue;
		survey->exports_malloc |= header->sh_type == SHT_DYNSYM && !strcmp(name, "malloc");
		name = without_prefix(name);
		for (unsigned i = 0; i < G_N_ELEMENTS(functions); i++) {
			if (*name != *functions[i].name || !g_str_equal(name, functions[i].name))
				continue;
			has_malloc |= functions[i].shape == HEAP_MALLOC;
			add_entry(survey, elf, symbol.st_value, functions[i].shape);
		}
	}
	return has_malloc;
}

static void read_linking(struct heap_survey *survey, Elf *elf, int fd)
{
	struct needs *needs = needs_read(fd);
	survey->is_loader = needs->soname && g_str_has_prefix(needs->soname, "ld-linux");
#define X(name) strstr(needs->libraries->pdata[i], name) ||
	for (unsigned i = 0; i < needs->libraries->len; i++)
		survey->has_sanitizer |= HEAP_SANITIZERS(X) false;
#undef X
	survey->is_static = !needs->soname;
	needs_free(needs);
	GElf_Phdr segment;
	for (int i = 0; gelf_getphdr(elf, i, &segment); i++)
		survey->is_static &= segment.p_type != PT_INTERP;
}

static bool read_file(void *user, GByteArray *reply, GError **error)
{
	int fd = *(const int *)user;
	struct heap_survey survey = { 0 };
	g_autoptr(Elf) elf = elf_open(fd);
	GElf_Ehdr file;
	survey.is_elf = elf && gelf_getehdr(elf, &file);
	survey.is_native = survey.is_elf && file.e_machine == OWN_MACHINE &&
			   file.e_ident[EI_CLASS] == ELFCLASS64;
	if (survey.is_native)
		read_linking(&survey, elf, fd);
	bool has_malloc = false;
	GElf_Shdr header;
	for (Elf_Scn *section = NULL; survey.is_native && (section = elf_nextscn(elf, section));)
		if (gelf_getshdr(section, &header) &&
		    (header.sh_type == SHT_DYNSYM || header.sh_type == SHT_SYMTAB))
			has_malloc |= read_symbols(&survey, elf, section, &header);
	if (!has_malloc)
		survey.nr_entries = 0;
	g_byte_array_append(reply, (const uint8_t *)&survey, sizeof(survey));
	return true;
}

struct heap_survey heap_survey_file(int fd, struct feedback *feedback)
{
	struct heap_survey survey = { 0 };
	g_autoptr(GBytes) reply =
		fd < 0 ? NULL
		       : sandbox_run(&(struct sandbox_job){ read_file, &fd }, feedback, NULL);
	if (reply && g_bytes_get_size(reply) == sizeof(survey))
		memcpy(&survey, g_bytes_get_data(reply, NULL), sizeof(survey));
	survey.nr_entries = MIN(survey.nr_entries, LIMIT_ALLOCATOR_ENTRIES);
	for (unsigned i = 0; i < survey.nr_entries; i++)
		survey.entries[i].shape %= NR_HEAP_SHAPES;
	return survey;
}
