#include "capture/runtimes/v8/positions.h"

#include "base/varint.h"

#define FUNCTION_ENTRY (-1) // the offset from which a table counts
#define SCRIPT_BITS 30
#define INLINING_BITS 16
#define NR_PREFIXES 4 // the first bytecodes, which widen the next one's operands by 2 or 4 in turn

struct v8_position v8_position_unpack(uint64_t bits)
{
	bool is_in_builtin = bits & 1;
	return (struct v8_position){
		is_in_builtin ? -1 : (int32_t)(bits >> 1 & ((1 << SCRIPT_BITS) - 1)) - 1,
		(int32_t)(bits >> (1 + SCRIPT_BITS) & ((1 << INLINING_BITS) - 1)) - 1,
	};
}

GArray *v8_rows_decode(struct cursor table, uint32_t size)
{
	GArray *rows = g_array_new(false, false, sizeof(struct v8_row));
	int64_t offset = FUNCTION_ENTRY;
	uint64_t bits = 0;
	while (!cursor_at_end(&table)) {
		// Its sign tells statements from expressions.
		int64_t step = (int64_t)zigzag_decode(cursor_varint(&table));
		step = step < 0 ? ~step : step;
		bits += zigzag_decode(cursor_varint(&table));
		if (cursor_failed(&table) || step > MIN(size, INT32_MAX) - offset)
			return g_array_set_size(rows, 0);
		offset += step;
		g_array_append_vals(rows, &(struct v8_row){ offset, v8_position_unpack(bits) }, 1);
	}
	return rows;
}

static void skip_bytecode(const struct v8_layout *layout, struct cursor *bytecode)
{
	uint8_t opcode = cursor_u8(bytecode), scale = 0;
	if (opcode < NR_PREFIXES) {
		scale = 1 + opcode % 2;
		opcode = cursor_u8(bytecode);
	}
	cursor_bytes(bytecode, (uint64_t)layout->bytecode_sizes[scale][opcode] - 1);
}

GArray *v8_rows_for_baseline(const struct v8_layout *layout, const GArray *rows,
			     struct cursor bytecode, struct cursor table, uint32_t size)
{
	GArray *result = g_array_new(false, false, sizeof(struct v8_row));
	const struct v8_row *last = NULL;
	uint64_t offset = 0;
	// The first entry is the prologue's.
	for (bool is_prologue = true; !cursor_at_end(&table); is_prologue = false) {
		const struct v8_row *row = v8_row_at(
			rows, is_prologue ? FUNCTION_ENTRY : (int64_t)cursor_offset(&bytecode));
		if (row && row != last)
			g_array_append_vals(result, &(struct v8_row){ offset, row->position }, 1);
		last = row;
		offset += cursor_varint32(&table);
		if (!is_prologue)
			skip_bytecode(layout, &bytecode);
	}
	bool fits = offset <= size && !cursor_failed(&table) && !cursor_failed(&bytecode) &&
		    cursor_at_end(&bytecode);
	return fits ? result : g_array_set_size(result, 0);
}

struct v8_row *v8_row_at(const GArray *rows, int64_t offset)
{
	uint32_t low = 0, high = rows->len;
	while (low < high) {
		uint32_t middle = (low + high) / 2;
		if (g_array_index(rows, struct v8_row, middle).offset <= offset)
			low = middle + 1;
		else
			high = middle;
	}
	return low ? &g_array_index(rows, struct v8_row, low - 1) : NULL;
}
