// Errors as values. A message names the cause and, where there is one, the remedy.
#pragma once

#include <glib.h>
#include <stdbool.h>

#define OPAR_ERROR (opar_error_quark())
GQuark opar_error_quark(void);

enum error_code {
	ERROR_SYSTEM,	   // a system call failed
	ERROR_DENIED,	   // a privilege is lacking
	ERROR_NOT_FOUND,   // a file, process, event or function does not exist
	ERROR_INVALID,	   // input is damaged, or is not what it claims to be
	ERROR_LIMIT,	   // input is past a limit of base/limits.h
	ERROR_UNSUPPORTED, // input is sound, but this build or this format cannot hold it
	ERROR_USAGE,	   // the user asked for something contradictory: exit status 2
};

/** Sets @error and returns false, for use as `return fail(...)`. */
bool fail(GError **error, enum error_code code, const char *format, ...) G_GNUC_PRINTF(3, 4);

/** Like fail(), with the code taken from errno and its description appended. Keeps errno. */
bool fail_errno(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);

// Likewise, in a function that returns a pointer.
#define fail_null(...) (fail(__VA_ARGS__), NULL)
#define fail_errno_null(...) (fail_errno(__VA_ARGS__), NULL)
