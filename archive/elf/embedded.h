// An ELF file may lie inside a larger one, at the start of a page, and be mapped from there: a
// library in an APK, or a payload after a program.
#pragma once

#include <stdint.h>

/**
 * Returns a copy, in memory, of the ELF file whose code @fd has at @offset, and sets @start to
 * where it begins. Returns -1 if there is none.
 */
int elf_copy_embedded(int fd, uint64_t offset, uint64_t *start);
