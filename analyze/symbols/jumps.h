// Finds the functions that do nothing but jump to another, on x86 and arm64.
#pragma once

#include "analyze/symbols/elf_symbols.h"

/** Whether @symbol does nothing but a direct jump; then sets @target. @code may be NULL. */
bool symbol_jump_target(const struct elf_image *code, const struct elf_symbol *symbol,
			uint64_t *target);
