// Go programs are often shipped without symbols, but their runtime needs a table of its functions.
#pragma once

#include "archive/symbols/tables/elf_symbols.h"

/** Appends a struct elf_symbol for each function that the table lists, from Go 1.18 on. */
void go_table_add_symbols(const struct elf_image *binary, GArray *symbols);
