// A computed jump is a switch or a tail call, and only DWARF's call sites say which.
#pragma once

#include "archive/symbols/dwarf/unit_names.h"
#include "archive/symbols/tables/jump_graph.h"

/** Marks those of @jumps (of struct jump_edge, ascending) that surely stay in their function. */
void call_sites_mark_switches(const struct debuginfo *debuginfo, Dwarf *dwarf,
			      const GPtrArray *jumps);
