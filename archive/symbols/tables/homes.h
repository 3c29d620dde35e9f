// Keeps functions of one name apart where there is no DWARF to say where each is defined.
#pragma once

#include "archive/symbols/tables/elf_symbols.h"

/** Sets the home of each symbol in @table that shares its name with another function. */
void homes_assign(struct elf_symbols *table);
