#include "capture/samplers/perf/shrink.h"

#define WORD sizeof(uint64_t)

static uint64_t sampled_sp(const struct sample_record *sample,
			   const struct architecture *architecture, uint64_t mask)
{
	uint64_t bit = (uint64_t)1 << architecture->sp_bit;
	struct cursor in = sample->registers;
	cursor_bytes(&in, sizeof(uint64_t) * __builtin_popcountll(mask & (bit - 1)));
	return mask & bit ? cursor_u64(&in) : 0;
}

size_t shrink_sample(const struct shrinker *shrinker, const struct perf_event_attr *attr,
		     const struct perf_event_header *record, bool keep_stack, void *out)
{
	struct cursor in = cursor_over(record, record->size);
	in.big_endian = G_BYTE_ORDER == G_BIG_ENDIAN;
	struct record whole;
	struct sample_record sample;
	if (!record_next(&in, &whole) || !sample_record_decode(&whole, attr, &sample) ||
	    cursor_left(&sample.stack_field) <= WORD) {
		memcpy(out, record, record->size);
		return record->size;
	}

	uint64_t kept = keep_stack ? cursor_left(&sample.stack) : 0;
	if (kept && shrinker->architecture)
		kept = stack_tops_needed(
			shrinker->tops, sample.origin.tid,
			sampled_sp(&sample, shrinker->architecture, attr->sample_regs_user),
			&sample.stack);
	// The field is its size, the copy, and how much of that is valid. Records are whole words.
	uint64_t size = (kept + WORD - 1) / WORD * WORD;
	uint8_t *at = mempcpy(out, record, sample.stack_field.at - in.start);
	at = mempcpy(at, &size, WORD);
	at = mempcpy(at, sample.stack.at, size);
	if (size)
		at = mempcpy(at, &kept, WORD);
	at = mempcpy(at, sample.stack_field.end, in.end - sample.stack_field.end);
	struct perf_event_header *header = out;
	header->size = at - (uint8_t *)out;
	return at - (uint8_t *)out;
}
