// library_load() of a static program. The linker puts it in the place of the ordinary one, so that
// both kinds of program are made of the same objects.
#include "static/builtin.h"

#include "base/error.h"
#include "base/os/library.h"

typeof(library_load) load_builtin __asm__("__wrap_library_load");

bool load_builtin(const char *soname, const char *names, void *functions, GError **error)
{
	return builtins_find(names, functions) ||
	       fail(error, ERROR_UNSUPPORTED,
		    "this static build leaves out %.*s; use the opar that `make` or "
		    "a package gives",
		    (int)strcspn(soname, "."), soname);
}
