// Finds symbols as the loader does, and changes what it finds. dlsym() would allocate, change what
// dlerror() says, and need a library that old programs have not loaded.
#pragma once

#include "capture/samplers/heap/preload/image.h"

struct definition {
	void *address;	  // the first in the objects that were loaded after this library, or NULL
	const char *file; // of that
	void *earlier;	  // the first before it, which the program uses in place of ours; or NULL

	// Of the address. An indirect function has no value.
	struct loaded_image image;
	const uint64_t *value;
};

struct diversion {
	void *from, *to;
};

/** In the object whose path has @file in it, or in any if that is NULL. */
struct definition symbols_find_in(const char *file, const char *name);

static inline struct definition symbols_find(const char *name)
{
	return symbols_find_in(NULL, name);
}

/** Whoever looks for @found from now on gets @address, also symbols_find(). It may fail. */
bool symbols_redefine(const struct definition *found, void *address);

/** Changes the references that the loader has bound already. It may fail. */
bool symbols_rebind(const struct diversion *diversions, size_t count);

/** The path by which this library was loaded. */
const char *symbols_own_path(void);
