// An ELF file that is being offered to the runtimes. Addresses are those that it was linked for.
#pragma once

#include "archive/elf/symbol_table.h"
#include "base/range_map.h"

struct runtime_file {
	int fd;
	const char *path; // as the process sees it
	Elf *elf;
};

/** To step through with symbol_table_next(). It is empty if the file has none. */
struct symbol_table runtime_file_exports(const struct runtime_file *file);

/** The address of an exported symbol that the file defines, or 0. Each call is a search. */
uint64_t runtime_file_symbol(const struct runtime_file *file, const char *name);

/** Copies the bytes that the file has at @address, before relocation. */
bool runtime_file_read(const struct runtime_file *file, uint64_t address, void *bytes, size_t size);

/** Whether the last part of @path begins with @prefix, which may be NULL. */
bool runtime_file_is_named(const char *path, const char *prefix);

/** What the loader added to the addresses of the file @fd, whose code is mapped at @range. */
bool runtime_file_bias(int fd, const struct range *range, uint64_t *bias);
