#include "formats/out/export.h"

const struct export_format *const *export_formats(void)
{
#define X(name) &export_##name,
	const struct export_format *all[] = { EXPORT_FORMATS(X) };
#undef X
	static const struct export_format *formats[G_N_ELEMENTS(all) + 1];
	for (size_t i = 0, count = 0; i < G_N_ELEMENTS(all); i++)
		if (all[i])
			formats[count++] = all[i];
	return formats;
}

const struct export_format *export_find(const char *name)
{
	for (const struct export_format *const *format = export_formats(); *format; format++)
		if (g_str_equal((*format)->name, name))
			return *format;
	return NULL;
}
