#include "base/os/library.h"

#include <dlfcn.h>

#include "base/error.h"

bool library_load(const char *soname, const char *names, void *functions, GError **error)
{
	void *handle = dlopen(soname, RTLD_NOW), **pointers = functions;
	g_auto(GStrv) list = g_strsplit(names, " ", -1);
	bool loaded = handle;
	for (size_t i = 0; loaded && *list[i]; i++) {
		pointers[i] = dlsym(handle, list[i]);
		loaded = pointers[i];
	}
	return loaded || fail(error, ERROR_UNSUPPORTED, "a library is missing: %s", dlerror());
}
