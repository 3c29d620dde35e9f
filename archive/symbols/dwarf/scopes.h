// Finds the function and the inlined calls at each of a unit's addresses, in one walk of its DIEs.
#pragma once

#include "archive/elf/dwarf_view.h"

/** A function's code, or a call that was inlined into another scope. */
struct scope {
	Dwarf_Die die;
	uint32_t parent; // 0 for a function; otherwise less than this scope's index
};

/** Steps through a DIE's address ranges. Set the first three fields. */
struct range_reader {
	Dwarf_Die *die;
	const struct elf_image *image; // ranges outside its code were discarded by the linker
	uint64_t split_base;	       // in a split unit, the base address of its skeleton
	Dwarf_Addr start, end;

	// Private.
	Dwarf_Addr base;
	ptrdiff_t position;
};

bool range_reader_next(struct range_reader *reader);

/**
 * Returns an array of struct scope, whose row 0 is unused. Sets innermost[i], which starts as 0, to
 * the index of the innermost scope at addresses[i]. The addresses ascend.
 */
GArray *scopes_find(Dwarf_Die *unit, const struct elf_image *image, uint64_t split_base,
		    const uint64_t *addresses, size_t count, uint32_t *innermost);
