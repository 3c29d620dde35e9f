// Turns the DWARF of one compilation unit after another into function and location rows.
#pragma once

#include "archive/symbols/dwarf/split_units.h"
#include "archive/symbols/tables/elf_symbols.h"

/** What all the threads read. */
struct debuginfo {
	const struct elf_image *image;
	const struct elf_symbols *symbols;
	struct debug_sections sections, dwz_sections;
	struct split_index *split; // set if any unit that is asked about is a skeleton
	struct feedback *notes;
};

/** Where the code at an address comes from, as ids of the namer's profile. */
struct source_place {
	uint32_t location;   // 0 if DWARF names no function there
	uint32_t file, line; // where they are known even so
};

/** One thread's reader. It lasts until the sandbox ends. */
struct unit_namer;

struct unit_namer *unit_namer_new(const struct debuginfo *debuginfo, unsigned thread,
				  struct profile *names);

/** The namer's own view of the program's DWARF, or NULL. */
Dwarf *unit_namer_dwarf(const struct unit_namer *namer);

/** Fills in the @places, which start as zero, of the ascending @addresses of the unit at @offset.
 */
void unit_namer_run(struct unit_namer *namer, Dwarf_Off offset, const uint64_t *addresses,
		    size_t count, struct source_place *places);
