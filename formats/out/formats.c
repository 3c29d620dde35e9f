// The table of formats, apart from export.c, which the formats call.
#include "formats/out/export.h"

const struct export_format *const *export_formats(void)
{
#define X(name) &export_##name,
	static const struct export_format *const formats[] = { EXPORT_FORMATS(X) NULL };
#undef X
	return formats;
}
