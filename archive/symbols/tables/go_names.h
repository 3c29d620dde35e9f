// Go programs are often shipped without symbols or DWARF, but their runtime needs a table that has
// the same: functions, lines and inlined calls.
#pragma once

#include "archive/symbols/object_files.h"

struct go_names;

/** Returns NULL unless @binary, which must outlast the result, has such a table. g_free() it. */
struct go_names *go_names_read(const struct elf_image *binary);

// @go may be NULL.

/** Appends a struct elf_symbol for each function. */
void go_names_add_symbols(const struct go_names *go, GArray *symbols);

/** Adds the location of @address to @names, and returns its id or 0. Not for several threads. */
uint32_t go_names_add_location(struct go_names *go, uint64_t address, struct profile *names);
