#include "capture/shared/mapping.h"

#include "base/text.h"

enum object_kind mapping_kind(const char *path)
{
	static const char *const anonymous[] = { "//anon", "/dev/zero", "/anon_hugepage", "/SYSV" };
	if (g_str_has_prefix(path, "[vdso"))
		return OBJECT_VDSO;
	if (path[0] != '/')
		return OBJECT_ANONYMOUS;
	for (size_t i = 0; i < G_N_ELEMENTS(anonymous); i++) {
		if (!g_str_has_prefix(path, anonymous[i]))
			continue;
		// A System V segment has its key after the name.
		const char *rest = path + strlen(anonymous[i]);
		rest += strspn(rest, HEX_DIGITS);
		if (!*rest || g_str_equal(rest, " (deleted)"))
			return OBJECT_ANONYMOUS;
	}
	return OBJECT_FILE;
}

bool mapping_may_hold_copy(const struct mapping *mapping)
{
	return mapping->kind == OBJECT_ANONYMOUS || g_str_has_suffix(mapping->path, " (deleted)");
}

bool mapping_is_jitdump(const char *path)
{
	return g_str_has_prefix(text_base_name(path), "jit-") && g_str_has_suffix(path, ".dump");
}
