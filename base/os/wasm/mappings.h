// Files that are mapped, which here means read into memory.
#pragma once

#include <glib.h>

/** Their struct host_span, in order of address. NULL if there has been none. */
const GArray *mappings_list(void);
