// Reads the objects of V8's heap. Each is given as V8 refers to it: its address, plus one.
#pragma once

#include "capture/runtimes/v8/layout.h"
#include "capture/unwind/runtime_host.h"

#define V8_WORD 8
#define V8_NO_TYPE UINT32_MAX
#define V8_ARRAY_HEADER 16

#define LIMIT_V8_NAME 1024	   // characters
#define LIMIT_V8_SOURCE (24 * MIB) // bytes of a script whose lines are counted
#define LIMIT_V8_TABLE (4 * MIB)   // bytes of a function's bytecode, or of its positions

struct v8_reader {
	const struct v8_layout *layout;
	struct runtime_host *host;
};

static inline bool v8_is_object(uint64_t value)
{
	return value % V8_WORD == 1 && value >> 47 == 0 && value >> 16;
}

static inline bool v8_is_integer(uint64_t value)
{
	return !(uint32_t)value;
}

static inline int32_t v8_integer(uint64_t value)
{
	return (int32_t)(value >> 32);
}

/** The @size bytes at @offset, or 0 if @object is none or cannot be read. */
static inline uint64_t v8_number(const struct v8_reader *reader, uint64_t object, uint64_t offset,
				 unsigned size)
{
	return v8_is_object(object)
		       ? process_memory_number(reader->host->memory, object - 1 + offset, size)
		       : 0;
}

static inline uint64_t v8_field(const struct v8_reader *reader, uint64_t object, uint64_t offset)
{
	return v8_number(reader, object, offset, V8_WORD);
}

/** The instance type, or V8_NO_TYPE. */
uint32_t v8_type(const struct v8_reader *reader, uint64_t object);

/** Of any kind of array, and of bytecode. It is 0 for what has no such length. */
uint32_t v8_length(const struct v8_reader *reader, uint64_t array);

/** An element of an array, with a weak reference made strong, or 0. */
uint64_t v8_element(const struct v8_reader *reader, uint64_t array, uint32_t index);

/** The bytes of an array, which begin at @header. They are empty if it is no such thing. */
GBytes *v8_bytes(const struct v8_reader *reader, uint64_t array, uint32_t header);

/** The number of UTF-16 units in a string, or -1 if it is none. */
int64_t v8_string_length(const struct v8_reader *reader, uint64_t string);

/**
 * Gives @take the units of @string, piece by piece. Returns false unless that was all of them,
 * in at most @limit bytes.
 */
bool v8_string_read(const struct v8_reader *reader, uint64_t string, size_t limit,
		    void (*take)(void *user, const uint16_t *units, size_t count), void *user);

/** Appends @count units as UTF-8. *@pending carries half a surrogate pair between calls. */
void v8_append_utf8(GString *text, const uint16_t *units, size_t count, uint16_t *pending);

/** A string of up to LIMIT_V8_NAME units as UTF-8, which the caller frees, or NULL. */
char *v8_name(const struct v8_reader *reader, uint64_t string);
