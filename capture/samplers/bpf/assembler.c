#include "capture/samplers/bpf/assembler.h"

#include "capture/samplers/bpf/hints.h"
#include "capture/samplers/bpf/wait_decoder.h"

// A page that could not be read may be swapped out rather than unused. A return address of zero
// would pass for the end of a stack, and one of these is in no code.
#define HOLE_FILL 0xff

static void forget(struct assembler *assembler)
{
	assembler->time = assembler->chain_size = 0;
	assembler->is_of_go = false;
	g_byte_array_set_size(assembler->python, 0);
	for (size_t i = 0; i < G_N_ELEMENTS(assembler->stacks); i++)
		assembler->stacks[i] = (struct stack_image){ .bytes = assembler->stacks[i].bytes };
}

static void add_bytes(struct stack_image *stack, const struct parcel *parcel, const void *bytes)
{
	if (parcel->offset < stack->size ||
	    parcel->offset > LIMIT_LIVE_STACK - (uint32_t)parcel->size)
		return;
	memset(stack->bytes + stack->size, HOLE_FILL, parcel->offset - stack->size);
	memcpy(stack->bytes + parcel->offset, bytes, parcel->size);
	stack->start = parcel->start;
	stack->sp = parcel->kind == PARCEL_GOROUTINE ? parcel->start : 0;
	stack->pc = parcel->pc;
	stack->link = parcel->link;
	stack->size = parcel->offset + parcel->size;
}

static void add_parcel(struct assembler *assembler, const struct parcel_record *record)
{
	struct parcel parcel = parcel_of(record);
	if (parcel.flags & PARCEL_IS_FIRST || record->start.time != assembler->time ||
	    record->start.tid != assembler->tid)
		forget(assembler);
	assembler->time = record->start.time;
	assembler->tid = record->start.tid;
	assembler->space = parcel.space;
	assembler->is_of_go |= parcel.flags & PARCEL_IS_OF_GO;
	const void *bytes = record->raw + sizeof(parcel);
	if (parcel.kind == PARCEL_PYTHON) {
		if (parcel.offset ==
		    assembler->python->len) // else one was dropped, and it ends there
			g_byte_array_append(assembler->python, bytes, parcel.size);
		return;
	}
	if (parcel.kind != PARCEL_CHAIN) {
		add_bytes(&assembler->stacks[parcel.kind != PARCEL_STACK], &parcel, bytes);
		return;
	}
	assembler->chain_size = MIN(parcel.size, sizeof(assembler->chain));
	memcpy(assembler->chain, bytes, assembler->chain_size);
}

static void complete(const struct assembler *assembler, struct raw_sample *sample)
{
	const struct stack_image *stack = &assembler->stacks[0];
	const struct stack_image *parked = &assembler->stacks[1];
	struct machine_state *copy = &sample->copy;
	uint64_t sp;
	// The two differ if a precise event caught the thread on its way into the kernel.
	if (!copy->architecture || !machine_get(copy, copy->architecture->sp, &sp) ||
	    (stack->size && sp != stack->start))
		return;
	copy->stack = cursor_over(stack->bytes, stack->size);
	copy->parked = (struct parked_stack){ cursor_over(parked->bytes, parked->size),
					      parked->start, parked->sp, parked->pc, parked->link };
	sample->chain = cursor_over(assembler->chain, assembler->chain_size);
	sample->runtime_data = cursor_over(assembler->python->data, assembler->python->len);
}

static bool is_awaited(const struct assembler *assembler, const struct task_event *event)
{
	return (event->kind == TASK_SAMPLE || event->kind == TASK_WAIT ||
		event->kind == TASK_WAKE) &&
	       event->sample.has_copy && event->time == assembler->time &&
	       event->tid == assembler->tid;
}

static void decode(struct decoder *base, const struct packed_record *packed,
		   struct task_event *event, struct trace *trace)
{
	struct assembler *assembler = (struct assembler *)base;
	const struct parcel_record *record = (const void *)packed->bytes;
	if (record->start.header.type != RECORD_PARCEL) {
		assembler->perf->base.decode(&assembler->perf->base, packed, event, trace);
	} else if (parcel_is_report(record)) {
		wait_parcel_decode(record, assembler->perf->architectures, event, trace);
	} else {
		add_parcel(assembler, record);
		event->kind = TASK_NOTHING;
		event->cpu = NUMBER_UNKNOWN;
		event->time = 0;
	}
	if (is_awaited(assembler, event))
		complete(assembler, &event->sample);
}

static void review(struct decoder *base, const struct task_event *event, const struct trace *trace)
{
	struct assembler *assembler = (struct assembler *)base;
	if (!is_awaited(assembler, event))
		return;
	const struct machine_state *last = &event->sample.copy;
	if (last->stack_address && !cursor_at_end(&last->stack))
		hints_learn(assembler->hints, assembler->space, assembler->is_of_go, last, trace);
	forget(assembler);
}

void assembler_init(struct assembler *assembler, struct perf_decoder *perf, struct hints *hints)
{
	*assembler = (struct assembler){ { decode, review }, perf, hints };
	for (size_t i = 0; i < G_N_ELEMENTS(assembler->stacks); i++)
		assembler->stacks[i].bytes = g_malloc(LIMIT_LIVE_STACK);
	assembler->python = g_byte_array_new();
	perf->front = &assembler->base;
}

void assembler_add_records(struct assembler *assembler, GBytes *block)
{
	size_t size;
	const uint8_t *at = g_bytes_get_data(block, &size);
	for (const uint8_t *end = at + size; at < end; at += size) {
		const struct sample_start *record = (const void *)at;
		size = record->header.size;
		if (record->header.type != RECORD_PARCEL) {
			perf_decoder_add_part(assembler->perf, block, at, size);
			continue;
		}
		static const struct task_event part_of_sample = { TASK_SAMPLE };
		struct packed_record packed = { &assembler->base, at, block, record->time, size };
		converter_add_record(assembler->perf->converter, &packed, &part_of_sample);
	}
}
