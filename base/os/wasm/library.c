// The disassembler is linked in, and nothing can be loaded.
#include "base/os/library.h"

#include <string.h>

#include "base/error.h"
#include "base/os/wasm/host.h"
#include "static/builtin.h"

bool library_load(const char *soname, const char *names, void *functions, GError **error)
{
	return builtins_find(names, functions) ||
	       fail(error, ERROR_UNSUPPORTED, "%.*s needs Linux and the native opar",
		    (int)strcspn(soname, "."), soname);
}

void library_describe_build(GString *text)
{
	char build[128];
	host_describe(HOST_BUILD, build, sizeof(build));
	g_string_append(text, build);
}
