#include "capture/runtimes/v8/objects.h"

#define MAP_TYPE 12
#define ARRAY_LENGTH 8
#define WEAK_TAG 2

#define STRING_LENGTH 12
#define STRING_FIRST 16 // its characters, or the string that it refers to
#define STRING_SECOND 24
#define MAX_PIECES 4096
#define MAX_STRING_DEPTH 256
#define UNITS_AT_ONCE (16 * KIB)
#define REPLACEMENT_CHARACTER 0xfffd

// The bits of a string's type.
enum {
	STRING_SEQUENTIAL = 0,
	STRING_CONCATENATED = 1,
	STRING_EXTERNAL = 2,
	STRING_SLICED = 3,
	STRING_THIN = 5,
	STRING_FORM = 7,
	STRING_IS_ONE_BYTE = 8,
	STRING_IS_UNCACHED = 16,
};

struct string_walk {
	const struct v8_reader *reader;
	size_t bytes_left;
	unsigned nr_pieces;
	void (*take)(void *user, const uint16_t *units, size_t count);
	void *user;
};

uint32_t v8_type(const struct v8_reader *reader, uint64_t object)
{
	// The map of a map's map is itself, which no chance bytes imitate.
	uint64_t map = v8_field(reader, object, 0), root = v8_field(reader, map, 0);
	return root && v8_field(reader, root, 0) == root
		       ? v8_number(reader, map, MAP_TYPE, sizeof(uint16_t))
		       : V8_NO_TYPE;
}

uint32_t v8_length(const struct v8_reader *reader, uint64_t array)
{
	uint64_t length = v8_field(reader, array, ARRAY_LENGTH);
	return v8_is_integer(length) ? MAX(v8_integer(length), 0) : 0;
}

uint64_t v8_element(const struct v8_reader *reader, uint64_t array, uint32_t index)
{
	if (index >= v8_length(reader, array))
		return 0;
	return v8_field(reader, array, V8_ARRAY_HEADER + (uint64_t)index * V8_WORD) &
	       ~(uint64_t)WEAK_TAG;
}

GBytes *v8_bytes(const struct v8_reader *reader, uint64_t array, uint32_t header)
{
	uint32_t size = v8_length(reader, array);
	g_autofree void *bytes = size <= LIMIT_V8_TABLE ? g_malloc(size) : NULL;
	return bytes && process_memory_read(reader->host->memory, array - 1 + header, bytes, size)
		       ? g_bytes_new_take(g_steal_pointer(&bytes), size)
		       : g_bytes_new(NULL, 0);
}

int64_t v8_string_length(const struct v8_reader *reader, uint64_t string)
{
	return v8_type(reader, string) < reader->layout->is.first_nonstring_type
		       ? (int64_t)v8_number(reader, string, STRING_LENGTH, sizeof(uint32_t))
		       : -1;
}

static bool take_units(struct string_walk *walk, uint64_t address, unsigned width, uint64_t count)
{
	if (count * width > walk->bytes_left)
		return false;
	walk->bytes_left -= count * width;
	g_autofree uint16_t *units = g_new(uint16_t, MIN(count, UNITS_AT_ONCE));
	for (size_t part; count; count -= part, address += part * width) {
		part = MIN(count, UNITS_AT_ONCE);
		if (!process_memory_read(walk->reader->host->memory, address, units, part * width))
			return false;
		for (size_t i = part; width == 1 && i--;)
			units[i] = ((const uint8_t *)units)[i];
		walk->take(walk->user, units, part);
	}
	return true;
}

static bool take_part(struct string_walk *walk, uint64_t string, uint64_t from, uint64_t count,
		      unsigned depth)
{
	const struct v8_reader *reader = walk->reader;
	int64_t length = v8_string_length(reader, string);
	if (!count)
		return true;
	if (length < 0 || from + count > (uint64_t)length || ++walk->nr_pieces > MAX_PIECES ||
	    ++depth > MAX_STRING_DEPTH)
		return false;
	uint32_t type = v8_type(reader, string);
	unsigned width = type & STRING_IS_ONE_BYTE ? 1 : 2;
	uint64_t first = v8_field(reader, string, STRING_FIRST);
	uint64_t second = v8_field(reader, string, STRING_SECOND);
	switch (type & STRING_FORM) {
	case STRING_SEQUENTIAL:
		return take_units(walk, string - 1 + STRING_FIRST + from * width, width, count);
	case STRING_EXTERNAL:
		return !(type & STRING_IS_UNCACHED) &&
		       take_units(walk, second + from * width, width, count);
	case STRING_SLICED:
		return take_part(walk, first, from + (uint32_t)v8_integer(second), count, depth);
	case STRING_THIN:
		return take_part(walk, first, from, count, depth);
	case STRING_CONCATENATED: {
		int64_t left = v8_string_length(reader, first);
		uint64_t skipped = MIN(from, (uint64_t)left), part = MIN(count, left - skipped);
		return take_part(walk, first, skipped, part, depth) &&
		       take_part(walk, second, from - skipped, count - part, depth);
	}
	default:
		return false;
	}
}

bool v8_string_read(const struct v8_reader *reader, uint64_t string, size_t limit,
		    void (*take)(void *user, const uint16_t *units, size_t count), void *user)
{
	int64_t length = v8_string_length(reader, string);
	struct string_walk walk = { reader, limit, 0, take, user };
	return length >= 0 && take_part(&walk, string, 0, length, 0);
}

void v8_append_utf8(GString *text, const uint16_t *units, size_t count, uint16_t *pending)
{
	for (size_t i = 0; i < count; i++) {
		uint16_t unit = units[i], high = *pending;
		bool is_low = unit >> 10 == 0xdc00 >> 10;
		*pending = unit >> 10 == 0xd800 >> 10 ? unit : 0;
		if (!high != !is_low)
			g_string_append_unichar(text, REPLACEMENT_CHARACTER);
		if (unit < 0x80)
			g_string_append_c(text, (char)unit);
		else if (is_low && high)
			g_string_append_unichar(text,
						0x10000 + ((high & 0x3ff) << 10 | (unit & 0x3ff)));
		else if (!is_low && !*pending)
			g_string_append_unichar(text, unit);
	}
}

struct name {
	GString *text;
	uint16_t pending;
};

static void append_to_name(void *user, const uint16_t *units, size_t count)
{
	struct name *name = user;
	v8_append_utf8(name->text, units, count, &name->pending);
}

char *v8_name(const struct v8_reader *reader, uint64_t string)
{
	struct name name = { g_string_new(NULL) };
	bool is_read = v8_string_length(reader, string) <= LIMIT_V8_NAME &&
		       v8_string_read(reader, string, SIZE_MAX, append_to_name, &name);
	return g_string_free(name.text, !is_read);
}
