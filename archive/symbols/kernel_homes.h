// The kernel's own list of symbols has no files, so its static functions of one name are told apart
// by their offsets.
#pragma once

#include "archive/symbols/symbolize.h"

/** Gives a file such as "+0x1a40" to each function in @names that has such a namesake and no file.
 */
void kernel_homes_assign(struct profile *profile, struct frame_name *names, size_t count);
