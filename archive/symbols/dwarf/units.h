// Sorts addresses into the compilation units that hold them.
#pragma once

#include "archive/symbols/dwarf/unit_names.h"

struct unit_share {
	Dwarf_Off offset; // of the unit's DIE
	bool is_skeleton;
	GArray *addresses; // of uint64_t, ascending
	GArray *members;   // of uint32_t: the index that each has among all addresses
};

/**
 * Returns a struct unit_share for each unit that has some of the ascending @addresses. Where units
 * overlap, the first has the address: its copy of a function is the one that the linker kept.
 */
GArray *units_share_out(Dwarf *dwarf, const struct elf_image *image, const uint64_t *addresses,
			size_t count, struct feedback *notes);

/** Is told of addresses[@index]. @function, which holds it, is NULL if @unit describes none. */
typedef void (*function_visit_fn)(size_t index, Dwarf_Die *unit, Dwarf_Die *function, void *user);

/** Visits, unit by unit, those of the ascending @addresses whose units are at hand. */
void units_visit_functions(const struct debuginfo *debuginfo, Dwarf *dwarf,
			   const uint64_t *addresses, size_t count, function_visit_fn visit,
			   void *user);
