// An ELF file that is being offered to the runtimes. Addresses are those that it was linked for.
#pragma once

#include "archive/elf/symbol_table.h"
#include "base/range_map.h"

struct runtime_file {
	int fd;
	const char *path; // as the process sees it
	Elf *elf;
};

/** Its e_machine, or EM_NONE. */
unsigned runtime_file_machine(const struct runtime_file *file);

/** Searches the SHT_DYNSYM or SHT_SYMTAB for what the file defines. Gives zeros if it does not. */
GElf_Sym runtime_file_symbol(const struct runtime_file *file, unsigned table, const char *name);

/** A row of the index of unwinding rules. */
struct indexed_function {
	uint64_t start, rules;
};

/** Returns an array of them, ascending. It is empty unless the index has the usual form. */
GArray *runtime_file_functions(const struct runtime_file *file);

/** Copies the bytes that the file has at @address, before relocation. */
bool runtime_file_read(const struct runtime_file *file, uint64_t address, void *bytes, size_t size);

/** Whether the last part of @path begins with @prefix, which may be NULL. */
bool runtime_file_is_named(const char *path, const char *prefix);

/** What the loader added to the addresses of the file @fd, whose code is mapped at @range. */
bool runtime_file_bias(int fd, const struct range *range, uint64_t *bias);
