// A process that moved its code to other pages before it was first seen has a hole in its file's
// image. The mappings beside the hole tell what was there.
#pragma once

#include "capture/record/worker/files/file_catalog.h"

/**
 * Returns the executable ones of @lines, which are all of a process's in order of address. Before
 * each that fills such a hole comes the mapping that it must have replaced.
 */
GArray *former_text_add(struct file_catalog *catalog, const GArray *lines);
