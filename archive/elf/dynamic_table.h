// Finds the exported symbols of a file without section headers, as the loader does.
#pragma once

#include "archive/elf/image.h"

/** A symbol table, wherever it was found. */
struct symbol_rows {
	Elf_Data *rows;	    // or NULL
	Elf_Data *versions; // or NULL
	struct cursor names;
	bool dynamic;
};

/** The table that the PT_DYNAMIC segment of @image points to. */
struct symbol_rows dynamic_table_find(const struct elf_image *image);
