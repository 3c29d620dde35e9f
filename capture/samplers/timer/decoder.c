#include "capture/samplers/timer/decoder.h"

#include "capture/kernel/features.h"
#include "capture/samplers/timer/exchange.h"

/** The walk along frame pointers that the kernel would have made. */
static struct cursor follow_frame_pointers(struct timer_decoder *decoder,
					   struct machine_state *state)
{
	const struct architecture *architecture = state->architecture;
	size_t length = 0;
	decoder->chain[length++] = state->registers[architecture->pc];
	uint64_t fp = state->registers[architecture->fp], outer, address;
	while (length < TRACE_CAPACITY && machine_read(state, fp, &outer) &&
	       machine_read(state, fp + architecture->word_size, &address)) {
		// A signature is above the 48 bits of an address.
		decoder->chain[length++] =
			architecture->signs_return_addresses ? address << 16 >> 16 : address;
		if (outer <= fp)
			break;
		fp = outer;
	}
	return cursor_over(decoder->chain, length * sizeof(*decoder->chain));
}

static void decode(struct decoder *base, const struct packed_record *packed,
		   struct task_event *event, struct trace *trace)
{
	struct timer_decoder *decoder = (struct timer_decoder *)base;
	const struct timer_record *record = (const struct timer_record *)packed->bytes;
	*event = timer_record_event(record);
	if (record->kind != TASK_SAMPLE)
		return;
	struct raw_sample *sample = &event->sample;
	decoder->weight = (struct event_value){ 0, record->sample.weight };
	*sample = (struct raw_sample){ &decoder->weight, 1, .cut_length = TRACE_CAPACITY };
	const struct architecture *architecture = decoder->architectures[record->sample.is_32_bit];
	if (!record->sample.has_registers || !architecture)
		return;
	struct machine_state *state = &sample->copy;
	state->architecture = architecture;
	for (unsigned i = 0; i < architecture->nr_registers; i++)
		machine_set(state, i, record->sample.registers[i]);
	uint32_t python_size = MIN(record->sample.python_size, record->nr_bytes);
	uint32_t stack_size = record->nr_bytes - python_size;
	state->stack = cursor_over(record->bytes, stack_size);
	state->stack_address = state->registers[architecture->sp];
	sample->has_copy = decoder->call_graph == CALL_GRAPH_DWARF;
	if (sample->has_copy)
		sample->runtime_data = cursor_over(record->bytes + stack_size, python_size);
	else
		sample->chain = follow_frame_pointers(decoder, state);
}

void timer_decoder_init(struct timer_decoder *decoder, enum call_graph_method call_graph)
{
	decoder->base.decode = decode;
	decoder->call_graph = call_graph;
	for (int is_32_bit = 0; is_32_bit < 2; is_32_bit++)
		decoder->architectures[is_32_bit] =
			architecture_find(kernel_features()->system.machine, is_32_bit);
}

void timer_decoder_add_records(struct timer_decoder *decoder, GBytes *block,
			       struct converter *converter)
{
	size_t size;
	const uint8_t *at = g_bytes_get_data(block, &size);
	for (const uint8_t *end = at + size; at < end; at += size) {
		const struct timer_record *record = (const struct timer_record *)at;
		size = timer_record_size(record->nr_bytes);
		struct task_event event = timer_record_event(record);
		converter_add_record(
			converter,
			&(struct packed_record){ &decoder->base, at, block, record->time, size },
			&event);
	}
}
