// Finds the functions that a compiler or linker folded into one because their code is the same.
// No sample can tell them apart, so each is named. Aliases, which are one function, are left out.
#pragma once

#include "archive/symbols/dwarf/unit_names.h"

struct folds;

/**
 * Examines the symbols at the ascending @addresses. @dwarf is the program's, and @code the file
 * with its instructions; either may be NULL.
 */
struct folds *folds_find(const struct debuginfo *debuginfo, Dwarf *dwarf,
			 const struct elf_image *code, const uint64_t *addresses, size_t count);

/**
 * Returns the functions besides @shown, a function of @names, that have the code of @symbol, as in
 * "decode or pack or 3 more"; or NULL if there are none. The caller frees it. Threads may share
 * @folds.
 */
char *folds_list_others(const struct folds *folds, const struct elf_symbol *symbol,
			const struct profile *names, uint32_t shown);
