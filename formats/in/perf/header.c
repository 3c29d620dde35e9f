#include "formats/in/perf/header.h"

#include "base/error.h"
#include "base/hash.h"
#include "base/text.h"

#define PIPE_HEADER_SIZE 16
#define SECTION_SIZE 16
#define NR_FEATURES 256
#define BUILD_ID_HAS_SIZE (1 << 15)
#define EVENT_TYPE_NAME_SIZE 64
#define UPDATE_NAME 2

enum feature {
	FEATURE_BUILD_IDS = 2,
	FEATURE_HOST = 3,
	FEATURE_RELEASE = 4,
	FEATURE_VERSION = 5,
	FEATURE_ARCHITECTURE = 6,
	FEATURE_NR_CPUS = 7,
	FEATURE_CPU_MODEL = 8,
	FEATURE_COMMAND_LINE = 11,
	FEATURE_EVENT_NAMES = 12,
	FEATURE_SAMPLE_TIMES = 21,
	FEATURE_PARTS = 24,
	FEATURE_WALL_CLOCK = 29,
};

bool perf_has_magic(const char *head, size_t size)
{
	return size >= 8 && (!memcmp(head, "PERFILE2", 8) || !memcmp(head, "2ELIFREP", 8) ||
			     !memcmp(head, "PERFFILE", 8));
}

bool perf_record_next(struct cursor *in, struct record *record)
{
	struct cursor rest = *in;
	if (!record_next(&rest, record))
		return false;
	struct cursor body = record->body;
	if (record->type == TOOL_RECORD_TRACING_DATA)
		cursor_bytes(&rest, cursor_u32(&body));
	else if (record->type == TOOL_RECORD_AUXTRACE)
		cursor_bytes(&rest, cursor_u64(&body));
	if (!cursor_failed(&rest))
		*in = rest;
	return !cursor_failed(&rest);
}

/** Reads the fields that matter here. Those that an old attr lacks are 0. */
static struct perf_event_attr decode_attr(struct cursor in)
{
	struct perf_event_attr attr = { .type = cursor_u32(&in) };
	cursor_u32(&in); // size
	attr.config = cursor_u64(&in);
	attr.sample_period = cursor_u64(&in);
	attr.sample_type = cursor_u64(&in);
	attr.read_format = cursor_u64(&in);
	uint64_t flags = cursor_u64(&in);
	// Big-endian compilers lay bit-fields out from the top.
#define FLAGS(first, count)                                                                        \
	(flags >> (in.big_endian ? 64 - (first) - (count) : (first)) & ((1 << (count)) - 1))
	attr.inherit = FLAGS(1, 1);
	attr.exclude_user = FLAGS(4, 1);
	attr.exclude_kernel = FLAGS(5, 1);
	attr.mmap = FLAGS(8, 1);
	attr.freq = FLAGS(10, 1);
	attr.precise_ip = FLAGS(15, 2);
	attr.sample_id_all = FLAGS(18, 1);
	attr.comm_exec = FLAGS(24, 1);
	attr.use_clockid = FLAGS(25, 1);
#undef FLAGS
	cursor_u64(&in); // wake-up and breakpoint type
	attr.config1 = cursor_u64(&in);
	attr.config2 = cursor_u64(&in);
	attr.branch_sample_type = cursor_u64(&in);
	attr.sample_regs_user = cursor_u64(&in);
	attr.sample_stack_user = cursor_u32(&in);
	attr.clockid = cursor_u32(&in);
	cursor_bytes(&in, 8 + 4); // sample_regs_intr and aux_watermark
	attr.sample_max_stack = cursor_u16(&in);
	return attr;
}

static void event_free(void *data)
{
	struct perf_event *event = data;
	g_free(event->name);
	g_array_unref(event->ids);
	g_free(event);
}

/** @attr may go on past the size that it gives itself. Without @ids, they are what follows it. */
static bool add_event(struct perf_header *header, struct cursor attr, const struct cursor *ids,
		      GError **error)
{
	if (header->events->len == LIMIT_PERF_EVENTS)
		return fail(error, ERROR_LIMIT, "it has more than %d events", LIMIT_PERF_EVENTS);
	struct cursor size_field = attr;
	cursor_u32(&size_field);
	uint32_t size = cursor_u32(&size_field) ?: PERF_ATTR_SIZE_VER0;
	struct cursor fields = cursor_take(&attr, ids ? MIN(size, cursor_left(&attr)) : size);
	if (cursor_left(&fields) < PERF_ATTR_SIZE_VER0)
		return fail(error, ERROR_INVALID, "the description of event %u is damaged",
			    header->events->len + 1);

	struct perf_event *event = g_new0(struct perf_event, 1);
	event->attr = decode_attr(fields);
	event->ids = g_array_new(false, false, sizeof(uint64_t));
	for (struct cursor in = ids ? *ids : attr; cursor_left(&in) >= sizeof(uint64_t);) {
		uint64_t id = cursor_u64(&in);
		g_array_append_val(event->ids, id);
	}
	g_ptr_array_add(header->events, event);
	return true;
}

/** Puts the text at the start of @in, which may lack its NUL, in place of *@text. */
static void set_text(char **text, struct cursor in)
{
	size_t size = strnlen((const char *)in.at, MIN(cursor_left(&in), LIMIT_NAME_LENGTH));
	g_free(*text);
	*text = size ? g_strndup((const char *)in.at, size) : NULL;
}

static struct cursor take_string(struct cursor *in)
{
	return cursor_take(in, cursor_u32(in));
}

static struct perf_event *event_with_id(const struct perf_header *header, uint64_t id)
{
	for (unsigned i = 0; i < header->events->len; i++) {
		struct perf_event *event = header->events->pdata[i];
		for (unsigned j = 0; j < event->ids->len; j++)
			if (g_array_index(event->ids, uint64_t, j) == id)
				return event;
	}
	return NULL;
}

static void read_event_names(struct perf_header *header, struct cursor in)
{
	uint32_t count = cursor_u32(&in), attr_size = cursor_u32(&in);
	for (uint32_t i = 0; i < MIN(count, LIMIT_PERF_EVENTS); i++) {
		cursor_bytes(&in, attr_size);
		uint64_t nr_ids = cursor_u32(&in);
		struct cursor name = take_string(&in);
		struct cursor ids = cursor_take(&in, nr_ids * sizeof(uint64_t));
		if (cursor_failed(&in))
			return;
		struct perf_event *event = count == header->events->len
						   ? header->events->pdata[i]
						   : event_with_id(header, cursor_u64(&ids));
		if (event)
			set_text(&event->name, name);
	}
}

/** Old files name their tracepoints by config. */
static void read_event_type(struct perf_header *header, struct cursor in)
{
	uint64_t config = cursor_u64(&in);
	for (unsigned i = 0; i < header->events->len; i++) {
		struct perf_event *event = header->events->pdata[i];
		if (event->attr.type == PERF_TYPE_TRACEPOINT && event->attr.config == config)
			set_text(&event->name, in);
	}
}

static void read_build_id(struct perf_header *header, const struct record *record)
{
	struct cursor in = record->body;
	cursor_u32(&in); // the pid of a guest
	const uint8_t *id = cursor_bytes(&in, MAPPING_BUILD_ID_SIZE + 4);
	const char *path = cursor_string(&in);
	unsigned mode = record->misc & PERF_RECORD_MISC_CPUMODE_MASK;
	if (!path || mode > PERF_RECORD_MISC_USER)
		return;
	// The kernel goes by the path of its vmlinux, if perf found one.
	if (mode == PERF_RECORD_MISC_KERNEL && *path != '[' && !strstr(path, ".ko"))
		path = KERNEL_MAPPING_PREFIX;

	size_t size = record->misc & BUILD_ID_HAS_SIZE ? id[MAPPING_BUILD_ID_SIZE] : UINT8_MAX;
	char *hex = text_hex(id, MIN(size, MAPPING_BUILD_ID_SIZE));
	const char *earlier = g_hash_table_lookup(header->build_ids, path);
	if (!hex[strspn(hex, "0")] || (earlier && !g_str_equal(earlier, hex)))
		*hex = '\0';
	g_hash_table_insert(header->build_ids, g_strdup(path), hex);
}

/** Keeps only the command's name: its arguments may be secret. */
static void read_command(struct perf_header *header, struct cursor in)
{
	bool is_next = false;
	for (uint32_t count = cursor_u32(&in); count && !cursor_failed(&in); count--) {
		g_autofree char *word = NULL;
		set_text(&word, take_string(&in));
		if (is_next && word && !header->command)
			header->command = g_strdup(text_base_name(word));
		is_next = !g_strcmp0(word, "--");
	}
}

static void read_feature(struct perf_header *header, uint64_t feature, struct cursor in)
{
	char **texts[] = {
		[FEATURE_HOST] = &header->host,
		[FEATURE_RELEASE] = &header->release,
		[FEATURE_VERSION] = &header->version,
		[FEATURE_ARCHITECTURE] = &header->architecture,
		[FEATURE_CPU_MODEL] = &header->cpu_model,
	};
	if (feature < G_N_ELEMENTS(texts) && texts[feature])
		set_text(texts[feature], take_string(&in));

	struct record record;
	switch (feature) {
	case FEATURE_BUILD_IDS:
		while (record_next(&in, &record))
			read_build_id(header, &record);
		break;
	case FEATURE_NR_CPUS:
		header->nr_cpus = cursor_u32(&in);
		break;
	case FEATURE_COMMAND_LINE:
		read_command(header, in);
		break;
	case FEATURE_EVENT_NAMES:
		read_event_names(header, in);
		break;
	case FEATURE_SAMPLE_TIMES:
		header->first_sample_time = cursor_u64(&in);
		header->last_sample_time = cursor_u64(&in);
		break;
	case FEATURE_PARTS:
		header->has_parts = true;
		break;
	case FEATURE_WALL_CLOCK:
		cursor_u64(&in); // version and clock
		header->wall_offset = cursor_u64(&in);
		header->wall_offset -= cursor_u64(&in);
		break;
	}
}

static bool read_pipe(struct perf_header *header, struct cursor in, GError **error)
{
	header->data = in;
	struct record record;
	while (perf_record_next(&in, &record)) {
		struct cursor body = record.body;
		if (record.type == TOOL_RECORD_ATTR && !add_event(header, body, NULL, error))
			return false;
		if (record.type == TOOL_RECORD_EVENT_TYPE) {
			read_event_type(header, body);
		} else if (record.type == TOOL_RECORD_BUILD_ID) {
			read_build_id(header, &record);
		} else if (record.type == TOOL_RECORD_FEATURE) {
			uint64_t feature = cursor_u64(&body);
			read_feature(header, feature, body);
		} else if (record.type == TOOL_RECORD_EVENT_UPDATE &&
			   cursor_u64(&body) == UPDATE_NAME) {
			struct perf_event *event = event_with_id(header, cursor_u64(&body));
			if (event)
				set_text(&event->name, body);
		}
	}
	return true;
}

/** Reads an offset and a size from @in, and returns that part of the file. */
static struct cursor take_section(struct cursor *in, const struct cursor *file)
{
	uint64_t offset = cursor_u64(in), size = cursor_u64(in);
	struct cursor section = cursor_slice(file, offset, size);
	if (cursor_failed(in))
		cursor_fail(&section);
	return section;
}

static bool read_events(struct perf_header *header, struct cursor attrs, uint64_t entry_size,
			const struct cursor *file, GError **error)
{
	if (cursor_failed(&attrs) || entry_size < PERF_ATTR_SIZE_VER0 + SECTION_SIZE)
		return fail(error, ERROR_INVALID, "its table of events is cut off or damaged");
	// No two events share their ids, so together these cannot outgrow the file.
	size_t room = file->end - file->start;
	while (cursor_left(&attrs) >= entry_size) {
		struct cursor attr = cursor_take(&attrs, entry_size - SECTION_SIZE);
		struct cursor ids = take_section(&attrs, file);
		if (cursor_failed(&ids) || cursor_left(&ids) > room)
			return fail(error, ERROR_INVALID,
				    "the ids of event %u lie outside the file",
				    header->events->len + 1);
		room -= cursor_left(&ids);
		if (!add_event(header, attr, &ids, error))
			return false;
	}
	return true;
}

/** The bitmap is of the writer's longs, whose size shows only in where the host's bit falls. */
static void read_features(struct perf_header *header, struct cursor bitmap, struct cursor table,
			  const struct cursor *file)
{
	struct cursor probe = bitmap;
	unsigned word_size = cursor_u64(&probe) >> FEATURE_HOST & 1 ? 8 : 4;
	for (unsigned first = 0; first < NR_FEATURES; first += 8 * word_size) {
		for (uint64_t bits = cursor_word(&bitmap, word_size); bits; bits &= bits - 1) {
			struct cursor section = take_section(&table, file);
			header->is_cut |= cursor_failed(&section);
			read_feature(header, first + __builtin_ctzll(bits), section);
		}
	}
}

static bool read_sections(struct perf_header *header, struct cursor in, const struct cursor *file,
			  GError **error)
{
	uint64_t entry_size = cursor_u64(&in);
	struct cursor attrs = take_section(&in, file);
	uint64_t offset = cursor_u64(&in), size = cursor_u64(&in);
	struct cursor types = take_section(&in, file);
	if (cursor_failed(&in))
		return fail(error, ERROR_INVALID, "its header is cut off or damaged");
	if (!read_events(header, attrs, entry_size, file, error))
		return false;
	while (!cursor_at_end(&types))
		read_event_type(header, cursor_take(&types, 8 + EVENT_TYPE_NAME_SIZE));

	uint64_t file_size = file->end - file->start;
	struct cursor rest =
		cursor_slice(file, MIN(offset, file_size), file_size - MIN(offset, file_size));
	header->is_unfinished = !size;
	header->is_cut = size > cursor_left(&rest);
	header->data = size && !header->is_cut ? cursor_take(&rest, size) : rest;
	if (!size || header->is_cut)
		return true;
	read_features(header, in, rest, file);
	header->has_successor = memmem(rest.at, cursor_left(&rest), file->start, PIPE_HEADER_SIZE);
	return true;
}

struct perf_header *perf_header_read(GBytes *bytes, GError **error)
{
	g_autoptr(PerfHeader) header = g_new0(struct perf_header, 1);
	header->events = g_ptr_array_new_with_free_func(event_free);
	header->build_ids = string_map_new(g_free);

	struct cursor file = cursor_of_bytes(bytes);
	cursor_u64(&file);
	// The oldest magic reads the same in both byte orders, but the header's size does not.
	struct cursor probe = file;
	file.big_endian = cursor_u64(&probe) > UINT32_MAX;
	uint64_t size = cursor_u64(&file);
	struct cursor whole = file;
	if (!(size == PIPE_HEADER_SIZE
		      ? read_pipe(header, file, error)
		      : read_sections(header, cursor_take(&file, size - PIPE_HEADER_SIZE), &whole,
				      error)))
		return NULL;
	if (!header->events->len)
		return fail_null(error, ERROR_INVALID, "it describes no event");
	return g_steal_pointer(&header);
}

void perf_header_free(struct perf_header *header)
{
	g_ptr_array_unref(header->events);
	g_hash_table_unref(header->build_ids);
	g_free(header->host);
	g_free(header->release);
	g_free(header->version);
	g_free(header->architecture);
	g_free(header->cpu_model);
	g_free(header->command);
	g_free(header);
}
