#include "base/cursor.h"

#include "base/error.h"
#include "base/text.h"

#define WORD sizeof(uint64_t)
#define HIGH_BITS 0x8080808080808080

// Decodes a number of up to eight bytes without a branch on its length, which could not be
// predicted. A whole word must be readable. Returns the byte after it, or NULL if it is longer.
static inline const uint8_t *varint_in_word(const uint8_t *at, uint64_t *number)
{
	uint64_t word;
	memcpy(&word, at, WORD);
	word = le64toh(word);
	uint64_t ends = ~word & HIGH_BITS;
	if (!ends)
		return NULL;
	word &= (ends - 1) ^ ends;
	word = (word & 0x007f007f007f007f) | (word & 0x7f007f007f007f00) >> 1;
	word = (word & 0x00003fff00003fff) | (word & 0x3fff00003fff0000) >> 2;
	*number = (word & 0x000000000fffffff) | (word & 0x0fffffff00000000) >> 4;
	return at + __builtin_ctzll(ends) / 8 + 1;
}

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

static bool has_high_bit(const uint8_t *bytes, size_t count)
{
	uint64_t any = 0, word;
	for (size_t i = 0; i < count && !(any & HIGH_BITS); i += WORD) {
		memcpy(&word, bytes + i, WORD);
		any |= word;
	}
	return any & HIGH_BITS;
}

void cursor_varints(struct cursor *in, uint64_t *numbers, size_t count)
{
	size_t done = 0;
	if (cursor_left(in) / WORD >= count) {
		const uint8_t *at = in->at, *next;
		if (!has_high_bit(at, count)) {
#pragma GCC unroll 8
			for (; done < count; done++)
				numbers[done] = *at++;
		}
		for (; done < count && (next = varint_in_word(at, &numbers[done])); done++)
			at = next;
		in->at = at;
	}
	for (; done < count; done++)
		numbers[done] = cursor_varint(in);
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
	g_autofree char *what = TEXT_OF_ARGUMENTS(format);
	return fail(error, ERROR_INVALID, "%s at byte %zu", what, cursor_offset(in));
}
