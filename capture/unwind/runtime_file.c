#include "capture/unwind/runtime_file.h"

#include "archive/elf/section.h"
#include "base/os/file.h"
#include "base/text.h"

struct symbol_table runtime_file_exports(const struct runtime_file *file)
{
	return symbol_table_of_type(file->elf, SHT_DYNSYM);
}

uint64_t runtime_file_symbol(const struct runtime_file *file, const char *name)
{
	for (struct symbol_table table = runtime_file_exports(file); symbol_table_next(&table);)
		if (table.row.st_shndx != SHN_UNDEF && g_str_equal(table.name, name))
			return table.row.st_value;
	return 0;
}

bool runtime_file_read(const struct runtime_file *file, uint64_t address, void *bytes, size_t size)
{
	uint64_t offset;
	return elf_find_offset(file->elf, address, size, &offset) &&
	       fd_read_at(file->fd, bytes, size, offset) == (ssize_t)size;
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
