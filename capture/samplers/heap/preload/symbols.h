// Finds symbols as the loader does. dlsym() would allocate, change what dlerror() says, and need a
// library that old programs have not loaded.
#pragma once

#include "capture/samplers/heap/preload/system.h"

struct definition {
	void *address;	  // the first in the objects that were loaded after this library, or NULL
	const char *file; // of that
	void *earlier;	  // the first before it, which the program uses in place of ours; or NULL
};

struct definition symbols_find(const char *name);

/** The path by which this library was loaded. */
const char *symbols_own_path(void);
