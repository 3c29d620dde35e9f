// A gmon.out does not name its program, but its arcs lie where that program has calls. mcount()
// gives its own return address as the callee, and the callee's, rounded down, as the call site.
#pragma once

#include "formats/in/common/symbol_list.h"

struct gmon_arc {
	uint64_t site, callee;
};

/**
 * Counts those of @arcs (of struct gmon_arc, which it sorts) that the code of the ELF file @fd
 * cannot have made. Knows x86 and AArch64, and gives 0 for the others.
 */
unsigned gmon_count_impossible_arcs(GArray *arcs, int fd, const struct symbol_list *symbols);

/** Counts the arcs whose callee is not the one place near its function's start. Sorts @arcs. */
unsigned gmon_count_misplaced_callees(GArray *arcs, const struct symbol_list *symbols);
