#include "archive/elf/go_table.h"

#include "base/varint.h"

#define ABSENT UINT32_MAX
#define LIST_ENTRY_SIZE 8
#define INLINE_INDEXES 2 // among a function's tables of values
#define INLINE_TREE 3	 // among its other data

static struct cursor rest_from(const struct cursor *part, uint64_t offset)
{
	return cursor_slice(part, offset, cursor_left(part) - offset);
}

static uint32_t number_at(const struct cursor *part, uint64_t offset)
{
	struct cursor in = cursor_slice(part, offset, sizeof(uint32_t));
	uint32_t number = cursor_u32(&in);
	return cursor_failed(&in) ? ABSENT : number;
}

/** Returns NULL unless a string starts at @offset. */
static const char *string_at(const struct cursor *part, uint32_t offset)
{
	if (offset >= cursor_left(part) || (offset && part->at[offset - 1]))
		return NULL;
	struct cursor in =
		cursor_slice(part, offset, MIN(cursor_left(part) - offset, LIMIT_NAME_LENGTH));
	return cursor_string(&in);
}

bool go_table_open(struct go_table *table, const struct go_module *module, const void *bytes)
{
	struct cursor whole = cursor_over(bytes, module->table_size);
	whole.big_endian = module->big_endian;
	struct cursor header = whole;
	*table = (struct go_table){ module->text };
	table->has_start_lines = cursor_u32(&header) == GO_MAGIC_1_20;
	cursor_u16(&header);
	table->instruction_unit = cursor_u8(&header);
	unsigned word = cursor_u8(&header);
	uint64_t count = cursor_word(&header, word);
	cursor_bytes(&header, 2 * word); // the number of files, and in some releases the text
	struct cursor *parts[] = { &table->names, &table->units, &table->files, &table->values,
				   &table->functions };
	for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
		*parts[i] = rest_from(&whole, cursor_word(&header, word));
	if (cursor_failed(&header) || count >= cursor_left(&table->functions) / LIST_ENTRY_SIZE)
		return false;
	table->nr_functions = count;
	// One more start closes the list. It is elsewhere if a linker has moved parts of the code.
	return number_at(&table->functions, count * LIST_ENTRY_SIZE) == module->text_size;
}

bool go_table_function(const struct go_table *table, uint32_t index, struct go_function *function)
{
	struct cursor list = rest_from(&table->functions, (uint64_t)index * LIST_ENTRY_SIZE);
	uint32_t start = cursor_u32(&list);
	struct cursor in = rest_from(&table->functions, cursor_u32(&list));
	uint32_t end = cursor_u32(&list);
	if (index >= table->nr_functions || cursor_u32(&in) != start || end < start)
		return false;
	*function = (struct go_function){ table->text + start, table->text + end,
					  string_at(&table->names, cursor_u32(&in)) };
	cursor_bytes(&in, 8); // its arguments and deferred calls
	function->frame_sizes = cursor_u32(&in);
	function->files = cursor_u32(&in);
	function->lines = cursor_u32(&in);
	uint32_t nr_value_tables = cursor_u32(&in);
	function->unit = cursor_u32(&in);
	function->line = table->has_start_lines ? cursor_u32(&in) : 0;
	cursor_u8(&in); // a role, which each release numbers anew
	function->flags = cursor_u8(&in);
	cursor_u8(&in);
	unsigned nr_data = cursor_u8(&in);
	struct cursor value_tables = cursor_take(&in, (uint64_t)nr_value_tables * 4);
	struct cursor data = cursor_take(&in, nr_data * 4);
	function->inline_indexes = number_at(&value_tables, INLINE_INDEXES * 4);
	function->inline_tree = number_at(&data, INLINE_TREE * 4);
	return function->name && !cursor_failed(&in);
}

bool go_table_find(const struct go_table *table, uint64_t address, struct go_function *function)
{
	uint32_t low = 0, high = table->nr_functions;
	while (high - low > 1) {
		uint32_t middle = low + (high - low) / 2;
		if (number_at(&table->functions, (uint64_t)middle * LIST_ENTRY_SIZE) <=
		    address - table->text)
			low = middle;
		else
			high = middle;
	}
	return go_table_function(table, low, function) && address >= function->start &&
	       address < function->end;
}

/** Each step is a change of the value, in zigzag form, and how far it holds. -1 is no value. */
static int32_t value_at(const struct go_table *table, const struct go_function *function,
			uint32_t values, uint64_t address)
{
	struct cursor in = rest_from(&table->values, values);
	uint32_t value = ABSENT;
	uint64_t end = function->start;
	for (unsigned i = 0; values && i < LIMIT_GO_STEPS; i++) {
		uint32_t change = cursor_varint32(&in);
		end += (uint64_t)cursor_varint32(&in) * table->instruction_unit;
		if ((!change && i) || cursor_failed(&in))
			break;
		value += zigzag_decode(change);
		if (address < end)
			return value;
	}
	return -1;
}

int32_t go_table_frame_size(const struct go_table *table, const struct go_function *function,
			    uint64_t address)
{
	return value_at(table, function, function->frame_sizes, address);
}

uint32_t go_table_line(const struct go_table *table, const struct go_function *function,
		       uint64_t address)
{
	int32_t line = value_at(table, function, function->lines, address);
	return MAX(line, 0);
}

static const char *file_at(const struct go_table *table, const struct go_function *function,
			   uint64_t address)
{
	int32_t index = value_at(table, function, function->files, address);
	uint64_t entry = ((uint64_t)function->unit + index) * 4;
	return index < 0 ? NULL : string_at(&table->files, number_at(&table->units, entry));
}

/** Names @scope, and returns an address that has the place of the call. */
static uint64_t read_inlined_call(const struct go_table *table, const struct go_function *function,
				  const struct cursor *tree, uint64_t index, struct go_scope *scope)
{
	uint64_t name = table->has_start_lines ? index * 16 + 4 : index * 20 + 12;
	scope->name = string_at(&table->names, number_at(tree, name));
	scope->start_line = table->has_start_lines ? number_at(tree, name + 8) : 0;
	return function->start + number_at(tree, name + 4);
}

unsigned go_table_scopes(const struct go_table *table, const struct go_function *function,
			 uint64_t address, struct cursor function_data, struct go_scope *scopes)
{
	function_data.big_endian = table->functions.big_endian;
	const struct cursor tree = rest_from(&function_data, function->inline_tree);
	int32_t inner = INT32_MAX;
	for (unsigned count = 0; count < LIMIT_INLINE_DEPTH;) {
		struct go_scope *scope = &scopes[count++];
		*scope = (struct go_scope){ function->name, file_at(table, function, address),
					    function->line,
					    go_table_line(table, function, address) };
		int32_t index = value_at(table, function, function->inline_indexes, address);
		if (index < 0)
			return count;
		address = read_inlined_call(table, function, &tree, index, scope);
		// Callers come first in the tree.
		if (index >= inner || !scope->name || address >= function->end)
			break;
		inner = index;
	}
	return 0;
}
