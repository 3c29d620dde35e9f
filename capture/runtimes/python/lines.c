// CPython describes the encodings in Objects/lnotab_notes.txt and InternalDocs/code_objects.md.
#include "capture/runtimes/python/lines.h"

#define NO_LINE_DELTA (-128)

enum location_form {
	FORM_FIRST_ONE_LINE =
		10, // the lower ones stay on their line, and the next two go on by 1 and 2
	FORM_NO_COLUMNS = 13,
	FORM_LONG = 14,
	FORM_NONE = 15,
};

/** 3.9 has pairs that say how far on the line changes, and by how much. */
static int64_t follow_changes(struct cursor table, int64_t line, int64_t offset, bool is_whole)
{
	while (cursor_left(&table) >= 2) {
		offset -= cursor_u8(&table);
		if (offset < 0)
			return line;
		line += (int8_t)cursor_u8(&table);
	}
	return is_whole ? line : 0;
}

/** 3.10 has pairs of a run's length and the change that leads to its line. */
static int64_t follow_runs(struct cursor table, int64_t line, int64_t offset)
{
	while (cursor_left(&table) >= 2) {
		offset -= cursor_u8(&table);
		int8_t delta = (int8_t)cursor_u8(&table);
		line += delta == NO_LINE_DELTA ? 0 : delta;
		if (offset < 0)
			return line;
	}
	return 0;
}

/** Six bits a byte, the lowest first, and then the sign in the lowest bit. */
static int64_t read_delta(struct cursor *table)
{
	int64_t number = 0;
	for (unsigned shift = 0, byte = 64; byte & 64 && shift < 36; shift += 6) {
		byte = cursor_u8(table);
		number |= (int64_t)(byte & 63) << shift;
	}
	return number & 1 ? -(number >> 1) : number >> 1;
}

/** Later versions have entries, of whose bytes only the first has its top bit set. */
static int64_t follow_locations(struct cursor table, int64_t line, int64_t offset)
{
	while (!cursor_at_end(&table)) {
		unsigned byte = cursor_u8(&table), form = byte >> 3 & 15;
		if (byte < 128)
			continue;
		if (form == FORM_NO_COLUMNS || form == FORM_LONG)
			line += read_delta(&table);
		else if (form >= FORM_FIRST_ONE_LINE && form != FORM_NONE)
			line += form - FORM_FIRST_ONE_LINE;
		offset -= (int64_t)((byte & 7) + 1) * 2;
		if (offset < 0)
			return cursor_failed(&table) ? 0 : line;
	}
	return 0;
}

uint32_t python_line(unsigned minor, struct cursor table, int32_t first_line, int32_t offset,
		     bool is_whole)
{
	int64_t line = offset < 0    ? first_line
		       : minor == 9  ? follow_changes(table, first_line, offset, is_whole)
		       : minor == 10 ? follow_runs(table, first_line, offset)
				     : follow_locations(table, first_line, offset);
	return line > 0 && line <= INT32_MAX ? line : 0;
}
