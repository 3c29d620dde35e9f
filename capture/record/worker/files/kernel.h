// Finds the files of the running kernel and its modules.
#pragma once

#include "archive/locate/file_index.h"
#include "capture/record/worker/files/mapped_file.h"

/**
 * Returns a copy of @wanted, the kernel or a module, with the file that has its build ID or with
 * the reason why there is none. @given, the user's vmlinux, and @index may be NULL.
 */
struct mapped_file *kernel_find_file(const struct mapped_file *wanted, struct requests *requests,
				     const char *given, const struct file_index *index);
