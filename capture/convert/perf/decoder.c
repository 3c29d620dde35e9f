#include "capture/convert/perf/decoder.h"

#include "base/hash.h"
#include "capture/convert/perf/meaning.h"

// Among the fields that every tracepoint has.
#define TRACE_FLAGS_OFFSET 2
#define TRACE_FLAGS_OF_INTERRUPTS 0x48 // hard ones, and NMI

struct known_attr {
	struct perf_event_attr attr;
	uint32_t event;
};

static const struct known_attr *attr_at(const struct perf_decoder *decoder, uint32_t index)
{
	return &g_array_index(decoder->attrs, struct known_attr, index);
}

static bool find_attr(const struct perf_decoder *decoder, uint64_t id, uint32_t *index)
{
	void *value = NULL;
	bool is_found = g_hash_table_lookup_extended(decoder->attrs_by_id, &id, NULL, &value);
	*index = GPOINTER_TO_UINT(value);
	return is_found;
}

/** Returns by how much a counter has grown since it was last read. */
static uint64_t take_growth(struct perf_decoder *decoder, uint64_t counter, uint64_t value)
{
	uint64_t *last = g_hash_table_lookup(decoder->readings, &counter);
	if (!last) {
		uint64_t *pair = g_memdup2((uint64_t[]){ counter, 0 }, 2 * sizeof(uint64_t));
		last = &pair[1];
		g_hash_table_insert(decoder->readings, pair, last);
	}
	uint64_t growth = value >= *last ? value - *last : value;
	*last = value;
	return growth;
}

/** When a group's leader samples for all, each member's period is what it has counted since. */
static void read_values(struct perf_decoder *decoder, const struct known_attr *leader,
			struct sample_record *sample, struct raw_sample *out)
{
	const struct perf_event_attr *attr = &leader->attr;
	decoder->period = (struct event_value){ leader->event, sample->period };
	out->values = &decoder->period;
	out->nr_values = 1;
	if (cursor_at_end(&sample->readings) || !(attr->read_format & PERF_FORMAT_ID))
		return;
	g_array_set_size(decoder->values, 0);
	uint32_t index;
	for (uint64_t id, value; sample_next_reading(&sample->readings, attr, &id, &value);) {
		if (!find_attr(decoder, id, &index))
			continue;
		uint64_t counter = id ^ (attr->inherit ? (uint64_t)sample->origin.tid << 40 : 0);
		struct event_value growth = { attr_at(decoder, index)->event,
					      take_growth(decoder, counter, value) };
		if (growth.value)
			g_array_append_val(decoder->values, growth);
	}
	out->values = (const struct event_value *)decoder->values->data;
	out->nr_values = decoder->values->len;
}

static struct cursor bytes_of(const struct perf_decoder *decoder, const void *data, size_t size)
{
	struct cursor in = cursor_over(data, size);
	in.big_endian = decoder->big_endian;
	return in;
}

static void read_wake(const struct perf_decoder *decoder, const struct sample_record *sample,
		      struct task_event *out)
{
	struct cursor flags = cursor_slice(&sample->raw, TRACE_FLAGS_OFFSET, 1);
	struct cursor tid = cursor_slice(&sample->raw, decoder->woken_tid_offset, 4);
	out->kind = TASK_WAKE;
	out->wait.facts = (struct wait_facts){
		.woken_tid = (int32_t)cursor_u32(&tid),
		.is_in_interrupt = cursor_u8(&flags) & TRACE_FLAGS_OF_INTERRUPTS,
	};
}

static void decode(struct decoder *base, const struct packed_record *packed, struct task_event *out,
		   struct trace *trace)
{
	struct perf_decoder *decoder = (struct perf_decoder *)base;
	const struct known_attr *known = attr_at(decoder, packed->tag);
	struct cursor in = bytes_of(decoder, packed->bytes, packed->size);
	struct record record;
	record_next(&in, &record);
	struct sample_record sample;
	bool is_sample = record.type == PERF_RECORD_SAMPLE;
	bool ok = is_sample ? sample_record_decode(&record, &known->attr, &sample)
			    : record_origin(&record, &known->attr, &sample.origin);
	out->pid = sample.origin.pid;
	out->tid = sample.origin.tid;
	out->cpu = sample.origin.cpu;
	out->time = sample.origin.time;
	out->kind = ok ? TASK_SAMPLE : TASK_NOTHING;
	if (!is_sample) {
		ok = meaning_of_record(&record, &known->attr, known->event, out);
	} else if (ok) {
		meaning_of_sample(&sample, &known->attr, decoder->architectures, &out->sample,
				  trace);
		read_values(decoder, known, &sample, &out->sample);
		if (decoder->woken_tid_offset && known->event == decoder->wake_event)
			read_wake(decoder, &sample, out);
	}
	decoder->malformed += !ok;
}

void perf_decoder_init(struct perf_decoder *decoder, struct converter *converter,
		       const char *architecture, bool big_endian)
{
	*decoder = (struct perf_decoder){
		.base.decode = decode,
		.converter = converter,
		.big_endian = big_endian,
		.architectures = { architecture_find(architecture, false),
				   architecture_find(architecture, true) },
		.attrs = g_array_new(false, false, sizeof(struct known_attr)),
		.values = g_array_new(false, false, sizeof(struct event_value)),
		.attrs_by_id = g_hash_table_new_full(hash_int64, g_int64_equal, g_free, NULL),
		.readings = g_hash_table_new_full(hash_int64, g_int64_equal, g_free, NULL),
	};
}

void perf_decoder_clear(struct perf_decoder *decoder)
{
	g_clear_pointer(&decoder->attrs, g_array_unref);
	g_clear_pointer(&decoder->values, g_array_unref);
	g_clear_pointer(&decoder->attrs_by_id, g_hash_table_unref);
	g_clear_pointer(&decoder->readings, g_hash_table_unref);
}

void perf_decoder_add_attr(struct perf_decoder *decoder, const struct perf_event_attr *attr,
			   uint32_t event)
{
	g_array_append_vals(decoder->attrs, &(struct known_attr){ *attr, event }, 1);
}

void perf_decoder_add_id(struct perf_decoder *decoder, uint32_t index, uint64_t id)
{
	g_hash_table_insert(decoder->attrs_by_id, g_memdup2(&id, sizeof(id)),
			    GUINT_TO_POINTER(index));
}

/**
 * The kernel tells of a loss in front of the first record that fits again, whose time is a little
 * earlier. The loss began after the record before those in the same ring.
 */
static void watch_for_loss(struct perf_decoder *decoder, const struct record *record,
			   const struct record_origin *origin)
{
	uint64_t ring = origin->cpu >= 0 ? (uint64_t)origin->cpu + 1 : origin->id;
	uint64_t *last = &decoder->ring_times[ring % DECODER_RINGS];
	if (record->type == PERF_RECORD_LOST) {
		decoder->lost_since = ring && *last ? *last + 1 : origin->time;
		decoder->loss_told_at = origin->time;
	} else if (decoder->loss_told_at) {
		uint64_t until = MIN(decoder->loss_told_at, origin->time ?: UINT64_MAX) - 1;
		converter_lose_track(decoder->converter, MIN(decoder->lost_since, until), until);
		decoder->loss_told_at = 0;
	}
	*last = origin->time;
}

/** Returns false if @record is malformed. */
static bool add_record(struct perf_decoder *decoder, const struct record *record,
		       struct packed_record *packed)
{
	// The records that perf makes up have no id, and are laid out like the first event's.
	bool is_sample = record->type == PERF_RECORD_SAMPLE;
	if (!decoder->attrs->len ||
	    (decoder->attrs->len > 1 &&
	     !find_attr(decoder, record_event_id(record, &attr_at(decoder, 0)->attr),
			&packed->tag) &&
	     is_sample))
		return false;
	const struct known_attr *known = attr_at(decoder, packed->tag);
	struct record_origin origin;
	if (!record_origin(record, &known->attr, &origin))
		return false;
	struct task_event event;
	event.kind = TASK_SAMPLE;
	event.time = origin.time;
	if (!is_sample && !meaning_of_record(record, &known->attr, known->event, &event))
		return false;
	if (decoder->loses_mappings)
		watch_for_loss(decoder, record, &origin);
	// Where only samples have times, the order of arrival is all there is to go by.
	packed->time = known->attr.sample_id_all ? origin.time : 0;
	converter_add_record(decoder->converter, packed, &event);
	return true;
}

void perf_decoder_add_records(struct perf_decoder *decoder, GBytes *records)
{
	perf_decoder_add_part(decoder, records, g_bytes_get_data(records, NULL),
			      g_bytes_get_size(records));
}

void perf_decoder_add_part(struct perf_decoder *decoder, GBytes *records, const void *part,
			   size_t size)
{
	struct cursor in = bytes_of(decoder, part, size);
	struct record record;
	for (const uint8_t *start = in.at; record_next(&in, &record); start = in.at) {
		struct packed_record packed = { decoder->front ?: &decoder->base, start, records,
						.size = in.at - start };
		if (!record.type || record.type > LAST_KNOWN_RECORD)
			decoder->unknown++;
		else
			decoder->malformed += !add_record(decoder, &record, &packed);
	}
	decoder->malformed += !cursor_at_end(&in);
}
