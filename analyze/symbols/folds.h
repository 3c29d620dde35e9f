// Finds the functions that a compiler or linker folded into one because their code is the same.
// No sample can tell them apart, so the user is told. Aliases, which are one function, are left
// out.
#pragma once

#include "analyze/symbols/unit_names.h"

struct folds;

/** Examines the symbols at the ascending @addresses. @dwarf is the program's, or NULL. */
struct folds *folds_find(const struct debuginfo *debuginfo, Dwarf *dwarf, const uint64_t *addresses,
			 size_t count);

/**
 * Returns "@shown (or OTHER, ...)", which the caller frees, or NULL if the code of @symbol is one
 * function's. Threads may share @folds.
 */
char *folds_describe(const struct folds *folds, const struct elf_symbol *symbol, const char *shown);
