// Writing unsigned LEB128 numbers, which base/cursor.h reads, and folding signed ones into them.
#pragma once

#include <glib.h>
#include <stdint.h>

#define VARINT_MAX_SIZE 10

/** Writes @value at @out and returns the byte after it. */
static inline uint8_t *varint_put(uint8_t *out, uint64_t value)
{
	for (; value >= 0x80; value >>= 7)
		*out++ = value | 0x80;
	*out++ = value;
	return out;
}

static inline void varint_append(GByteArray *out, uint64_t value)
{
	uint8_t bytes[VARINT_MAX_SIZE];
	g_byte_array_append(out, bytes, varint_put(bytes, value) - bytes);
}

/** 0, -1, 1, -2... become 0, 1, 2, 3... Unsigned, so that differences may wrap. */
static inline uint64_t zigzag_encode(uint64_t value)
{
	return value << 1 ^ -(value >> 63);
}

static inline uint64_t zigzag_decode(uint64_t code)
{
	return code >> 1 ^ -(code & 1);
}
