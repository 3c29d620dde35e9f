#include "capture/unwind/sframe.h"

#include <elf.h>

#define MAGIC 0xdee2
#define FLAG_SORTED 1
#define FLAG_RELATIVE_TO_FIELD 4
#define FUNCTION_REPEATS 0x10 // its rows hold for each of a number of blocks, as in a PLT
#define FUNCTION_IS_SIGNAL 0x80
#define PLT_ENTRY_SIZE 16 // version 1 does not state it
#define MAX_WORDS 15

enum {
	ABI_ARM64_BIG = 1,
	ABI_ARM64,
	ABI_X86_64
};
enum {
	TYPE_DEFAULT,
	TYPE_FLEXIBLE
};

struct table {
	uint64_t address;
	uint8_t version, flags;
	int8_t fixed_fp, fixed_return; // where all functions save them, from the CFA; or 0
	uint32_t nr_functions;
	uint64_t functions_offset;
	struct cursor section, rows;
};

struct function_entry {
	uint64_t start;
	uint32_t size, nr_rows;
	uint8_t info, type, block_size;
	struct cursor rows;
};

struct row {
	uint32_t start;
	bool counts_from_sp;
	unsigned nr_words, word_size;
	int32_t words[MAX_WORDS];
};

static bool read_table(struct cursor in, const struct architecture *architecture,
		       struct table *table)
{
	uint16_t magic = cursor_u16(&in);
	in.big_endian = magic != MAGIC;
	table->version = cursor_u8(&in);
	table->flags = cursor_u8(&in);
	uint8_t abi = cursor_u8(&in);
	table->fixed_fp = (int8_t)cursor_u8(&in);
	table->fixed_return = (int8_t)cursor_u8(&in);
	uint8_t extra_size = cursor_u8(&in);
	table->nr_functions = cursor_u32(&in);
	cursor_u32(&in); // the number of rows
	uint32_t rows_size = cursor_u32(&in), functions_offset = cursor_u32(&in);
	uint32_t rows_offset = cursor_u32(&in);
	cursor_bytes(&in, extra_size);
	table->section = in;
	table->functions_offset = cursor_offset(&in) + (uint64_t)functions_offset;
	table->rows = cursor_slice(&in, cursor_offset(&in) + (uint64_t)rows_offset, rows_size);
	unsigned machine = abi == ABI_X86_64			      ? EM_X86_64
			   : abi == ABI_ARM64 || abi == ABI_ARM64_BIG ? EM_AARCH64
								      : EM_NONE;
	return (magic == MAGIC || magic == GUINT16_SWAP_LE_BE(MAGIC)) && table->version >= 1 &&
	       table->version <= 3 && machine == architecture->machine && !cursor_failed(&in);
}

static bool read_function(const struct table *table, uint32_t index, struct function_entry *entry)
{
	unsigned size = (unsigned[]){ 17, 20, 16 }[table->version - 1];
	uint64_t offset = table->functions_offset + (uint64_t)index * size;
	struct cursor in = cursor_slice(&table->section, offset, size);
	*entry = (struct function_entry){ table->address, .rows = table->rows };
	entry->start += table->version == 3 ? cursor_u64(&in) : (uint64_t)(int32_t)cursor_u32(&in);
	entry->start += table->flags & FLAG_RELATIVE_TO_FIELD ? offset : 0;
	entry->size = cursor_u32(&in);
	cursor_bytes(&entry->rows, cursor_u32(&in));
	if (table->version == 3) {
		entry->nr_rows = cursor_u16(&entry->rows);
		entry->info = cursor_u8(&entry->rows);
		entry->type = cursor_u8(&entry->rows) & 0x1f;
		entry->block_size = cursor_u8(&entry->rows);
	} else {
		entry->nr_rows = cursor_u32(&in);
		entry->info = cursor_u8(&in) & ~FUNCTION_IS_SIGNAL;
		entry->block_size = table->version == 1 ? PLT_ENTRY_SIZE : cursor_u8(&in);
	}
	return !cursor_failed(&in);
}

static bool find_function(const struct table *table, uint64_t address, struct function_entry *entry)
{
	for (uint32_t low = 0, high = table->nr_functions; low < high;) {
		uint32_t index = table->flags & FLAG_SORTED ? low + (high - low) / 2 : low;
		if (!read_function(table, index, entry))
			return false;
		if (address - entry->start < entry->size)
			return true;
		if (table->flags & FLAG_SORTED && address < entry->start)
			high = index;
		else
			low = index + 1;
	}
	return false;
}

/** Reads a number of 1, 2 or 4 bytes, for a @size_code of 0, 1 or 2. */
static uint32_t read_sized(struct cursor *in, unsigned size_code)
{
	if (size_code > 2)
		cursor_fail(in);
	return size_code == 0 ? cursor_u8(in) : size_code == 1 ? cursor_u16(in) : cursor_u32(in);
}

static bool read_row(struct function_entry *entry, struct row *row)
{
	*row = (struct row){ read_sized(&entry->rows, entry->info & 15) };
	uint8_t info = cursor_u8(&entry->rows), size_code = info >> 5 & 3;
	row->counts_from_sp = info & 1;
	row->nr_words = info >> 1 & 15;
	row->word_size = 1 << MIN(size_code, 2);
	unsigned spare_bits = 32 - 8 * row->word_size;
	for (unsigned i = 0; i < row->nr_words; i++)
		row->words[i] =
			(int32_t)(read_sized(&entry->rows, size_code) << spare_bits) >> spare_bits;
	return !cursor_failed(&entry->rows);
}

static struct recipe saved_at(int32_t offset)
{
	return (struct recipe){ .base = offset ? BASE_CFA : BASE_LOST,
				.in_memory = true,
				.offset = offset };
}

/** In a flexible row, a value is a control word and an offset, or a zero that leaves it out. */
static struct recipe read_flexible(const struct row *row, unsigned *next, struct recipe otherwise)
{
	if (*next + 2 > row->nr_words || !row->words[(*next)++])
		return otherwise;
	uint32_t control = row->words[*next - 1] & UINT32_MAX >> (32 - 8 * row->word_size);
	return (struct recipe){ .base = control & 1 ? MIN(control >> 3, BASE_LOST) : BASE_CFA,
				.in_memory = control >> 1 & 1,
				.offset = row->words[(*next)++] };
}

static struct unwind_rule *make_rule(const struct table *table, const struct function_entry *entry,
				     const struct row *row, const struct architecture *architecture)
{
	if (!row->nr_words)
		return unwind_rule_bare(RULE_OUTERMOST);
	struct unwind_rule head = { entry->info & FUNCTION_IS_SIGNAL ? RULE_SIGNAL : RULE_CALL,
				    unwind_return_register(architecture) };
	struct recipe fp = saved_at(table->fixed_fp), pc = saved_at(table->fixed_return);
	unsigned next = 0;
	if (entry->type == TYPE_FLEXIBLE) {
		head.cfa = read_flexible(row, &next, saved_at(0));
		pc = read_flexible(row, &next, pc);
		fp = read_flexible(row, &next, fp);
	} else {
		head.cfa.base = row->counts_from_sp ? architecture->sp : architecture->fp;
		head.cfa.offset = row->words[next++];
		if (!table->fixed_return && next < row->nr_words)
			pc = saved_at(row->words[next++]);
		if (next < row->nr_words)
			fp = saved_at(row->words[next]);
	}
	fp.target = architecture->fp;
	pc.target = head.return_register;
	struct recipe recipes[2];
	if (fp.base != BASE_LOST)
		recipes[head.nr_recipes++] = fp;
	if (pc.base != BASE_LOST)
		recipes[head.nr_recipes++] = pc;
	return unwind_rule_new(&head, recipes, architecture);
}

struct unwind_rule *sframe_rule(struct cursor section, uint64_t address, struct rule_query *query)
{
	struct table table = { address };
	struct function_entry entry;
	if (!read_table(section, query->architecture, &table) ||
	    !find_function(&table, query->address, &entry) || entry.type > TYPE_FLEXIBLE)
		return NULL;
	uint32_t offset = query->address - entry.start, end = entry.size;
	if (entry.info & FUNCTION_REPEATS) {
		if (!entry.block_size)
			return NULL;
		offset %= entry.block_size;
		end = entry.block_size;
	}
	struct row row, found;
	bool has_row = false;
	for (uint32_t i = 0; i < entry.nr_rows; i++) {
		if (!read_row(&entry, &row))
			return NULL;
		if (row.start > offset) {
			end = MIN(end, row.start);
			break;
		}
		found = row;
		has_row = true;
	}
	query->end = query->address - offset + end;
	return has_row ? make_rule(&table, &entry, &found, query->architecture) : NULL;
}
