#include "capture/unwind/runtime_file.h"

#include <dwarf.h>

#include "archive/elf/section.h"
#include "base/limits.h"
#include "base/os/file.h"
#include "base/text.h"

#define LIMIT_INDEXED_FUNCTIONS (4 * MIB)

unsigned runtime_file_machine(const struct runtime_file *file)
{
	GElf_Ehdr header;
	return gelf_getehdr(file->elf, &header) ? header.e_machine : EM_NONE;
}

GElf_Sym runtime_file_symbol(const struct runtime_file *file, unsigned table, const char *name)
{
	for (struct symbol_table at = symbol_table_of_type(file->elf, table);
	     symbol_table_next(&at);)
		if (at.row.st_shndx != SHN_UNDEF && g_str_equal(at.name, name))
			return at.row;
	return (GElf_Sym){ 0 };
}

bool runtime_file_read(const struct runtime_file *file, uint64_t address, void *bytes, size_t size)
{
	uint64_t offset;
	return elf_find_offset(file->elf, address, size, &offset) &&
	       fd_read_at(file->fd, bytes, size, offset) == (ssize_t)size;
}

GArray *runtime_file_functions(const struct runtime_file *file)
{
	GArray *functions = g_array_new(false, false, sizeof(struct indexed_function));
	GElf_Phdr index;
	struct {
		uint8_t version, pointer_form, count_form, row_form;
		uint32_t pointer, count;
	} head;
	if (!elf_find_segment(file->elf, PT_GNU_EH_FRAME, &index) ||
	    !runtime_file_read(file, index.p_vaddr, &head, sizeof(head)) ||
	    head.row_form != (DW_EH_PE_datarel | DW_EH_PE_sdata4) ||
	    head.count > LIMIT_INDEXED_FUNCTIONS)
		return functions;
	size_t nr_words = (size_t)head.count * 2;
	g_autofree int32_t *words = g_new(int32_t, nr_words);
	if (!runtime_file_read(file, index.p_vaddr + sizeof(head), words,
			       nr_words * sizeof(*words)))
		return functions;
	g_array_set_size(functions, head.count);
	for (size_t i = 0; i < head.count; i++)
		g_array_index(functions, struct indexed_function, i) =
			(struct indexed_function){ index.p_vaddr + words[2 * i],
						   index.p_vaddr + words[2 * i + 1] };
	return functions;
}

bool runtime_file_is_named(const char *path, const char *prefix)
{
	return prefix && g_str_has_prefix(text_base_name(path), prefix);
}

bool runtime_file_bias(int fd, const struct range *range, uint64_t *bias)
{
	g_autoptr(Elf) elf = elf_open(fd);
	GElf_Phdr header;
	for (int i = 0; gelf_getphdr(elf, i, &header); i++) {
		if (header.p_type == PT_LOAD && header.p_flags & PF_X &&
		    header.p_offset < range_offset(range, range->end) &&
		    range->offset < header.p_offset + header.p_filesz) {
			*bias = range->start - range->offset + header.p_offset - header.p_vaddr;
			return true;
		}
	}
	return false;
}
