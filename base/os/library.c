#include "base/os/library.h"

#include <dlfcn.h>

#include "base/error.h"
#include <link.h>
#include <stdint.h>
#include <sys/stat.h>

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

static void describe_file(GString *text, const char *path)
{
	struct stat status = { 0 };
	stat(path, &status);
	g_string_append_printf(text, " %jd %jd.%ld", (intmax_t)status.st_size,
			       (intmax_t)status.st_mtim.tv_sec, status.st_mtim.tv_nsec);
}

// libelf does not tell its version, and a distribution's mended libdw keeps the old number.
static int describe_library(struct dl_phdr_info *library, size_t size, void *text)
{
	if (strstr(library->dlpi_name, "/libdw") || strstr(library->dlpi_name, "/libelf"))
		describe_file(text, library->dlpi_name);
	return 0;
}

void library_describe_build(GString *text)
{
	describe_file(text, "/proc/self/exe");
	dl_iterate_phdr(describe_library, text);
}
