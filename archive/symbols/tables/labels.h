// Assembly often gives a function no size, and leaves the labels inside it in the symbol table.
#pragma once

#include "archive/symbols/tables/elf_symbols.h"

/** Takes such labels out of table->symbols, which ascend. @binary may be NULL. */
void labels_drop(struct elf_symbols *table, const struct elf_image *binary);
