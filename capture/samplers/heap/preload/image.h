// A loaded object's memory.
#pragma once

#include <elf.h>

#include "capture/samplers/heap/preload/system.h"

struct loaded_image {
	uintptr_t base;
	const Elf64_Phdr *segments;
	unsigned nr_segments;
};

/** Changes the word at @place, also if it is read-only. False if the system forbids that. */
bool image_write(const struct loaded_image *image, uintptr_t place, uintptr_t value);
