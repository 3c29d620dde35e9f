// The libraries that a file is linked against. The loader maps those of a program before it starts,
// and never unmaps them.
#pragma once

#include <glib.h>

struct needs {
	char *soname;	      // or NULL
	GPtrArray *libraries; // the base names in DT_NEEDED
};

/** Reads the ELF file @fd. One that is -1, static or damaged needs nothing. */
struct needs *needs_read(int fd);
void needs_free(struct needs *needs);
