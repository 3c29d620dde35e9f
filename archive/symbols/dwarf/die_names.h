// Names the function that a DIE stands for, the same for each of its inlined and emitted copies.
#pragma once

#include "archive/symbols/dwarf/die.h"

/** Stands in a name for a scope or type that the DWARF at hand does not name. */
#define UNKNOWN_NAME_PART "?"

/** The name of a function's symbol, or NULL. */
const char *die_linkage_name(Dwarf_Die *function);

/**
 * Returns the qualified name, with parameters in C++, which the caller frees; or NULL if the DWARF
 * at hand has none. @language is that of the unit with the code, since dwz's units state none.
 */
char *die_function_name(GHashTable *family, Dwarf_Die *function, unsigned language);

/** Whether the DWARF says enough of @function to piece its whole name together. */
bool die_is_described(GHashTable *family, Dwarf_Die *function);

/** The DIE that says where @function is defined: itself, or the type of a lambda. */
Dwarf_Die die_definition_place(GHashTable *family, Dwarf_Die *function);

/** The DW_LANG_* of the unit that holds @die, or 0. */
unsigned die_language(Dwarf_Die *die);
