// Sorts addresses into the compilation units that hold them.
#pragma once

#include "archive/elf/dwarf_view.h"
#include "base/feedback.h"

struct unit_share {
	Dwarf_Off offset; // of the unit's DIE
	bool is_skeleton;
	GArray *members; // of uint32_t: indices of addresses, ascending
};

/**
 * Returns a struct unit_share for each unit that has some of the ascending @addresses. Where units
 * overlap, the first has the address: its copy of a function is the one that the linker kept.
 */
GArray *units_share_out(Dwarf *dwarf, const struct elf_image *image, const uint64_t *addresses,
			size_t count, struct feedback *notes);
