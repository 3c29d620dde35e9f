// Where functions begin and end according to .eh_frame, which stripping leaves in place.
#pragma once

#include "archive/elf/image.h"

/** Returns a struct code_range for each entry, ascending. @binary may be NULL. */
GArray *bounds_read(const struct elf_image *binary);

/** The one of @bounds that holds @address, or NULL. */
const struct code_range *bounds_at(const GArray *bounds, uint64_t address);

/** The first start after @address, or UINT64_MAX. */
uint64_t bounds_next_start(const GArray *bounds, uint64_t address);
