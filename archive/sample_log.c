#include "archive/sample_log.h"

#include "base/varint.h"

// A record is varints: one of flags and the number of values, then the fields that the flags
// announce, then the values. The low flags are those of enum sample_field.
enum {
	SAMPLE_FIELDS = SAMPLE_HAS_TIME | SAMPLE_HAS_DURATION | SAMPLE_HAS_CPU,
	HAS_LABELS = 1 << 3,
	HAS_COUNT = 1 << 4, // other than 1
	NR_VALUES_SHIFT = 5,
	MAX_RECORD_SIZE = (9 + LIMIT_SERIES_VALUES) * VARINT_MAX_SIZE,
};

void sample_log_clear(struct sample_log *log)
{
	g_free(log->bytes);
	*log = (struct sample_log){ 0 };
}

void sample_log_add(struct sample_log *log, const struct sample *sample, uint32_t nr_values)
{
	if (log->capacity - log->size < MAX_RECORD_SIZE) {
		log->capacity = MAX(2 * log->capacity, 4 * KIB);
		log->bytes = g_realloc(log->bytes, log->capacity);
	}
	unsigned flags = (sample->has & SAMPLE_FIELDS) | (sample->labels ? HAS_LABELS : 0) |
			 (sample->count != 1 ? HAS_COUNT : 0);
	uint8_t *out = varint_put(log->bytes + log->size, flags | nr_values << NR_VALUES_SHIFT);
	out = varint_put(out, sample->series);
	out = varint_put(out, sample->stack);
	out = varint_put(out, sample->thread);
	if (flags & SAMPLE_HAS_TIME) {
		out = varint_put(out, zigzag_encode((uint64_t)sample->time - log->last_time));
		log->last_time = sample->time;
	}
	if (flags & SAMPLE_HAS_DURATION)
		out = varint_put(out, sample->duration);
	if (flags & SAMPLE_HAS_CPU)
		out = varint_put(out, sample->cpu);
	if (flags & HAS_LABELS)
		out = varint_put(out, sample->labels);
	if (flags & HAS_COUNT)
		out = varint_put(out, sample->count);
	for (uint32_t i = 0; i < nr_values; i++)
		out = varint_put(out, zigzag_encode(sample->values[i]));
	log->size = out - log->bytes;
	log->len++;
}

void sample_log_rewind(struct sample_log *log, const struct sample_log *earlier)
{
	log->len = earlier->len;
	log->size = earlier->size;
	log->last_time = earlier->last_time;
}

void sample_reader_init(struct sample_reader *reader, const struct sample_log *log)
{
	*reader = (struct sample_reader){ .in = cursor_over(log->bytes, log->size) };
}

// The log is our own, so its numbers need no checks.
static inline uint64_t next_number(const uint8_t **at)
{
	uint64_t value = 0;
	for (unsigned shift = 0;; shift += 7) {
		uint8_t byte = *(*at)++;
		value |= (uint64_t)(byte & 0x7f) << shift;
		if (byte < 0x80)
			return value;
	}
}

bool sample_reader_next(struct sample_reader *reader)
{
	if (cursor_at_end(&reader->in))
		return false;
	const uint8_t *at = reader->in.at;
	struct sample *sample = &reader->sample;
	unsigned flags = next_number(&at);
	sample->has = flags & SAMPLE_FIELDS;
	sample->series = next_number(&at);
	sample->stack = next_number(&at);
	sample->thread = next_number(&at);
	sample->time = 0;
	if (flags & SAMPLE_HAS_TIME)
		sample->time = reader->last_time += zigzag_decode(next_number(&at));
	sample->duration = flags & SAMPLE_HAS_DURATION ? next_number(&at) : 0;
	sample->cpu = flags & SAMPLE_HAS_CPU ? next_number(&at) : 0;
	sample->labels = flags & HAS_LABELS ? next_number(&at) : 0;
	sample->count = flags & HAS_COUNT ? next_number(&at) : 1;
	reader->nr_values = flags >> NR_VALUES_SHIFT;
	for (uint32_t i = 0; i < reader->nr_values; i++)
		reader->values[i] = zigzag_decode(next_number(&at));
	sample->values = reader->values;
	reader->in.at = at;
	return true;
}
