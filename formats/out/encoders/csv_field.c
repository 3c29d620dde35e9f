#include "formats/out/encoders/csv_field.h"

#include <stdbool.h>
#include <string.h>

void csv_write_text(FILE *out, const char *text)
{
	// Some spreadsheets drop leading spaces, and some split at semicolons.
	const char *first = text;
	while (*first == ' ')
		first++;
	bool formula = *first == '=' || *first == '+' || *first == '-' || *first == '@';
	size_t plain = strcspn(text, "\",;");
	if (!formula && !text[plain]) {
		fwrite_unlocked(text, 1, plain, out);
		return;
	}
	fputc_unlocked('"', out);
	if (formula)
		fputc_unlocked('\'', out);
	const char *end;
	for (; *(end = strchrnul(text, '"')); text = end + 1) {
		fwrite_unlocked(text, 1, end + 1 - text, out);
		fputc_unlocked('"', out);
	}
	fwrite_unlocked(text, 1, end - text, out);
	fputc_unlocked('"', out);
}
