// Finds the table of functions that Go's runtime keeps in every program, stripped or not. Its
// section may have been merged into another, and its header need not say where the code starts, so
// it is found as the runtime finds it: through the `moduledata` among the program's variables.
#pragma once

#include <gelf.h>
#include <stdbool.h>

#include "base/limits.h"

#define LIMIT_GO_TABLE_SIZE (256 * MIB) // the table, and the variables that are searched for it

struct go_module {
	uint64_t table_offset, table_size; // in the file
	uint64_t text_offset, text_size;
	uint64_t text, function_data; // link-time addresses
	bool big_endian;
};

/** Fails unless @elf, which may be NULL, was made with Go 1.18 or later. */
bool go_module_find(Elf *elf, struct go_module *module);
