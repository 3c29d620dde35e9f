#include "base/cursor.h"

#include "base/error.h"

uint64_t cursor_long_varint(struct cursor *in)
{
	uint64_t value = 0;
	for (unsigned shift = 0; shift < 64 && in->at < in->end; shift += 7) {
		uint8_t byte = *in->at++;
		if (shift == 63 && byte > 1)
			break;
		value |= (uint64_t)(byte & 0x7f) << shift;
		if (byte < 0x80)
			return value;
	}
	cursor_fail(in);
	return 0;
}

const char *cursor_string(struct cursor *in)
{
	size_t length = cursor_at_end(in) ? 0 : strnlen((const char *)in->at, cursor_left(in));
	return cursor_bytes(in, length + 1);
}

struct cursor cursor_take(struct cursor *in, uint64_t size)
{
	const void *bytes = cursor_bytes(in, size);
	struct cursor part = cursor_over(bytes, bytes ? size : 0);
	part.big_endian = in->big_endian;
	part.failed = !bytes;
	return part;
}

struct cursor cursor_slice(const struct cursor *in, uint64_t offset, uint64_t size)
{
	struct cursor whole = *in;
	whole.at = whole.start;
	cursor_bytes(&whole, offset);
	return cursor_take(&whole, size);
}

bool cursor_set_error(const struct cursor *in, GError **error, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	g_autofree char *what = g_strdup_vprintf(format, args);
	va_end(args);
	return fail(error, ERROR_INVALID, "%s at byte %zu", what, cursor_offset(in));
}
