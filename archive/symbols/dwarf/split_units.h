// Finds the split half of a compilation unit among the stored .dwo and .dwp files, by its ID.
// libdw would look for it on the local disk, and reads a .dwp only from 0.191 on.
#pragma once

#include "archive/elf/dwarf_view.h"
#include "archive/symbols/object_files.h"

struct split_index;

/**
 * Reads all of the object's .dwo and .dwp files, whose skeletons are in @program. Threads may share
 * the result.
 */
struct split_index *split_index_new(struct object_files *files,
				    const struct debug_sections *program);
void split_index_free(struct split_index *index);

bool unit_is_skeleton(Dwarf_Die *unit);

/**
 * Moves @unit from a skeleton to its other half, on which it opens the closed @view for @thread,
 * and sets @base to the skeleton's base address. Any other unit stays, with a base of 0. Returns
 * false if the half is not in @index, which may be NULL.
 */
bool split_unit_enter(const struct split_index *index, Dwarf_Die *unit, unsigned thread,
		      struct dwarf_view *view, Dwarf_Addr *base);
