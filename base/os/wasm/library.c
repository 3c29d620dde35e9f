// The disassembler is linked in, and nothing can be loaded.
#include "base/os/library.h"

#include <string.h>

#include "base/error.h"
#include "base/os/wasm/host.h"
#include "static/builtin.h"

bool library_load(const char *soname, const char *names, void *functions, GError **error)
{
	void (**pointers)(void) = functions;
	g_auto(GStrv) list = g_strsplit(names, " ", -1);
	for (size_t i = 0; *list[i]; i++) {
		const struct builtin *builtin = builtins;
		while (builtin->name && !g_str_equal(builtin->name, list[i]))
			builtin++;
		if (!builtin->name)
			return fail(error, ERROR_UNSUPPORTED,
				    "%.*s needs Linux and the native opar",
				    (int)strcspn(soname, "."), soname);
		pointers[i] = builtin->function;
	}
	return true;
}

void library_describe_build(GString *text)
{
	char build[128];
	host_describe(HOST_BUILD, build, sizeof(build));
	g_string_append(text, build);
}
