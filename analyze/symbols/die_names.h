// Names the function that a DIE stands for, the same for each of its inlined and emitted copies.
#pragma once

#include "analyze/symbols/dwarf_view.h"

/** Remembers where DIEs lie in their trees, which libdw does not. */
GHashTable *die_family_new(void);

/** The name of a function's symbol, or NULL. */
const char *die_linkage_name(Dwarf_Die *function);

/** Returns the qualified name, which the caller frees, or NULL if the DWARF at hand has none. */
char *die_function_name(GHashTable *family, Dwarf_Die *function);

/** The DIE that says where @function is defined: itself, or the type of a lambda. */
Dwarf_Die die_definition_place(GHashTable *family, Dwarf_Die *function);

/** The DW_LANG_* of the unit that holds @die, or 0. */
unsigned die_language(Dwarf_Die *die);
