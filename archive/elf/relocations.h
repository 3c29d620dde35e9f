// Relocations, which say what the PLT calls, and complete the DWARF of a kernel module.
#pragma once

#include "archive/elf/image.h"

struct relocation {
	uint64_t offset, addend;
	uint64_t value;	  // of the symbol
	const char *name; // of the symbol, or NULL
	uint32_t type;
};

typedef void (*relocation_fn)(const struct relocation *relocation, void *user);

/** Visits the entries of @table, if it is a table of relocations. */
void relocations_visit(const struct elf_image *image, const struct elf_section *table,
		       relocation_fn visit, void *user);

/** Applies the relocations of a debug section, in place. Fails on a kind that it does not know. */
bool relocations_apply(const struct elf_image *image, struct elf_section *section);
