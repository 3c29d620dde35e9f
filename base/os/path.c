#include "base/os/path.h"

#include <glib.h>
#include <stdlib.h>
#include <string.h>

bool path_stays_below(const char *path, const char *folder)
{
	g_autofree char *real = realpath(path, NULL), *top = realpath(folder, NULL);
	if (!real || !top || !g_str_has_prefix(real, top))
		return false;
	char next = real[strlen(top)];
	return !next || next == '/' || g_str_equal(top, "/");
}

bool path_is_real(const char *path)
{
	g_autofree char *real = realpath(path, NULL);
	return real && g_str_equal(real, path);
}
