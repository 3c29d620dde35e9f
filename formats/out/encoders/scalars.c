#include "formats/out/encoders/scalars.h"

#include <string.h>

void write_quoted(FILE *out, const char *text)
{
	fputc_unlocked('"', out);
	// Clean text has no control characters. Two searches for a byte are faster than one for
	// either.
	const char *end = strchrnul(text, '"');
	if (!*end && !memchr(text, '\\', end - text))
		fwrite_unlocked(text, 1, end - text, out);
	else
		for (; *text; fputc_unlocked(*text++, out))
			if (*text == '"' || *text == '\\')
				fputc_unlocked('\\', out);
	fputc_unlocked('"', out);
}

void write_integer(FILE *out, int64_t number)
{
	char text[INTEGER_SIZE];
	const char *at = spell_integer(text, number), *end = &text[INTEGER_SIZE - 1];
	fwrite_unlocked(at, 1, end - at, out);
}
