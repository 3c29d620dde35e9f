// The functions that a static program holds in place of the libraries that are loaded on use.
#pragma once

struct builtin {
	const char *name;
	void (*function)(void);
};

/** Ends with a NULL name. static/list-builtins writes it. */
extern const struct builtin builtins[];
