// The running kernel and its modules: where they are in memory, and where their files are.
#pragma once

#include "archive/objects/file_index.h"
#include "capture/convert/converter.h"
#include "capture/live/worker/mapped_file.h"

/** Tells @converter the kernel's present symbols and modules. */
void kernel_refresh(struct converter *converter, const struct file_opener *system);

/**
 * Returns a copy of @wanted, the kernel or a module, with the file that has its build ID or with
 * the reason why there is none. @given, the user's vmlinux, and @index may be NULL.
 */
struct mapped_file *kernel_find_file(const struct mapped_file *wanted,
				     const struct file_opener *system, const char *given,
				     const struct file_index *index);
