// Reads the rows of a symbol table, wherever it is found.
#pragma once

#include "archive/elf/image.h"

struct symbol_table {
	Elf_Data *rows;	    // or NULL
	Elf_Data *versions; // or NULL
	struct cursor names;
	bool dynamic;

	// The present row.
	int index;
	GElf_Sym row;
	const char *name; // "" if it has none; it lasts as long as the file
};

struct symbol_table symbol_table_of_section(const struct elf_image *image,
					    const struct elf_section *section);

/** The exported symbols of a file without section headers, found as the loader does. */
struct symbol_table symbol_table_of_segments(const struct elf_image *image);

/** The SHT_SYMTAB or SHT_DYNSYM of a file from elf_open(). Empty if its names are compressed. */
struct symbol_table symbol_table_of_type(Elf *elf, unsigned type);

/** Steps to the next row. Returns false after the last. */
bool symbol_table_next(struct symbol_table *table);
