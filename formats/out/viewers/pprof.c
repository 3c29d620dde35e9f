// pprof's gzipped protocol buffer: schemas/pprof.proto.
//
// Messages written one after another read as one, with their repeated fields joined. So each
// string, function, location and sample goes out by itself, when it is first needed.
#include <libdeflate.h>

#include "analyze/charging/own.h"
#include "analyze/labels.h"
#include "analyze/tally/tally.h"
#include "archive/model/levels.h"
#include "base/hash.h"
#include "base/order.h"
#include "base/varint.h"
#include "formats/out/export.h"
#include "pprof.pb-c.h"

// libdeflate takes its input whole, so a profile that is larger than this has several gzip members.
#define MEMBER_SIZE (32 * MIB)
#define LOOK_AHEAD 8 // rows that are fetched from memory before their turn
#define FIELD_TAG(number) ((number) << 3 | PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED)
#define PROFILE_SAMPLE_TAG FIELD_TAG(2)
#define SAMPLE_VALUE_TAG FIELD_TAG(2)

// What Go's and tcmalloc's heap profiles call them, in their order.
static const struct {
	const char *event, *type;
} heap_types[] = {
	{ EVENT_HEAP_ALLOCATED_BLOCKS, "alloc_objects" },
	{ EVENT_HEAP_ALLOCATED, "alloc_space" },
	{ EVENT_HEAP_LIVE_BLOCKS, "inuse_objects" },
	{ EVENT_HEAP_LIVE, "inuse_space" },
};

/** One value of every sample. */
struct sample_type {
	uint32_t event;
	bool is_weight;
};

struct pprof_writer {
	const struct analysis *analysis;
	FILE *out;
	GByteArray *pending;
	GHashTable *strings;   // to their indexes
	struct table mappings; // of struct load_segment
	bool *has_location;    // by frame; a location's id is one more than its frame's
	bool *has_function;    // by routine; likewise
	struct table contexts; // of struct context
	GPtrArray *labels;     // by context id, less one: GByteArray, part of a Sample
	struct sample_type types[2 * LIMIT_EVENTS];
	uint32_t nr_types;
};

struct context {
	uint32_t thread, source, labels;
};

static void flush(struct pprof_writer *writer)
{
	struct libdeflate_compressor *compressor = libdeflate_alloc_compressor(1);
	if (!compressor)
		g_error("out of memory");
	size_t room = libdeflate_gzip_compress_bound(compressor, writer->pending->len);
	g_autofree uint8_t *member = g_malloc(room);
	size_t size = libdeflate_gzip_compress(compressor, writer->pending->data,
					       writer->pending->len, member, room);
	libdeflate_free_compressor(compressor);
	fwrite(member, 1, size, writer->out);
	g_byte_array_set_size(writer->pending, 0);
}

static void append_message(GByteArray *bytes, const ProtobufCMessage *message)
{
	guint start = bytes->len;
	g_byte_array_set_size(bytes, start + protobuf_c_message_get_packed_size(message));
	if (bytes->len > start)
		protobuf_c_message_pack(message, bytes->data + start);
}

static void emit(struct pprof_writer *writer, const Pprof__Profile *part)
{
	if (writer->pending->len >= MEMBER_SIZE)
		flush(writer);
	append_message(writer->pending, &part->base);
}

#define MESSAGE(type, ...)                                                                         \
	{                                                                                          \
		PROTOBUF_C_MESSAGE_INIT(&pprof__##type##__descriptor), __VA_ARGS__                 \
	}

/** Writes one element of the profile's repeated @field. */
#define EMIT(writer, field, element)                                                               \
	emit(writer, &(Pprof__Profile)MESSAGE(profile, .n_##field = 1,                             \
					      .field = (typeof(element)[]){ element }))

static int64_t string_index(struct pprof_writer *writer, const char *text)
{
	void *index;
	if (g_hash_table_lookup_extended(writer->strings, text, NULL, &index))
		return GPOINTER_TO_UINT(index);
	guint added = g_hash_table_size(writer->strings);
	char *copy = g_strdup(text);
	g_hash_table_insert(writer->strings, copy, GUINT_TO_POINTER(added));
	EMIT(writer, string_table, copy);
	return added;
}

// Objects are given as if loaded where they were linked for, so addresses are those of objdump.
static struct load_segment segment_of(const struct analysis *analysis, const struct frame *frame)
{
	const GArray *segments = object_facts_at(analysis->objects, frame->object)->segments;
	const struct load_segment *segment = load_segment_find(segments, frame->offset);
	if (segment && frame->kind != FRAME_NAMED)
		return *segment;
	return (struct load_segment){ .size = UINT64_MAX, .object = frame->object };
}

static uint64_t mapping_id(struct pprof_writer *writer, const struct load_segment *segment)
{
	const struct analysis *analysis = writer->analysis;
	uint32_t id = table_find(&writer->mappings, segment);
	if (id)
		return id;
	const struct object *object = profile_object(analysis->profile, segment->object);
	// The flags keep pprof from naming addresses again, from whatever file has that path.
	Pprof__Mapping mapping = MESSAGE(
		mapping, .id = table_intern(&writer->mappings, segment),
		.memory_start = segment->address, .memory_limit = segment->address + segment->size,
		.file_offset = segment->offset, .has_functions = true, .has_filenames = true,
		.has_line_numbers = true, .has_inline_frames = true);
	mapping.filename = string_index(writer, analysis_text(analysis, object->path));
	mapping.build_id = string_index(writer, analysis_text(analysis, object->build_id));
	EMIT(writer, mapping, &mapping);
	return mapping.id;
}

static uint64_t function_id(struct pprof_writer *writer, uint32_t index)
{
	if (!writer->has_function[index]) {
		const struct routine *routine = &writer->analysis->routines[index];
		Pprof__Function function =
			MESSAGE(function, .id = index + 1, .start_line = routine->line);
		function.name = string_index(writer, routine->name);
		// pprof rewrites a name that equals its system name.
		if (!g_str_equal(routine->linkage_name, routine->name))
			function.system_name = string_index(writer, routine->linkage_name);
		function.filename = string_index(writer, routine->file);
		EMIT(writer, function, &function);
		writer->has_function[index] = true;
	}
	return index + 1;
}

static void write_location(struct pprof_writer *writer, uint32_t id)
{
	const struct analysis *analysis = writer->analysis;
	const struct frame *frame = profile_frame(analysis->profile, id);
	uint32_t end = analysis->first_site[id + 1], count = end - analysis->first_site[id];
	g_autofree Pprof__Line *lines = g_new(Pprof__Line, count);
	g_autofree Pprof__Line **pointers = g_new(Pprof__Line *, count);
	for (uint32_t i = 0; i < count; i++) {
		const struct site *site = &analysis->sites[end - 1 - i];
		lines[i] =
			(Pprof__Line)MESSAGE(line, function_id(writer, site->routine), site->line);
		pointers[i] = &lines[i];
	}
	Pprof__Location location =
		MESSAGE(location, .id = id + 1, .n_line = count, .line = pointers);
	if (frame->object) {
		struct load_segment segment = segment_of(analysis, frame);
		location.mapping_id = mapping_id(writer, &segment);
		// A caller's address is to lie within its call instruction.
		location.address = frame->offset - segment.offset + segment.address -
				   (frame->kind == FRAME_RETURN && frame->offset);
		// From an address, a reader would find the inlined code that --own took out.
		if (own_is_charged(analysis))
			location.address = 0;
	}
	EMIT(writer, location, &location);
	writer->has_location[id] = true;
}

static void list_locations(struct pprof_writer *writer, uint32_t stack, GArray *ids)
{
	g_array_set_size(ids, 0);
	do {
		const struct stack *node = profile_stack(writer->analysis->profile, stack);
		if (!writer->has_location[node->frame])
			write_location(writer, node->frame);
		g_array_append_vals(ids, &(uint64_t){ node->frame + 1ULL }, 1);
		stack = node->parent;
	} while (stack);
}

static void append_label(struct pprof_writer *writer, GByteArray *bytes, const char *key,
			 const char *text, int64_t number)
{
	Pprof__Label label = MESSAGE(label, .key = string_index(writer, key), .num = number);
	label.str = string_index(writer, text);
	Pprof__Sample part = MESSAGE(sample, .n_label = 1, .label = (Pprof__Label *[]){ &label });
	append_message(bytes, &part.base);
}

static GByteArray *encode_labels(struct pprof_writer *writer, struct context context)
{
	const struct analysis *analysis = writer->analysis;
	const struct thread *thread = profile_thread(analysis->profile, context.thread);
	const struct process *process = profile_process(analysis->profile, thread->process);
	const struct {
		const char *key;
		uint32_t text;
		int32_t number;
	} facts[] = {
		{ "host", profile_source(analysis->profile, context.source)->host },
		{ "process", process->name },
		{ "thread", thread->name },
		{ "pid", 0, MAX(process->pid, 0) },
		{ "tid", 0, MAX(thread->tid, 0) },
	};
	GByteArray *bytes = g_byte_array_new();
	g_autoptr(GArray) labels = labels_gather(analysis, context.source, context.labels);
	labels_add_tenants(analysis, context.thread, labels);
	for (guint i = 0; i < labels->len; i++) {
		const struct label_text *label = &g_array_index(labels, struct label_text, i);
		append_label(writer, bytes, label->key, label->value, 0);
	}
	for (size_t i = 0; i < G_N_ELEMENTS(facts); i++)
		if ((facts[i].text || facts[i].number) && !labels_find(labels, facts[i].key))
			append_label(writer, bytes, facts[i].key,
				     analysis_text(analysis, facts[i].text), facts[i].number);
	return bytes;
}

static const GByteArray *labels_of(struct pprof_writer *writer, const struct tally_key *key)
{
	struct context context = { key->thread, key->source, key->labels };
	uint32_t id = table_intern(&writer->contexts, &context);
	if (id > writer->labels->len)
		g_ptr_array_add(writer->labels, encode_labels(writer, context));
	return g_ptr_array_index(writer->labels, id - 1);
}

// There can be millions of samples, and protobuf-c would take most of the time over their values.
static void write_sample(struct pprof_writer *writer, const GByteArray *stack,
			 const struct cost *costs, const GByteArray *labels)
{
	uint8_t values[2 * LIMIT_EVENTS * VARINT_MAX_SIZE], *end = values;
	for (const struct sample_type *type = writer->types;
	     type < writer->types + writer->nr_types; type++)
		end = varint_put(end, cost_amount(costs[type->event], type->is_weight));
	uint8_t values_head[1 + VARINT_MAX_SIZE] = { SAMPLE_VALUE_TAG };
	size_t head_size = varint_put(values_head + 1, end - values) - values_head;
	size_t size = stack->len + head_size + (end - values) + labels->len;

	GByteArray *pending = writer->pending;
	if (pending->len >= MEMBER_SIZE)
		flush(writer);
	guint start = pending->len;
	uint8_t *out =
		g_byte_array_set_size(pending, start + 1 + VARINT_MAX_SIZE + size)->data + start;
	out = varint_put(varint_put(out, PROFILE_SAMPLE_TAG), size);
	out = mempcpy(out, stack->data, stack->len);
	out = mempcpy(out, values_head, head_size);
	out = mempcpy(out, values, end - values);
	if (labels->len)
		out = mempcpy(out, labels->data, labels->len);
	pending->len = out - pending->data;
}

// Going by stack, each is encoded once for all its threads, and compresses quickly and well.
static void write_samples(struct pprof_writer *writer, const struct tally *tally)
{
	g_autofree uint32_t *order =
		order_by_id(&tally->keys->stack, sizeof(*tally->keys), tally->nr_rows,
			    profile_len(writer->analysis->profile, TABLE_STACK));
	g_autoptr(GArray) ids = g_array_new(false, false, sizeof(uint64_t));
	g_autoptr(GByteArray) stack = g_byte_array_new();
	for (uint32_t i = 0; i < tally->nr_rows; i++) {
		uint32_t ahead = order[MIN(i + LOOK_AHEAD, tally->nr_rows - 1)];
		__builtin_prefetch(&tally->keys[ahead]);
		__builtin_prefetch(tally_costs(tally, ahead));
		const struct tally_key *key = &tally->keys[order[i]];
		if (!i || key->stack != tally->keys[order[i - 1]].stack) {
			list_locations(writer, key->stack, ids);
			Pprof__Sample part = MESSAGE(sample, ids->len, (uint64_t *)ids->data);
			append_message(g_byte_array_set_size(stack, 0), &part.base);
		}
		write_sample(writer, stack, tally_costs(tally, order[i]), labels_of(writer, key));
	}
}

static Pprof__ValueType value_type(struct pprof_writer *writer, const char *name, const char *unit)
{
	Pprof__ValueType type = MESSAGE(value_type, .type = string_index(writer, name));
	type.unit = string_index(writer, *unit ? unit : "count");
	return type;
}

static void add_type(struct pprof_writer *writer, const char *name, struct sample_type type)
{
	const char *unit = type.is_weight ? writer->analysis->events[type.event].unit : "count";
	Pprof__ValueType message = value_type(writer, name, unit);
	EMIT(writer, sample_type, &message);
	writer->types[writer->nr_types++] = type;
}

// An event of the heap has one value. Any other has two, in the order of struct cost.
static void write_header(struct pprof_writer *writer)
{
	const struct analysis *analysis = writer->analysis;
	const char *heap_names[LIMIT_EVENTS] = { 0 };
	for (size_t type = 0; type < G_N_ELEMENTS(heap_types); type++)
		for (uint32_t i = 0; i < analysis->nr_events; i++)
			if (g_str_equal(analysis->events[i].name, heap_types[type].event) &&
			    series_is_of_heap(analysis->profile, analysis->events[i].series))
				add_type(writer, heap_names[i] = heap_types[type].type,
					 (struct sample_type){ i, true });
	for (uint32_t i = 0; i < analysis->nr_events; i++) {
		const struct event *event = &analysis->events[i];
		if (heap_names[i])
			continue;
		g_autofree char *name =
			analysis->nr_events > 1 || g_str_equal(event->name, "samples")
				? g_strconcat(event->name, "_samples", NULL)
				: g_strdup("samples");
		add_type(writer, name, (struct sample_type){ i, false });
		add_type(writer, event->name, (struct sample_type){ i, true });
	}
	const struct event *first = analysis->events;
	Pprof__ValueType period = heap_names[0] ? value_type(writer, "space", "bytes")
						: value_type(writer, first->name, first->unit);
	Pprof__Profile header =
		MESSAGE(profile, .time_nanos = analysis->start_time,
			.duration_nanos = analysis->duration, .period_type = &period);
	header.default_sample_type = string_index(writer, heap_names[0] ?: first->name);
	header.period = heap_names[0]
				? (int64_t)profile_series(analysis->profile, first->series)->period
				: export_period(analysis, first);
	emit(writer, &header);
}

// pprof takes the first mapping for the program's.
static void write_main_mapping(struct pprof_writer *writer, const struct tally *tally)
{
	const struct profile *profile = writer->analysis->profile;
	uint32_t thread = tally->nr_rows ? tally->keys[tally->nr_rows / 2].thread : 0;
	uint32_t program =
		profile_process(profile, profile_thread(profile, thread)->process)->executable;
	profile_for_each(profile, TABLE_FRAME, id)
		if (program && profile_frame(profile, id)->object == program) {
			struct load_segment segment =
				segment_of(writer->analysis, profile_frame(profile, id));
			mapping_id(writer, &segment);
			return;
		}
}

static bool write_pprof(const struct analysis *analysis, const struct export_options *options,
			FILE *out, GError **error)
{
	g_autoptr(Tally) tally = tally_build(analysis, TALLY_THREAD | TALLY_SOURCE | TALLY_LABELS);
	g_autoptr(GByteArray) pending = g_byte_array_new();
	g_autoptr(GHashTable) strings = string_map_new(NULL);
	g_autoptr(GPtrArray) labels =
		g_ptr_array_new_with_free_func((GDestroyNotify)g_byte_array_unref);
	g_autofree bool *has_location = g_new0(bool, profile_len(analysis->profile, TABLE_FRAME));
	g_autofree bool *has_function = g_new0(bool, analysis->nr_routines);
	struct pprof_writer writer = { analysis,
				       out,
				       .pending = pending,
				       .strings = strings,
				       .has_location = has_location,
				       .has_function = has_function,
				       .labels = labels };
	table_init(&writer.mappings, sizeof(struct load_segment));
	table_init(&writer.contexts, sizeof(struct context));

	string_index(&writer, "");
	write_header(&writer);
	write_main_mapping(&writer, tally);
	write_samples(&writer, tally);

	flush(&writer);
	table_clear(&writer.contexts);
	table_clear(&writer.mappings);
	return true;
}

const struct export_format export_pprof = {
	.name = "pprof",
	.summary = "for pprof, Pyroscope and Parca",
	.flags = EXPORT_BINARY | EXPORT_NO_ARCS | EXPORT_HEAP_BLOCKS,
	.write = write_pprof,
};
