#include "capture/convert/perf/record.h"

#define WORD sizeof(uint64_t)
#define BRANCH_ENTRY_SIZE (3 * WORD)
#define BRANCH_HAS_COUNTERS (1U << 19) // PERF_SAMPLE_BRANCH_COUNTERS, since Linux 6.8

#define TRAILER_FIELDS                                                                             \
	(PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID |             \
	 PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER)

static size_t size_of_words(uint64_t fields)
{
	return WORD * __builtin_popcountll(fields);
}

static struct cursor take_array(struct cursor *in, uint64_t count, size_t element_size)
{
	return cursor_take(in, count > UINT16_MAX ? UINT64_MAX : count * element_size);
}

static uint64_t read_if(struct cursor *in, uint64_t present)
{
	return present ? cursor_u64(in) : 0;
}

bool record_next(struct cursor *in, struct record *record)
{
	struct cursor rest = *in;
	record->type = cursor_u32(&rest);
	record->misc = cursor_u16(&rest);
	uint16_t size = cursor_u16(&rest);
	if (size < sizeof(struct perf_event_header))
		return false;
	record->body = cursor_take(&rest, size - sizeof(struct perf_event_header));
	if (cursor_failed(&rest))
		return false;
	*in = rest;
	return true;
}

uint64_t record_event_id(const struct record *record, const struct perf_event_attr *attr)
{
	bool is_sample = record->type == PERF_RECORD_SAMPLE;
	if (attr->sample_type & PERF_SAMPLE_IDENTIFIER && (is_sample || attr->sample_id_all)) {
		size_t offset = is_sample ? 0 : cursor_left(&record->body) - WORD;
		struct cursor id = cursor_slice(&record->body, offset, WORD);
		return cursor_u64(&id);
	}
	struct record_origin origin;
	return record_origin(record, attr, &origin) ? origin.id : 0;
}

static const struct record_origin unknown_origin = {
	.pid = NUMBER_UNKNOWN,
	.tid = NUMBER_UNKNOWN,
	.cpu = NUMBER_UNKNOWN,
};

/** Reads the run of fields that samples share with the trailer of other records. */
static void read_origin(struct cursor *in, uint64_t fields, struct record_origin *origin)
{
	*origin = unknown_origin;
	if (fields & PERF_SAMPLE_TID) {
		origin->pid = cursor_u32(in);
		origin->tid = cursor_u32(in);
	}
	origin->time = read_if(in, fields & PERF_SAMPLE_TIME);
	read_if(in, fields & PERF_SAMPLE_ADDR);
	origin->id = read_if(in, fields & PERF_SAMPLE_ID);
	read_if(in, fields & PERF_SAMPLE_STREAM_ID);
	if (fields & PERF_SAMPLE_CPU) {
		origin->cpu = cursor_u32(in);
		cursor_u32(in);
	}
}

bool record_origin(const struct record *record, const struct perf_event_attr *attr,
		   struct record_origin *origin)
{
	struct cursor in = record->body;
	uint64_t fields = attr->sample_type;
	if (record->type == PERF_RECORD_SAMPLE) {
		cursor_bytes(&in,
			     size_of_words(fields & (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP)));
	} else {
		fields &= attr->sample_id_all ? TRAILER_FIELDS : 0;
		cursor_bytes(&in, (uint64_t)cursor_left(&in) - size_of_words(fields));
	}
	read_origin(&in, fields, origin);
	return !cursor_failed(&in);
}

static size_t size_of_times(uint64_t format)
{
	return size_of_words(format &
			     (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING));
}

static struct cursor take_readings(struct cursor *in, uint64_t format)
{
	size_t size = WORD + size_of_words(format & (PERF_FORMAT_ID | PERF_FORMAT_LOST));
	if (!(format & PERF_FORMAT_GROUP))
		return cursor_take(in, size + size_of_times(format));
	uint64_t count = cursor_u64(in);
	cursor_bytes(in, size_of_times(format));
	return take_array(in, count, size);
}

bool sample_next_reading(struct cursor *readings, const struct perf_event_attr *attr, uint64_t *id,
			 uint64_t *value)
{
	*value = cursor_u64(readings);
	if (!(attr->read_format & PERF_FORMAT_GROUP))
		cursor_bytes(readings, size_of_times(attr->read_format));
	*id = read_if(readings, attr->read_format & PERF_FORMAT_ID);
	read_if(readings, attr->read_format & PERF_FORMAT_LOST);
	return !cursor_failed(readings);
}

static void skip_branches(struct cursor *in, uint64_t branch_fields)
{
	uint64_t count = cursor_u64(in);
	read_if(in, branch_fields & PERF_SAMPLE_BRANCH_HW_INDEX);
	take_array(in, count, BRANCH_ENTRY_SIZE + (branch_fields & BRANCH_HAS_COUNTERS ? WORD : 0));
}

static void read_stack(struct cursor *in, struct sample_record *sample)
{
	struct cursor field = *in;
	uint64_t size = cursor_u64(in);
	if (size) {
		struct cursor copy = cursor_take(in, size);
		uint64_t valid = cursor_u64(in);
		sample->stack = cursor_take(&copy, MIN(valid, size));
	}
	sample->stack_field = cursor_take(&field, in->at - field.at);
}

bool sample_record_decode(const struct record *record, const struct perf_event_attr *attr,
			  struct sample_record *sample)
{
	struct cursor in = record->body;
	uint64_t fields = attr->sample_type;
	struct cursor empty = cursor_take(&in, 0);
	sample->readings = sample->chain = sample->registers = empty;
	sample->stack = sample->stack_field = sample->raw = empty;

	sample->cpu_mode = record->misc & PERF_RECORD_MISC_CPUMODE_MASK;
	sample->has_ip = fields & PERF_SAMPLE_IP;
	read_if(&in, fields & PERF_SAMPLE_IDENTIFIER);
	sample->ip = read_if(&in, fields & PERF_SAMPLE_IP);
	read_origin(&in, fields, &sample->origin);
	sample->period = fields & PERF_SAMPLE_PERIOD ? cursor_u64(&in)
			 : attr->freq		     ? 1
						     : attr->sample_period;
	if (fields & PERF_SAMPLE_READ)
		sample->readings = take_readings(&in, attr->read_format);
	if (fields & PERF_SAMPLE_CALLCHAIN)
		sample->chain = take_array(&in, cursor_u64(&in), WORD);
	if (fields & PERF_SAMPLE_RAW)
		sample->raw = cursor_take(&in, cursor_u32(&in));
	if (fields & PERF_SAMPLE_BRANCH_STACK)
		skip_branches(&in, attr->branch_sample_type);
	sample->register_abi = read_if(&in, fields & PERF_SAMPLE_REGS_USER);
	if (sample->register_abi)
		sample->registers = cursor_take(&in, size_of_words(attr->sample_regs_user));
	if (fields & PERF_SAMPLE_STACK_USER)
		read_stack(&in, sample);
	return !cursor_failed(&in);
}

static void read_file_identity(struct cursor *in, uint16_t misc, struct mapping *mapping)
{
	if (misc & PERF_RECORD_MISC_MMAP_BUILD_ID) {
		uint8_t size = cursor_u8(in);
		cursor_bytes(in, 3);
		const void *id = cursor_bytes(in, MAPPING_BUILD_ID_SIZE);
		if (id && size <= MAPPING_BUILD_ID_SIZE) {
			memcpy(mapping->build_id, id, size);
			mapping->build_id_size = size;
		}
		return;
	}
	mapping->major = cursor_u32(in);
	mapping->minor = cursor_u32(in);
	mapping->inode = cursor_u64(in);
	mapping->inode_generation = cursor_u64(in);
}

bool mapping_record_decode(const struct record *record, struct mapping *mapping)
{
	struct cursor in = record->body;
	*mapping = (struct mapping){ 0 };
	mapping->pid = cursor_u32(&in);
	mapping->tid = cursor_u32(&in);
	mapping->start = cursor_u64(&in);
	mapping->size = cursor_u64(&in);
	mapping->offset = cursor_u64(&in);
	if (record->type == PERF_RECORD_MMAP2) {
		read_file_identity(&in, record->misc, mapping);
		cursor_u64(&in); // protection and flags
	}
	mapping->path = cursor_string(&in);
	if (!mapping->path)
		return false;

	unsigned mode = record->misc & PERF_RECORD_MISC_CPUMODE_MASK;
	if (mode == PERF_RECORD_MISC_KERNEL)
		mapping->kind = g_str_has_prefix(mapping->path, KERNEL_MAPPING_PREFIX)
					? OBJECT_KERNEL
					: OBJECT_MODULE;
	else if (mode < PERF_RECORD_MISC_HYPERVISOR && !(record->misc & PERF_RECORD_MISC_MMAP_DATA))
		mapping->kind = mapping_kind(mapping->path);
	return true;
}
