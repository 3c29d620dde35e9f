#include "capture/samplers/heap/survey.h"

#include "archive/elf/needs.h"
#include "archive/elf/section.h"
#include "archive/elf/symbol_table.h"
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
	HEAP_C_FUNCTIONS(X) HEAP_OPERATORS(X) HEAP_EXTENSIONS(X) HEAP_RESIZER(X)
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
	// A probe anywhere but in code would change the program's data.
	uint64_t offset;
	if (!elf_find_code_offset(elf, address, &offset))
		return;
	for (unsigned i = 0; i < survey->nr_entries; i++)
		if (survey->entries[i].offset == offset)
			return;
	if (offset && survey->nr_entries < LIMIT_ALLOCATOR_ENTRIES)
		survey->entries[survey->nr_entries++] = (struct allocator_entry){ offset, shape };
}

/** Returns whether malloc is among them. */
static bool read_symbols(struct heap_survey *survey, Elf *elf, unsigned type)
{
	bool has_malloc = false;
	for (struct symbol_table table = symbol_table_of_type(elf, type);
	     symbol_table_next(&table);) {
		if (table.row.st_shndx == SHN_UNDEF || GELF_ST_TYPE(table.row.st_info) != STT_FUNC)
			continue;
		survey->exports_malloc |= type == SHT_DYNSYM && g_str_equal(table.name, "malloc");
		const char *name = without_prefix(table.name);
		for (unsigned i = 0; i < G_N_ELEMENTS(functions); i++) {
			if (*name != *functions[i].name || !g_str_equal(name, functions[i].name))
				continue;
			has_malloc |= functions[i].shape == HEAP_MALLOC;
			add_entry(survey, elf, table.row.st_value, functions[i].shape);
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
	survey->is_static = !needs->soname && !elf_find_segment(elf, PT_INTERP, &(GElf_Phdr){ 0 });
	needs_free(needs);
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
	if (survey.is_native) {
		read_linking(&survey, elf, fd);
		bool is_exported = read_symbols(&survey, elf, SHT_DYNSYM);
		if (!read_symbols(&survey, elf, SHT_SYMTAB) && !is_exported)
			survey.nr_entries = 0;
	}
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
