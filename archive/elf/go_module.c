#include "archive/elf/go_module.h"

#include "archive/elf/go_table.h"
#include "archive/elf/section.h"

/** Words of runtime.moduledata. A slice is an address, a length and a capacity. */
enum {
	HEADER,
	NAMES,
	NAMES_LENGTH,
	NAMES_CAPACITY,
	FUNCTIONS = 13,
	FUNCTIONS_LENGTH,
	FUNCTIONS_CAPACITY,
	BUCKETS = 19,
	MAX_PC = 21,
	TEXT,
	FUNCTION_DATA_1_18 = 38,
	FUNCTION_DATA_1_20 = 40,
	NR_WORDS = 48
};

#define MAX_HEADER_SIZE 256
#define MAX_CANDIDATES 16
#define MAX_PADDING 64

struct search {
	Elf *elf;
	unsigned word_size, nr_candidates;
	bool big_endian;
	uint64_t budget; // of bytes to read
};

static struct cursor read_file(struct search *search, uint64_t offset, uint64_t size)
{
	const Elf_Data *data = NULL;
	if (size <= search->budget && offset <= INT64_MAX) {
		search->budget -= size;
		data = elf_getdata_rawchunk(search->elf, offset, size, ELF_T_BYTE);
	}
	struct cursor in = cursor_over(data ? data->d_buf : NULL, data ? data->d_size : 0);
	in.big_endian = search->big_endian;
	return in;
}

/** Some linkers leave the pointers of a position-independent file to its relocations alone. */
static void relocate(struct search *search, uint8_t *bytes, const GElf_Phdr *segment)
{
	unsigned word = search->word_size;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(search->elf, section));) {
		GElf_Shdr header;
		if (!gelf_getshdr(section, &header) || header.sh_type != SHT_RELA ||
		    !(header.sh_flags & SHF_ALLOC))
			continue;
		struct cursor in = read_file(search, header.sh_offset, header.sh_size);
		while (cursor_left(&in) >= 3 * word) {
			uint64_t at = cursor_word(&in, word) - segment->p_vaddr;
			uint64_t symbol = cursor_word(&in, word) >> (word == 8 ? 32 : 8);
			const void *addend = cursor_bytes(&in, word);
			if (!symbol && at < segment->p_filesz && segment->p_filesz - at >= word)
				memcpy(bytes + at, addend, word);
		}
	}
}

/** From Go 1.26 on it follows the table, which tells it from the fields that releases add. */
static uint64_t find_function_data(const uint64_t *words, uint32_t magic)
{
	if (magic == GO_MAGIC_1_18)
		return words[FUNCTION_DATA_1_18];
	uint64_t end = words[FUNCTIONS] + words[FUNCTIONS_LENGTH];
	for (int i = FUNCTION_DATA_1_20; i < NR_WORDS; i++)
		if (words[i] - end <= MAX_PADDING && words[i] <= words[BUCKETS])
			return words[i];
	return words[FUNCTION_DATA_1_20];
}

static bool read_candidate(struct search *search, struct cursor in, struct go_module *module)
{
	uint64_t words[NR_WORDS];
	for (int i = 0; i <= NAMES_CAPACITY; i++)
		words[i] = cursor_word(&in, search->word_size);
	if (words[NAMES] - words[HEADER] - 1 >= MAX_HEADER_SIZE ||
	    words[NAMES_LENGTH] != words[NAMES_CAPACITY])
		return false;
	for (int i = NAMES_CAPACITY + 1; i < NR_WORDS; i++)
		words[i] = cursor_word(&in, search->word_size);
	*module = (struct go_module){
		.table_size = words[FUNCTIONS] + words[FUNCTIONS_LENGTH] - words[HEADER],
		.text = words[TEXT],
		.text_size = words[MAX_PC] - words[TEXT],
		.big_endian = search->big_endian,
	};
	if (module->table_size > LIMIT_GO_TABLE_SIZE || module->text_size > UINT32_MAX ||
	    words[NAMES_LENGTH] - 1 >= module->table_size ||
	    words[FUNCTIONS] < words[NAMES] + words[NAMES_LENGTH] ||
	    words[FUNCTIONS_LENGTH] != words[FUNCTIONS_CAPACITY] ||
	    !elf_find_offset(search->elf, words[HEADER], module->table_size,
			     &module->table_offset) ||
	    !elf_find_offset(search->elf, module->text, 1, &module->text_offset) ||
	    search->nr_candidates++ >= MAX_CANDIDATES)
		return false;
	struct cursor header = read_file(search, module->table_offset, sizeof(uint32_t));
	uint32_t magic = cursor_u32(&header);
	module->function_data = find_function_data(words, magic);
	return magic == GO_MAGIC_1_18 || magic == GO_MAGIC_1_20;
}

static bool search_segment(struct search *search, const GElf_Phdr *segment,
			   struct go_module *module)
{
	struct cursor file = read_file(search, segment->p_offset, segment->p_filesz);
	if (cursor_at_end(&file))
		return false;
	g_autofree uint8_t *bytes = g_memdup2(file.at, cursor_left(&file));
	relocate(search, bytes, segment);
	struct cursor in = cursor_over(bytes, cursor_left(&file));
	in.big_endian = search->big_endian;
	for (; !cursor_at_end(&in); cursor_bytes(&in, search->word_size))
		if (read_candidate(search, in, module))
			return true;
	return false;
}

bool go_module_find(Elf *elf, struct go_module *module)
{
	GElf_Ehdr file;
	if (!gelf_getehdr(elf, &file) ||
	    (elf_nextscn(elf, NULL) && !elf_section_find(elf, ".go.buildinfo", NULL)))
		return false;
	struct search search = { elf, file.e_ident[EI_CLASS] == ELFCLASS64 ? 8 : 4,
				 .big_endian = file.e_ident[EI_DATA] == ELFDATA2MSB,
				 .budget = LIMIT_GO_TABLE_SIZE };
	// The variables come last, behind the constants that need relocating.
	for (int i = MIN(file.e_phnum, ELF_MAX_SEGMENTS); i-- > 0;) {
		GElf_Phdr segment;
		if (gelf_getphdr(elf, i, &segment) && segment.p_type == PT_LOAD &&
		    segment.p_flags & PF_W && search_segment(&search, &segment, module))
			return true;
	}
	return false;
}
