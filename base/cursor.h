// The one bounds-checked reader of binary input. After its first failure every read gives zero or
// NULL and the cursor is at its end, so a parser may read a whole record and check once.
#pragma once

#include <endian.h>
#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

struct cursor {
	const uint8_t *start, *at, *end;
	bool big_endian; // of the fixed-width reads
	bool failed;
};

static inline struct cursor cursor_over(const void *data, size_t size)
{
	const uint8_t *start = data ? data : (const void *)"";
	return (struct cursor){ .start = start, .at = start, .end = start + size };
}

/** @bytes may be NULL, and must outlast the cursor. */
static inline struct cursor cursor_of_bytes(GBytes *bytes)
{
	size_t size = 0;
	const void *data = bytes ? g_bytes_get_data(bytes, &size) : NULL;
	return cursor_over(data, size);
}

static inline size_t cursor_left(const struct cursor *in)
{
	return in->end - in->at;
}

static inline size_t cursor_offset(const struct cursor *in)
{
	return in->at - in->start;
}

static inline bool cursor_at_end(const struct cursor *in)
{
	return in->at == in->end;
}

static inline bool cursor_failed(const struct cursor *in)
{
	return in->failed;
}

static inline void cursor_fail(struct cursor *in)
{
	in->failed = true;
	in->end = in->at;
}

/** Steps over @size bytes and returns them, or NULL. They may be unaligned. */
static inline const void *cursor_bytes(struct cursor *in, uint64_t size)
{
	if (G_UNLIKELY(size > cursor_left(in) || in->failed)) {
		cursor_fail(in);
		return NULL;
	}
	in->at += size;
	return in->at - size;
}

static inline uint8_t cursor_u8(struct cursor *in)
{
	const uint8_t *byte = cursor_bytes(in, 1);
	return byte ? *byte : 0;
}

#define CURSOR_DEFINE_READ(bits)                                                                   \
	static inline uint##bits##_t cursor_u##bits(struct cursor *in)                             \
	{                                                                                          \
		uint##bits##_t value = 0;                                                          \
		const void *bytes = cursor_bytes(in, sizeof(value));                               \
		if (bytes)                                                                         \
			memcpy(&value, bytes, sizeof(value));                                      \
		return in->big_endian ? be##bits##toh(value) : le##bits##toh(value);               \
	}
CURSOR_DEFINE_READ(16) // cursor_u16
CURSOR_DEFINE_READ(32) // cursor_u32
CURSOR_DEFINE_READ(64) // cursor_u64

/** Reads a word of @size bytes: 4 or 8. */
static inline uint64_t cursor_word(struct cursor *in, unsigned size)
{
	return size == 8 ? cursor_u64(in) : cursor_u32(in);
}

uint64_t cursor_long_varint(struct cursor *in);

/** Reads an unsigned LEB128 number. */
static inline uint64_t cursor_varint(struct cursor *in)
{
	if (G_LIKELY(in->at < in->end && *in->at < 0x80))
		return *in->at++;
	return cursor_long_varint(in);
}

/** Like cursor_varint(), failing on a number that needs more than 32 bits. */
static inline uint32_t cursor_varint32(struct cursor *in)
{
	uint64_t value = cursor_varint(in);
	if (G_LIKELY(value <= UINT32_MAX))
		return value;
	cursor_fail(in);
	return 0;
}

/** Reads @count numbers as cursor_varint() does, but faster. */
void cursor_varints(struct cursor *in, uint64_t *numbers, size_t count);

/** Steps over a NUL-terminated string and returns it, or NULL. */
const char *cursor_string(struct cursor *in);

/** Steps over @size bytes and returns a cursor on them. If they are not there, both fail. */
struct cursor cursor_take(struct cursor *in, uint64_t size);

/** Returns a cursor on @size bytes at @offset from the start of @in; failed if out of range. */
struct cursor cursor_slice(const struct cursor *in, uint64_t offset, uint64_t size);

/** Sets @error to ERROR_INVALID, with the message and the cursor's offset. Returns false. */
bool cursor_set_error(const struct cursor *in, GError **error, const char *format, ...)
	G_GNUC_PRINTF(3, 4);
