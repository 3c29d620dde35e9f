#include "formats/out/scalars.h"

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
	char digits[sizeof("-9223372036854775808")], *end = digits + sizeof(digits), *at = end;
	uint64_t rest = number < 0 ? -(uint64_t)number : (uint64_t)number;
	do
		*--at = (char)('0' + rest % 10);
	while (rest /= 10);
	if (number < 0)
		*--at = '-';
	fwrite_unlocked(at, 1, end - at, out);
}
