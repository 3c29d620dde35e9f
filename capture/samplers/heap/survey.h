// What a program or library has to do with allocation. The file is read in a sandbox.
#pragma once

#include "base/feedback.h"
#include "capture/samplers/heap/functions.h"

#include <stdbool.h>

#define LIMIT_ALLOCATOR_ENTRIES 64

struct allocator_entry {
	uint64_t offset; // in the file
	uint32_t shape;	 // enum heap_shape
};

struct heap_survey {
	uint8_t is_elf, is_native; // of this program's machine and word size
	uint8_t is_static, is_loader, has_sanitizer;
	uint8_t exports_malloc;
	uint32_t nr_entries; // 0 unless it defines malloc, perhaps with one of jemalloc's prefixes
	struct allocator_entry entries[LIMIT_ALLOCATOR_ENTRIES];
};

/** A file that cannot be read is not ELF. */
struct heap_survey heap_survey_file(int fd, struct feedback *feedback);
