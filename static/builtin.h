// The functions that a static program holds in place of the libraries that are loaded on use.
#pragma once

#include <glib.h>
#include <stdbool.h>

struct builtin {
	const char *name;
	void (*function)(void);
};

/** Ends with a NULL name. static/list-builtins writes it. */
extern const struct builtin builtins[];

/** Fills in @functions as library_load() does. False if one of the @names is not built in. */
static inline bool builtins_find(const char *names, void *functions)
{
	void (**pointers)(void) = functions;
	g_auto(GStrv) list = g_strsplit(names, " ", -1);
	for (size_t i = 0; *list[i]; i++) {
		const struct builtin *builtin = builtins;
		while (builtin->name && !g_str_equal(builtin->name, list[i]))
			builtin++;
		if (!builtin->name)
			return false;
		pointers[i] = builtin->function;
	}
	return true;
}
