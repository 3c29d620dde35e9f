// Libraries that are loaded on first use, as most commands need none of them. Relocating capstone
// and libpfm4 alone would double the time that a command takes to start. A static program has them
// built in, or lacks them: see static/builtin.c.
//
//	#define FUNCTIONS(X) X(cs_open) X(cs_close)
//	static struct { FUNCTIONS(LIBRARY_POINTER) } capstone;
//	library_load("libcapstone.so.4", FUNCTIONS(LIBRARY_NAME), &capstone, error)
#pragma once

#include <glib.h>
#include <stdbool.h>

#define LIBRARY_POINTER(function) typeof(function) *(function);
#define LIBRARY_NAME(function) #function " "

/** Sets the pointers at @functions to those of @names, each of which ends with a space. */
bool library_load(const char *soname, const char *names, void *functions, GError **error);

/** Appends what tells this build of opar, and of the elfutils that it has loaded, from others. */
void library_describe_build(GString *text);
