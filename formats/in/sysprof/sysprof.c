// Sysprof's captures: a header, and then records that are not in time order. Stack samples and
// allocations are read. Marks, counters and logs have no stacks, and are left out.
#include <inttypes.h>
#include <linux/perf_event.h>

#include "base/cursor.h"
#include "base/error.h"
#include "base/hash.h"
#include "base/sorted.h"
#include "formats/in/sysprof/names.h"

#define HEADER_SIZE 256
#define DATE_SIZE 64
#define RECORD_HEADER_SIZE 24
#define CHUNK_PATH_SIZE 256

enum record_type {
	RECORD_TIMESTAMP = 1,
	RECORD_SAMPLE = 2,
	RECORD_MAP = 3,
	RECORD_PROCESS = 4,
	RECORD_FORK = 5,
	RECORD_EXIT = 6,
	RECORD_JITMAP = 7,
	RECORD_METADATA = 11,
	RECORD_FILE_CHUNK = 13,
	RECORD_ALLOCATION = 14,
	RECORD_OVERLAY = 15,
};

struct record {
	size_t offset;
	int64_t time;
	int32_t pid;
	int16_t cpu;
	uint8_t type;
	struct cursor body;
};

/** Where a record that must be taken in time order is. */
struct entry {
	int64_t time;
	size_t offset;
};

struct sysprof {
	struct importer *importer;
	struct sysprof_names *names;
	struct cursor file;
	int64_t start_time, last_time; // of the capture's own clock
	GArray *entries;
	GHashTable *commands; // by pid
	GArray *frames;
	uint32_t sample_series, allocation_series;
	uint64_t nr_skipped;
};

static bool recognize(const struct input *input)
{
	return input->head_size >= 4 && (memcmp(input->head, "\x5e\x97\xca\xfd", 4) == 0 ||
					 memcmp(input->head, "\xfd\xca\x97\x5e", 4) == 0);
}

/** Returns the size that the record claims. If it is not all there, @in fails. */
static unsigned read_record(struct cursor *in, struct record *record)
{
	record->offset = cursor_offset(in);
	unsigned size = cursor_u16(in);
	record->cpu = cursor_u16(in);
	record->pid = cursor_u32(in);
	record->time = cursor_u64(in);
	record->type = cursor_u8(in);
	cursor_bytes(in, 7);
	record->body = cursor_take(in, MAX(size, RECORD_HEADER_SIZE) - RECORD_HEADER_SIZE);
	return size;
}

static void take_map(struct sysprof *sysprof, struct record *record)
{
	struct cursor *in = &record->body;
	struct sysprof_map map = { .start = cursor_u64(in) };
	map.end = cursor_u64(in);
	map.offset = cursor_u64(in);
	map.inode = cursor_u64(in);
	map.path = cursor_string(in);
	// Newer versions put "@BUILD_ID" after the path.
	struct cursor rest = *in;
	const char *id = cursor_u8(&rest) == '@' ? cursor_string(&rest) : NULL;
	map.build_id = id && *id ? id : NULL;
	if (!cursor_failed(in))
		sysprof_names_add_map(sysprof->names, record->pid, &map);
}

static void take_process(struct sysprof *sysprof, struct record *record)
{
	const char *command = cursor_string(&record->body);
	if (command)
		g_hash_table_insert(sysprof->commands, GINT_TO_POINTER(record->pid),
				    (void *)command);
}

static void take_fork(struct sysprof *sysprof, struct record *record)
{
	int32_t child = cursor_u32(&record->body);
	void *command = g_hash_table_lookup(sysprof->commands, GINT_TO_POINTER(record->pid));
	if (command)
		g_hash_table_insert(sysprof->commands, GINT_TO_POINTER(child), command);
	sysprof_names_fork(sysprof->names, record->pid, child);
}

static void take_jitmap(struct sysprof *sysprof, struct cursor *in)
{
	for (uint32_t left = cursor_u32(in); left && !cursor_failed(in); left--) {
		uint64_t address = cursor_u64(in);
		const char *name = cursor_string(in);
		if (name)
			sysprof_names_add_jit(sysprof->names, address, name);
	}
}

static void take_chunk(struct sysprof *sysprof, struct cursor *in)
{
	bool is_last = cursor_u16(in) & (in->big_endian ? 0x8000 : 1);
	size_t size = cursor_u16(in);
	struct cursor field = cursor_take(in, CHUNK_PATH_SIZE);
	const char *path = cursor_string(&field);
	const void *data = cursor_bytes(in, size);
	if (path && data)
		sysprof_names_add_chunk(sysprof->names, path, data, size, is_last);
}

/** The addresses are the kernel's call chain: leaf first, with marks where the context changes. */
static void gather_frames(struct sysprof *sysprof, struct record *record, unsigned nr_addresses)
{
	uint64_t context = PERF_CONTEXT_USER;
	bool is_return = record->type == RECORD_ALLOCATION;
	g_array_set_size(sysprof->frames, 0);
	for (unsigned i = 0; i < nr_addresses && !cursor_failed(&record->body); i++) {
		uint64_t address = cursor_u64(&record->body);
		if (address >= (uint64_t)PERF_CONTEXT_MAX) {
			context = address;
			is_return = false;
			continue;
		}
		bool in_kernel = context == (uint64_t)PERF_CONTEXT_KERNEL;
		uint32_t frame =
			in_kernel || context == (uint64_t)PERF_CONTEXT_USER
				? sysprof_names_frame(sysprof->names, record->pid, address,
						      in_kernel, is_return)
				: importer_named_frame(sysprof->importer, 0, NULL, NULL, 0);
		g_array_append_val(sysprof->frames, frame);
		is_return = true;
	}
}

static bool add_sample(struct sysprof *sysprof, struct record *record, uint32_t series, int32_t tid,
		       int64_t value, GError **error)
{
	g_autofree char *program = command_program(
		g_hash_table_lookup(sysprof->commands, GINT_TO_POINTER(record->pid)));
	struct sample sample = {
		.series = series,
		.thread = importer_add_thread(sysprof->importer, record->pid, tid, program),
		.has = SAMPLE_HAS_TIME | (record->cpu >= 0 ? SAMPLE_HAS_CPU : 0),
		.cpu = MAX(record->cpu, 0),
		.time = MAX(record->time, sysprof->start_time) - sysprof->start_time,
		.count = 1,
		.values = &value,
	};
	if (!importer_add_stack(sysprof->importer, sysprof->frames, &sample.stack, error))
		return false;
	profile_add_sample(sysprof->importer->profile, &sample);
	sysprof->last_time = MAX(sysprof->last_time, record->time);
	return true;
}

static bool take_sample(struct sysprof *sysprof, struct record *record, GError **error)
{
	unsigned nr_addresses = cursor_u16(&record->body);
	cursor_u16(&record->body);
	int32_t tid = cursor_u32(&record->body);
	gather_frames(sysprof, record, nr_addresses);
	if (!sysprof->sample_series)
		sysprof->sample_series =
			importer_add_event(sysprof->importer, "samples", "count", SHAPE_STACKS, 0);
	return add_sample(sysprof, record, sysprof->sample_series, tid, 1, error);
}

static bool take_allocation(struct sysprof *sysprof, struct record *record, GError **error)
{
	cursor_u64(&record->body); // the block's address
	int64_t size = cursor_u64(&record->body);
	int32_t tid = cursor_u32(&record->body);
	unsigned nr_addresses = cursor_u16(&record->body);
	cursor_u16(&record->body);
	if (size <= 0) // a release
		return true;
	gather_frames(sysprof, record, nr_addresses);
	if (!sysprof->allocation_series)
		sysprof->allocation_series = importer_add_event(sysprof->importer, "allocated",
								"bytes", SHAPE_STACKS, 0);
	return add_sample(sysprof, record, sysprof->allocation_series, tid, size, error);
}

static bool check_record(const struct record *record, GError **error)
{
	return !cursor_failed(&record->body) ||
	       fail(error, ERROR_INVALID,
		    "byte %zu: a record of type %u is too short for its content", record->offset,
		    record->type);
}

/** Takes the records that hold for all times, and lists the others. */
static bool index_records(struct sysprof *sysprof, GError **error)
{
	struct cursor in = sysprof->file;
	bool cut = sysprof->importer->input->cut;
	struct record record = { .offset = HEADER_SIZE };
	while (!cursor_at_end(&in)) {
		unsigned size = read_record(&in, &record);
		if (cursor_failed(&in) || (!size && !record.type)) {
			cut = true;
			break;
		}
		if (size < RECORD_HEADER_SIZE || size % 8)
			return fail(error, ERROR_INVALID,
				    "byte %zu: a record has the invalid size %u", record.offset,
				    size);
		switch (record.type) {
		case RECORD_SAMPLE:
		case RECORD_ALLOCATION:
		case RECORD_MAP:
		case RECORD_PROCESS:
		case RECORD_FORK:
			g_array_append_vals(sysprof->entries,
					    &(struct entry){ record.time, record.offset }, 1);
			break;
		case RECORD_JITMAP:
			take_jitmap(sysprof, &record.body);
			break;
		case RECORD_FILE_CHUNK:
			take_chunk(sysprof, &record.body);
			break;
		case RECORD_TIMESTAMP:
		case RECORD_EXIT:
		case RECORD_METADATA:
		case RECORD_OVERLAY:
			break;
		default:
			sysprof->nr_skipped++;
		}
		if (!check_record(&record, error))
			return false;
	}
	if (cut)
		importer_mark_cut(sysprof->importer, "byte", record.offset);
	return true;
}

DEFINE_RISING_ORDER(compare_entries, struct entry, time)

static struct record record_at(const struct sysprof *sysprof, unsigned index)
{
	struct cursor in = sysprof->file;
	struct record record;
	cursor_bytes(&in,
		     g_array_index(sysprof->entries, struct entry, index).offset - HEADER_SIZE);
	read_record(&in, &record);
	return record;
}

static void take_process_state(struct sysprof *sysprof, struct record *record)
{
	if (record->type == RECORD_MAP)
		take_map(sysprof, record);
	else if (record->type == RECORD_PROCESS)
		take_process(sysprof, record);
}

static bool replay(struct sysprof *sysprof, GError **error)
{
	g_array_sort(sysprof->entries, compare_entries);
	// Sysprof lists the running processes while it samples them, so what is first said of a
	// name or an address holds from the start.
	for (unsigned i = sysprof->entries->len; i--;) {
		struct record record = record_at(sysprof, i);
		take_process_state(sysprof, &record);
	}
	for (unsigned i = 0; i < sysprof->entries->len; i++) {
		struct record record = record_at(sysprof, i);
		take_process_state(sysprof, &record);
		if (record.type == RECORD_FORK)
			take_fork(sysprof, &record);
		if ((record.type == RECORD_SAMPLE && !take_sample(sysprof, &record, error)) ||
		    (record.type == RECORD_ALLOCATION &&
		     !take_allocation(sysprof, &record, error)) ||
		    !check_record(&record, error))
			return false;
	}
	return true;
}

/** Steps over the header, and sets *@date to seconds since 1970, or 0. */
static bool read_header(struct sysprof *sysprof, int64_t *date, GError **error)
{
	struct cursor *in = &sysprof->file;
	cursor_u32(in);
	unsigned version = cursor_u8(in);
	in->big_endian = !(cursor_u8(in) & 1);
	cursor_u16(in);
	struct cursor date_field = cursor_take(in, DATE_SIZE);
	int64_t start_time = cursor_u64(in);
	if (!cursor_bytes(in, HEADER_SIZE - cursor_offset(in)))
		return cursor_set_error(in, error, "it ends within its header");
	if (version != 1)
		return fail(error, ERROR_UNSUPPORTED, "byte 4: version %u is not known", version);
	sysprof->start_time = sysprof->last_time = MAX(start_time, 0);
	g_autoptr(GDateTime) time =
		g_date_time_new_from_iso8601(cursor_string(&date_field) ?: "", NULL);
	*date = time ? g_date_time_to_unix(time) : 0;
	if (*date < 0 || *date > UINT32_MAX)
		*date = 0;
	return true;
}

static void finish(struct sysprof *sysprof)
{
	struct importer *importer = sysprof->importer;
	importer_add_span(importer, sysprof->last_time - sysprof->start_time);
	if (!sysprof->sample_series && !sysprof->allocation_series) {
		importer_add_event(importer, "samples", "count", SHAPE_STACKS, 0);
		importer_remark(importer, "the capture holds no samples");
	}
	if (sysprof->nr_skipped)
		feedback_note(importer->feedback,
			      "%s: left out %" PRIu64 " marks, counters, logs or unknown records",
			      importer->input->name, sysprof->nr_skipped);
}

static bool read_sysprof(struct importer *importer, GError **error)
{
	g_autoptr(GArray) entries = g_array_new(false, false, sizeof(struct entry));
	g_autoptr(GArray) frames = g_array_new(false, false, sizeof(uint32_t));
	g_autoptr(GHashTable) commands = g_hash_table_new(hash_direct, NULL);
	struct sysprof sysprof = {
		.importer = importer,
		.file = importer->data,
		.entries = entries,
		.commands = commands,
		.frames = frames,
	};
	int64_t date = 0;
	if (!read_header(&sysprof, &date, error))
		return false;
	importer_add_source(importer, (struct source){ .start_time = date * 1000000000 }, "sysprof",
			    NULL);
	g_autoptr(SysprofNames) names = sysprof_names_new(importer, date, sysprof.file.big_endian);
	sysprof.names = names;
	if (!index_records(&sysprof, error) || !replay(&sysprof, error))
		return false;
	finish(&sysprof);
	return true;
}

const struct import_format import_sysprof = {
	.name = "sysprof",
	.summary = "sysprof's captures",
	.recognize = recognize,
	.read = read_sysprof,
};
