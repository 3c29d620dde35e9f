// Without the binary, where its code lay in the file is a guess. The sampled offsets test it: under
// the right layout they fall inside functions, and under one that is off by some pages they stray.
#pragma once

#include "archive/symbols/tables/elf_symbols.h"

enum layout_verdict {
	LAYOUT_HOLDS,
	LAYOUT_UNCERTAIN, // another fits as well
	LAYOUT_WRONG,	  // another fits better
};

/** Judges @segments, which put the code of @image at the least offsets that it can have. */
enum layout_verdict layout_check(const struct elf_image *image, const struct elf_symbols *symbols,
				 GArray *segments, const uint64_t *offsets, size_t count);
