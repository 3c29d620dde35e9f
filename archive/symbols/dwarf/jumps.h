// Of a folded function that needs an address of its own, gcc leaves a jump to its twin. Unlike one
// that calls another, it has no code in DWARF. Jumps are recognized on x86 and arm64.
#pragma once

#include "archive/symbols/dwarf/unit_names.h"

struct jump {
	const struct elf_symbol *from, *to;
	bool is_folded;
};

/** Returns a struct jump for each function that only jumps to one of @targets, a set of symbols. */
GArray *jumps_find(const struct debuginfo *debuginfo, Dwarf *dwarf, const struct elf_image *code,
		   GHashTable *targets);

/** Whether @symbol does nothing but a direct jump; then sets @target. @code may be NULL. */
bool symbol_jump_target(const struct elf_image *code, const struct elf_symbol *symbol,
			uint64_t *target);
