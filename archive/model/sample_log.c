// A packed block is its length and number of values, a byte each, and then its columns. A column is
// a width, its first number and, for each number, that many low bytes of how it differs (by XOR)
// from the first. Numbers are read and written as whole words, which overlap.
#include "archive/model/sample_log.h"

#include <endian.h>
#include <math.h>

#define WORD sizeof(uint64_t)
#define MAX_PACKED_SIZE (2 * sizeof(struct sample_block))
#define TYPICAL_SAMPLE_SIZE 16

G_STATIC_ASSERT(SAMPLE_BLOCK_LEN <= UINT8_MAX);

static void put_word(uint8_t *out, uint64_t word)
{
	word = htole64(word);
	memcpy(out, &word, WORD);
}

static uint64_t get_word(const uint8_t *in)
{
	uint64_t word;
	memcpy(&word, in, WORD);
	return le64toh(word);
}

static uint8_t *pack_column(uint8_t *out, const uint64_t *column, uint32_t len)
{
	uint64_t first = column[0], varying = 0;
	if (!block_column_is_uniform(column, len))
		for (uint32_t i = 0; i < len; i++)
			varying |= column[i] ^ first;
	unsigned width = varying ? WORD - __builtin_clzll(varying) / 8 : 0;
	*out++ = width;
	put_word(out, first);
	out += WORD;
	for (uint32_t i = 0; width && i < len; i++, out += width)
		put_word(out, column[i] ^ first);
	return out;
}

static const uint8_t *unpack_column(const uint8_t *in, uint64_t *column, uint32_t len)
{
	unsigned width = *in++;
	uint64_t first = get_word(in);
	in += WORD;
	if (!width) {
		// All of it, because a fixed length lets the compiler use vectors.
		for (uint32_t i = 0; i < SAMPLE_BLOCK_LEN; i++)
			column[i] = first;
		return in;
	}
	uint64_t mask = UINT64_MAX >> 8 * (WORD - width);
	for (uint32_t i = 0; i < len; i++, in += width)
		column[i] = first ^ (get_word(in) & mask);
	return in;
}

static void pack_block(struct sample_log *log, const struct sample_block *block)
{
	if (log->borrows_bytes) {
		log->bytes = g_memdup2(log->bytes, log->nr_bytes);
		log->capacity = log->nr_bytes;
		log->borrows_bytes = false;
	}
	if (log->capacity - log->nr_bytes < MAX_PACKED_SIZE) {
		log->capacity = 2 * MAX(log->capacity, MAX_PACKED_SIZE);
		log->bytes = g_realloc(log->bytes, log->capacity);
	}
	uint8_t *out = log->bytes + log->nr_bytes;
	*out++ = block->len;
	*out++ = block->nr_values;
	for (uint32_t i = 0; i < BLOCK_FIRST_VALUE + block->nr_values; i++)
		out = pack_column(out, block->columns[i], block->len);
	log->size = log->nr_bytes = out - log->bytes;
	log->len = log->nr_packed += block->len;
}

/** Returns the offset of the next block. */
static size_t unpack_block(const struct sample_log *log, size_t offset, struct sample_block *block)
{
	const uint8_t *in = log->bytes + offset;
	block->len = *in++;
	block->nr_values = *in++;
	for (uint32_t i = 0; i < BLOCK_FIRST_VALUE + block->nr_values; i++)
		in = unpack_column(in, block->columns[i], block->len);
	uint64_t *stacks = block->columns[BLOCK_STACK];
	for (uint32_t i = 0; offset < log->renumbered_bytes && i < block->len; i++)
		stacks[i] = log->stack_ids[stacks[i]];
	return in - log->bytes;
}

static void pack_open_block(struct sample_log *log)
{
	if (log->len == log->nr_packed)
		return;
	pack_block(log, log->open);
	log->open->len = log->open->nr_values = 0;
}

void sample_log_clear(struct sample_log *log)
{
	if (!log->borrows_bytes)
		g_free(log->bytes);
	g_free(log->open);
	if (!log->borrows_ids)
		g_free(log->stack_ids);
	*log = (struct sample_log){ 0 };
}

void sample_log_borrow(struct sample_log *log, const struct sample_log *lender)
{
	*log = *lender;
	log->open = g_memdup2(lender->open, sizeof(*lender->open));
	log->borrows_bytes = true;
	log->borrows_ids = lender->stack_ids;
}

void sample_log_add(struct sample_log *log, const struct sample *sample, uint32_t nr_values)
{
	struct sample_block *block = log->open = log->open ?: g_new0(struct sample_block, 1);
	uint64_t(*columns)[SAMPLE_BLOCK_LEN] = block->columns;
	uint32_t row = block->len++, has = sample->has & SAMPLE_FIELDS;
	columns[BLOCK_SERIES][row] = sample->series;
	columns[BLOCK_STACK][row] = sample->stack;
	columns[BLOCK_THREAD][row] = sample->thread;
	columns[BLOCK_LABELS][row] = sample->labels;
	columns[BLOCK_HAS][row] = has;
	columns[BLOCK_CPU][row] = has & SAMPLE_HAS_CPU ? sample->cpu : 0;
	columns[BLOCK_TIME][row] = has & SAMPLE_HAS_TIME ? sample->time : 0;
	columns[BLOCK_DURATION][row] = has & SAMPLE_HAS_DURATION ? sample->duration : 0;
	columns[BLOCK_COUNT][row] = sample->count;
	columns[BLOCK_NR_VALUES][row] = nr_values;
	for (; block->nr_values < nr_values; block->nr_values++)
		memset(columns[BLOCK_FIRST_VALUE + block->nr_values], 0, sizeof(*columns));
	log->magnitude += fabs((double)sample->count);
	for (uint32_t i = 0; i < nr_values; i++) {
		columns[BLOCK_FIRST_VALUE + i][row] = sample->values[i];
		log->magnitude += fabs((double)sample->values[i]);
	}
	log->len++;
	log->size += TYPICAL_SAMPLE_SIZE;
	if (block->len == SAMPLE_BLOCK_LEN)
		pack_open_block(log);
}

static double column_magnitude(const uint64_t *column, uint32_t len)
{
	if (block_column_is_uniform(column, len))
		return len * fabs((double)(int64_t)column[0]);
	double sum = 0;
	for (uint32_t i = 0; i < len; i++)
		sum += fabs((double)(int64_t)column[i]);
	return sum;
}

void sample_log_add_block(struct sample_log *log, const struct sample_block *block)
{
	pack_open_block(log);
	pack_block(log, block);
	log->magnitude += column_magnitude(block->columns[BLOCK_COUNT], block->len);
	for (uint32_t i = 0; i < block->nr_values; i++)
		log->magnitude +=
			column_magnitude(block->columns[BLOCK_FIRST_VALUE + i], block->len);
}

void sample_log_renumber_stacks(struct sample_log *log, uint32_t *ids)
{
	for (uint32_t i = 0; i < log->len - log->nr_packed; i++)
		log->open->columns[BLOCK_STACK][i] = ids[log->open->columns[BLOCK_STACK][i]];
	if (log->stack_ids) { // only one renumbering can be pending
		struct sample_log settled = { .magnitude = log->magnitude };
		struct sample_block block;
		for (size_t offset = 0; offset < log->nr_bytes; pack_block(&settled, &block))
			offset = unpack_block(log, offset, &block);
		settled.len = log->len;
		settled.open = g_steal_pointer(&log->open);
		sample_log_clear(log);
		*log = settled;
	}
	log->stack_ids = ids;
	log->renumbered_bytes = log->nr_bytes;
}

void sample_log_rewind(struct sample_log *log, const struct sample_log *earlier)
{
	uint32_t nr_open = earlier->len - earlier->nr_packed;
	// The samples that were open then begin the block that was packed next.
	if (nr_open && log->nr_bytes > earlier->nr_bytes)
		unpack_block(log, earlier->nr_bytes, log->open);
	if (log->open)
		log->open->len = nr_open;
	log->len = earlier->len;
	log->size = earlier->size;
	log->magnitude = earlier->magnitude;
	log->nr_bytes = earlier->nr_bytes;
	log->nr_packed = earlier->nr_packed;
}

void sample_reader_init(struct sample_reader *reader, const struct sample_log *log)
{
	*reader = (struct sample_reader){ .log = log };
}

bool sample_reader_refill(struct sample_reader *reader)
{
	const struct sample_log *log = reader->log;
	if (reader->offset < log->nr_bytes) {
		reader->offset = unpack_block(log, reader->offset, &reader->block);
	} else if (reader->offset == log->nr_bytes && log->len > log->nr_packed) {
		reader->block = *log->open;
		reader->offset = SIZE_MAX;
	} else {
		return false;
	}
	reader->next = 0;
	return true;
}
