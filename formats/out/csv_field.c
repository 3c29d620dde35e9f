#include "formats/out/csv_field.h"

#include <stdbool.h>
#include <string.h>

void csv_write_text(FILE *out, const char *text)
{
	// Some spreadsheets drop leading spaces, and some split at semicolons.
	bool formula = strspn(text + strspn(text, " "), "=+-@") > 0;
	bool quoted = formula || strpbrk(text, "\",;");
	if (quoted)
		fputs(formula ? "\"'" : "\"", out);
	for (const char *quote; (quote = strchr(text, '"')); text = quote + 1) {
		fwrite_unlocked(text, 1, quote + 1 - text, out);
		fputc_unlocked('"', out);
	}
	fputs_unlocked(text, out);
	if (quoted)
		fputc('"', out);
}
