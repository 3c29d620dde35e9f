#include "capture/samplers/heap/decoder.h"

#include <math.h>

#include "capture/target/clock.h"

#define LIMIT_WEIGHT ((double)(UINT64_C(1) << 50)) // bytes that one sample stands for
#define CLOCK_SLACK SECOND
#define CALM (50 * MILLISECOND) // between two steps back towards the period that was asked for

/** One over the chance that the allocation had. */
static double inverse_chance(const struct heap_decoder *decoder, const struct heap_sample *sample)
{
	return ldexp(-1 / expm1(-(double)sample->reach / (double)decoder->period),
		     (int)sample->halvings);
}

static int64_t round_fairly(struct heap_decoder *decoder, double number)
{
	return (int64_t)(number + g_rand_double(decoder->rounding));
}

static void decode_sample(struct heap_decoder *decoder, const struct heap_sample *sample,
			  struct task_event *event)
{
	double blocks = inverse_chance(decoder, sample);
	event->heap.bytes = round_fairly(decoder, blocks * (double)sample->size);
	event->heap.blocks = round_fairly(decoder, blocks);
	event->sample = (struct raw_sample){ .has_copy = true, .cut_length = TRACE_CAPACITY };
	const struct architecture *architecture = decoder->architecture;
	struct machine_state *state = &event->sample.copy;
	state->architecture = architecture;
	for (unsigned number = 0, place = 0; place < HEAP_NR_PRESERVED && number < MAX_REGISTERS;
	     number++)
		if (architecture->preserved >> number & 1)
			machine_set(state, number, sample->preserved[place++]);
	machine_set(state, architecture->pc, sample->pc);
	machine_set(state, architecture->sp, sample->sp);
	state->stack = cursor_over(sample->bytes, sample->stack_size);
	state->stack_address = sample->sp;
	if (sample->has_python)
		event->sample.runtime_data =
			cursor_over(sample->bytes + sample->stack_size,
				    sample->record.nr_bytes - sample->stack_size);
}

static void decode(struct decoder *base, const struct packed_record *packed,
		   struct task_event *event, struct trace *trace)
{
	static const enum heap_event_kind kinds[] = {
		[HEAP_RECORD_ALLOCATION] = HEAP_ALLOCATION,
		[HEAP_RECORD_RELEASE] = HEAP_RELEASE,
		[HEAP_RECORD_HELLO] = HEAP_IN_SIGHT,
		[HEAP_RECORD_OWN_ALLOCATOR] = HEAP_OWN_ALLOCATOR,
	};
	const struct heap_record *record = (const struct heap_record *)packed->bytes;
	*event = (struct task_event){ TASK_HEAP, record->pid, record->tid, NUMBER_UNKNOWN,
				      record->time };
	event->heap = (struct heap_event){ kinds[record->kind], record->address };
	if (record->kind == HEAP_RECORD_ALLOCATION)
		decode_sample((struct heap_decoder *)base, (const void *)record, event);
}

void heap_decoder_init(struct heap_decoder *decoder, struct converter *converter,
		       const char *machine, uint64_t period)
{
	*decoder = (struct heap_decoder){ .base.decode = decode,
					  .converter = converter,
					  .architecture = architecture_find(machine, false),
					  .period = period,
					  .until = UINT64_MAX,
					  .rounding = g_rand_new_with_seed(1) };
}

void heap_decoder_clear(struct heap_decoder *decoder)
{
	g_clear_pointer(&decoder->rounding, g_rand_free);
}

static bool is_sound(const struct heap_decoder *decoder, const struct heap_sample *sample,
		     size_t size)
{
	return sample->record.tid > 0 && sample->record.nr_bytes == size - sizeof(*sample) &&
	       sample->stack_size <= sample->record.nr_bytes && sample->reach &&
	       sample->reach <= sample->size && sample->halvings <= HEAP_MOST_THINNING &&
	       inverse_chance(decoder, sample) * (double)sample->size < LIMIT_WEIGHT;
}

/** Returns a copy of a sound record, or NULL. Only the copy is trusted to stay as it is. */
static GBytes *take_copy(const struct heap_decoder *decoder, const void *bytes, size_t room)
{
	struct heap_record head;
	if (room < sizeof(head))
		return NULL;
	memcpy(&head, bytes, sizeof(head));
	bool is_sample = head.kind == HEAP_RECORD_ALLOCATION;
	uint64_t size =
		is_sample ? sizeof(struct heap_sample) + (uint64_t)head.nr_bytes : sizeof(head);
	if (size > room || head.pid <= 0 || !head.kind || head.kind > HEAP_RECORD_OWN_ALLOCATOR ||
	    head.time > (uint64_t)clock_now() + CLOCK_SLACK)
		return NULL;
	g_autofree struct heap_record *copy = g_memdup2(bytes, size);
	*copy = head;
	if (is_sample && !is_sound(decoder, (const void *)copy, size))
		return NULL;
	return g_bytes_new_take(g_steal_pointer(&copy), size);
}

bool heap_decoder_add(struct heap_decoder *decoder, const void *bytes, size_t size)
{
	g_autoptr(GBytes) copy = take_copy(decoder, bytes, size);
	const struct heap_sample *sample = copy ? g_bytes_get_data(copy, &size) : NULL;
	const struct heap_record *record = (const void *)sample;
	decoder->nr_invalid += !record;
	if (record && record->time <= decoder->until) {
		if (record->kind == HEAP_RECORD_ALLOCATION) {
			decoder->nr_samples++;
			decoder->has_thinned |= sample->halvings || sample->reach < sample->size;
		}
		converter_add_record(decoder->converter,
				     &(struct packed_record){ &decoder->base, (const void *)record,
							      copy, record->time, size },
				     &(struct task_event){ TASK_HEAP, .time = record->time });
	}
	return converter_counts(decoder->converter)->queued_bytes < LIMIT_HEAP_QUEUE;
}

/** Otherwise each round would begin with a burst of samples, and see little of what follows. */
static void steer(struct heap_decoder *decoder, struct mailbox *mailbox, int64_t now)
{
	uint32_t pressure = mailbox_pressure(mailbox);
	uint64_t used = 0;
	for (unsigned shelf = 1; shelf < MAILBOX_NR_SHELVES; shelf++)
		used += (uint64_t)mailbox->cursors[shelf] * mailbox_slot_size(shelf);
	if (pressure)
		decoder->thinning = MIN(decoder->thinning + pressure / 2 + 1, HEAP_MOST_THINNING);
	else if (used < MAILBOX_SHELF_SIZE / 8 && now - decoder->thinned_at >= CALM)
		decoder->thinning = used ? MAX(decoder->thinning, 1) - 1 : decoder->thinning / 2;
	else
		return;
	decoder->thinned_at = now;
	__atomic_store_n(&mailbox->thinning, decoder->thinning, __ATOMIC_RELAXED);
}

void heap_decoder_empty(struct heap_decoder *decoder, struct mailbox *mailbox, int64_t now,
			bool all)
{
	// Part of a round could bring a release without its allocation, so it is all or nothing.
	if (!all && converter_counts(decoder->converter)->queued_bytes >= LIMIT_HEAP_QUEUE)
		return;
	steer(decoder, mailbox, now);
	for (unsigned shelf = 0; shelf < MAILBOX_NR_SHELVES; shelf++) {
		size_t size = mailbox_slot_size(shelf);
		uint8_t *states = mailbox->states[shelf], *end = states + mailbox_nr_slots(shelf);
		for (uint8_t *at = states; (at = memchr(at, SLOT_READY, end - at)); at++) {
			__atomic_thread_fence(__ATOMIC_ACQUIRE);
			heap_decoder_add(decoder, &mailbox->shelves[shelf][(at - states) * size],
					 size);
			__atomic_store_n(at, SLOT_FREE, __ATOMIC_RELEASE);
		}
		__atomic_store_n(&mailbox->cursors[shelf], 0, __ATOMIC_RELAXED);
	}
}
