#include "base/error.h"

#include <errno.h>

#include "base/text.h"

G_DEFINE_QUARK(opar_error, opar_error)

bool fail(GError **error, enum error_code code, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	g_propagate_error(error, g_error_new_valist(OPAR_ERROR, code, format, args));
	va_end(args);
	return false;
}

static enum error_code code_of_errno(int cause)
{
	if (cause == EACCES || cause == EPERM)
		return ERROR_DENIED;
	return cause == ENOENT || cause == ESRCH ? ERROR_NOT_FOUND : ERROR_SYSTEM;
}

bool fail_errno(GError **error, const char *format, ...)
{
	int cause = errno;
	g_autofree char *what = TEXT_OF_ARGUMENTS(format);
	fail(error, code_of_errno(cause), "%s: %s", what, g_strerror(cause));
	errno = cause;
	return false;
}
