// A compiler moves the rarely run code of a function f away from the rest, under the symbol f.cold.
#pragma once

#include "archive/symbols/tables/elf_symbols.h"

/** Returns a map from each cold part among @wanted, a set of symbols, to its function's symbol. */
GHashTable *cold_parts_find_owners(const struct elf_symbols *table, GHashTable *wanted);
