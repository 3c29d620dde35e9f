#include "capture/runtimes/v8/maglev.h"

#include "base/sorted.h"

#define EXIT_SIZE 4
#define JUMP_SIZE 6

// An exit has four relocations in a row, of four kinds in a row: its position, inlined call, reason
// and number. Each is a kind, a step in the code, and a value.
#define KIND_STEP 4
#define LONG_FORM 3
#define EXIT_RELOCATIONS_SIZE 21

static const struct v8_position unknown = { -1, V8_NOT_INLINED };

static bool is_next_kind(struct cursor *in, uint8_t *kind)
{
	*kind += KIND_STEP;
	return cursor_u8(in) == *kind && !cursor_u8(in);
}

static bool read_exit(struct cursor in, uint32_t number, struct v8_position *position)
{
	uint8_t kind = cursor_u8(&in);
	cursor_u8(&in);
	position->in_script = (int32_t)cursor_u32(&in);
	bool fits = kind % KIND_STEP == LONG_FORM && is_next_kind(&in, &kind);
	position->inlining = (int32_t)cursor_u32(&in);
	return fits && is_next_kind(&in, &kind) && cursor_bytes(&in, 1) &&
	       is_next_kind(&in, &kind) && cursor_u32(&in) == number && !cursor_failed(&in);
}

/** Returns the position of each exit. Relocations are written from the end to the start. */
static GArray *read_exits(struct cursor relocations)
{
	size_t size = cursor_left(&relocations);
	g_autofree uint8_t *bytes = g_malloc(size + 1);
	for (size_t i = 0; i < size; i++)
		bytes[i] = relocations.at[size - 1 - i];
	GArray *exits = g_array_new(false, false, sizeof(struct v8_position));
	struct v8_position position;
	for (size_t i = 0; i + EXIT_RELOCATIONS_SIZE <= size; i++)
		if (read_exit(cursor_over(bytes + i, EXIT_RELOCATIONS_SIZE), exits->len, &position))
			g_array_append_val(exits, position);
	return exits;
}

static bool find_exit(const struct maglev_code *code, const GArray *exits, uint64_t offset,
		      struct v8_position *position)
{
	uint64_t distance = offset - code->first_exit;
	if (distance % EXIT_SIZE || distance / EXIT_SIZE >= exits->len)
		return false;
	*position = g_array_index(exits, struct v8_position, distance / EXIT_SIZE);
	return true;
}

static void add_checks(const struct maglev_code *code, const GArray *exits, GArray *anchors)
{
	for (uint32_t at = 0; at + JUMP_SIZE <= code->first_exit; at++) {
		struct cursor in = cursor_slice(&code->instructions, at, JUMP_SIZE);
		struct v8_row row = { (int32_t)at };
		if (cursor_u8(&in) == 0x0f && cursor_u8(&in) >> 4 == 8 &&
		    find_exit(code, exits, (uint64_t)at + JUMP_SIZE + cursor_u32(&in),
			      &row.position))
			g_array_append_val(anchors, row);
	}
}

static uint64_t read_number(struct cursor *in, unsigned size)
{
	uint64_t number = 0;
	for (unsigned i = 0; i < size; i++)
		number |= (uint64_t)cursor_u8(in) << 8 * i;
	return number;
}

static void add_calls(const struct maglev_code *code, const GArray *exits, GArray *anchors)
{
	struct cursor in = code->safepoints, header = cursor_take(&in, code->safepoints_header);
	uint32_t count = cursor_u32(&header), form = cursor_u32(&header);
	unsigned registers_size = form >> 1 & 7, offset_size = form >> 4 & 7;
	unsigned number_size = form >> 7 & 7;
	for (bool has_exits = form & 1; has_exits && count; count--) {
		uint64_t return_offset = read_number(&in, offset_size);
		cursor_bytes(&in, number_size);
		uint64_t exit = read_number(&in, offset_size) - 1;
		cursor_bytes(&in, 1 + registers_size);
		if (cursor_failed(&in) || return_offset - 1 >= code->first_exit)
			return;
		struct v8_row row = { (int32_t)return_offset - 1, unknown };
		find_exit(code, exits, exit, &row.position);
		g_array_append_val(anchors, row);
	}
}

DEFINE_RISING_ORDER(compare_offsets, struct v8_row, offset)

GArray *v8_rows_for_maglev(const struct maglev_code *code)
{
	GArray *rows = g_array_new(false, false, sizeof(struct v8_row));
	g_autoptr(GArray) exits = read_exits(code->relocations);
	if (!exits->len ||
	    code->first_exit + (uint64_t)exits->len * EXIT_SIZE > cursor_left(&code->instructions))
		return rows;
	add_checks(code, exits, rows);
	add_calls(code, exits, rows);
	// Code that has been given up returns to its exits.
	for (uint32_t i = 0; i < exits->len; i++)
		g_array_append_vals(
			rows,
			&(struct v8_row){ (int32_t)(code->first_exit + i * EXIT_SIZE) - 1,
					  g_array_index(exits, struct v8_position, i) },
			1);
	g_array_sort(rows, compare_offsets);
	struct v8_row *all = (struct v8_row *)rows->data;
	for (uint32_t i = rows->len - 1; i; i--)
		all[i].offset -= (all[i].offset - all[i - 1].offset) / 2;
	return rows;
}
