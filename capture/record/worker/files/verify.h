// Decides whether a file that was opened is the one that a process mapped.
#pragma once

#include "capture/record/worker/files/mapped_file.h"
#include "capture/shared/provider.h"

/** Takes @fd, and makes it @file's if it is the file of @mapping. Otherwise @error says why not. */
bool verify_mapped_file(struct mapped_file *file, const struct mapping *mapping, int fd,
			GError **error);

/** Gives @file a copy of the vdso that the process of @mapping has, if ours is the same. */
bool verify_vdso(struct mapped_file *file, const struct mapping *mapping, GError **error);

/** Whether @mapping may be of another ELF file, inside the one that has @identity or none. */
bool lies_past_segments(const struct mapping *mapping, const struct elf_identity *identity);
