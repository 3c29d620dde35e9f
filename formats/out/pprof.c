// pprof's gzipped protocol buffer: schemas/pprof.proto.
//
// Messages written one after another read as one, with their repeated fields joined. So each
// string, function, location and sample goes out by itself, when it is first needed.
#include "analyze/labels.h"
#include "analyze/tally.h"
#include "base/varint.h"
#include "formats/out/export.h"
#include "formats/out/gzip_stream.h"
#include "pprof.pb-c.h"

#define FLUSH_SIZE (64 * KIB)
#define LOOK_AHEAD 8 // rows that are fetched from memory before their turn
#define SAMPLE_TAG (2 << 3 | PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED)

struct pprof_writer {
	const struct analysis *analysis;
	struct gzip_stream gzip;
	GByteArray *pending;
	GHashTable *strings;   // to their indexes
	struct table mappings; // of struct load_segment
	bool *has_location;    // by frame; a location's id is one more than its frame's
	bool *has_function;    // by routine; likewise
	struct table contexts; // of struct context
	GPtrArray *labels;     // by context id, less one: GBytes, part of a Sample
};

struct context {
	uint32_t thread, source, labels;
};

static void flush(struct pprof_writer *writer)
{
	gzip_stream_write(&writer->gzip, writer->pending->data, writer->pending->len);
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
	append_message(writer->pending, &part->base);
	if (writer->pending->len >= FLUSH_SIZE)
		flush(writer);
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
	for (guint i = 0; segments && frame->kind != FRAME_NAMED && i < segments->len; i++) {
		const struct load_segment *segment =
			&g_array_index(segments, struct load_segment, i);
		if (frame->offset - segment->offset < segment->size)
			return *segment;
	}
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

static GBytes *encode_labels(struct pprof_writer *writer, struct context context)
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
	for (guint i = 0; i < labels->len; i++) {
		const struct label_text *label = &g_array_index(labels, struct label_text, i);
		append_label(writer, bytes, label->key, label->value, 0);
	}
	for (size_t i = 0; i < G_N_ELEMENTS(facts); i++)
		if ((facts[i].text || facts[i].number) && !labels_find(labels, facts[i].key))
			append_label(writer, bytes, facts[i].key,
				     analysis_text(analysis, facts[i].text), facts[i].number);
	return g_byte_array_free_to_bytes(bytes);
}

static GBytes *labels_of(struct pprof_writer *writer, const struct tally_key *key)
{
	struct context context = { key->thread, key->source, key->labels };
	uint32_t id = table_intern(&writer->contexts, &context);
	if (id > writer->labels->len)
		g_ptr_array_add(writer->labels, encode_labels(writer, context));
	return g_ptr_array_index(writer->labels, id - 1);
}

// A counting sort: there are many more rows than stacks.
static uint32_t *order_by_stack(const struct profile *profile, const struct tally *tally)
{
	uint32_t nr_stacks = profile_len(profile, TABLE_STACK);
	g_autofree uint32_t *next = g_new0(uint32_t, nr_stacks + 1);
	for (uint32_t row = 0; row < tally->nr_rows; row++)
		next[tally->keys[row].stack + 1]++;
	for (uint32_t stack = 0; stack < nr_stacks; stack++)
		next[stack + 1] += next[stack];
	uint32_t *order = g_new0(uint32_t, (size_t)tally->nr_rows + LOOK_AHEAD);
	for (uint32_t row = 0; row < tally->nr_rows; row++)
		order[next[tally->keys[row].stack]++] = row;
	return order;
}

// Going by stack, each is encoded once for all its threads, and compresses quickly and well.
static void write_samples(struct pprof_writer *writer, const struct tally *tally)
{
	g_autofree uint32_t *order = order_by_stack(writer->analysis->profile, tally);
	g_autoptr(GArray) ids = g_array_new(false, false, sizeof(uint64_t));
	g_autoptr(GByteArray) sample = g_byte_array_new();
	guint stack_size = 0;
	for (uint32_t i = 0; i < tally->nr_rows; i++) {
		__builtin_prefetch(&tally->keys[order[i + LOOK_AHEAD]]);
		__builtin_prefetch(tally_costs(tally, order[i + LOOK_AHEAD]));
		const struct tally_key *key = &tally->keys[order[i]];
		if (!i || key->stack != tally->keys[order[i - 1]].stack) {
			list_locations(writer, key->stack, ids);
			Pprof__Sample part = MESSAGE(sample, ids->len, (uint64_t *)ids->data);
			append_message(g_byte_array_set_size(sample, 0), &part.base);
			stack_size = sample->len;
		}
		Pprof__Sample values = MESSAGE(sample, .n_value = 2 * (size_t)tally->nr_events,
					       .value = (int64_t *)tally_costs(tally, order[i]));
		append_message(g_byte_array_set_size(sample, stack_size), &values.base);
		GBytes *labels = labels_of(writer, key);
		g_byte_array_append(sample, g_bytes_get_data(labels, NULL),
				    g_bytes_get_size(labels));

		varint_append(writer->pending, SAMPLE_TAG);
		varint_append(writer->pending, sample->len);
		if (g_byte_array_append(writer->pending, sample->data, sample->len)->len >=
		    FLUSH_SIZE)
			flush(writer);
	}
}

static Pprof__ValueType value_type(struct pprof_writer *writer, const char *name, const char *unit)
{
	Pprof__ValueType type = MESSAGE(value_type, .type = string_index(writer, name));
	type.unit = string_index(writer, *unit ? unit : "count");
	return type;
}

// Each event has two values, in the order of struct cost.
static void write_header(struct pprof_writer *writer)
{
	const struct analysis *analysis = writer->analysis;
	Pprof__Profile header = MESSAGE(profile, .time_nanos = analysis->start_time,
					.duration_nanos = analysis->duration);
	Pprof__ValueType first;
	for (uint32_t i = 0; i < analysis->nr_events; i++) {
		const struct event *event = &analysis->events[i];
		g_autofree char *name =
			analysis->nr_events > 1 || g_str_equal(event->name, "samples")
				? g_strconcat(event->name, "_samples", NULL)
				: g_strdup("samples");
		Pprof__ValueType samples = value_type(writer, name, "count");
		Pprof__ValueType weight = value_type(writer, event->name, event->unit);
		EMIT(writer, sample_type, &samples);
		EMIT(writer, sample_type, &weight);
		if (i)
			continue;
		first = weight;
		header.period_type = &first;
		header.default_sample_type = first.type;
		header.period = export_period(analysis, event);
	}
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
	g_autoptr(Tally) tally =
		tally_build(analysis, TALLY_THREAD | TALLY_SOURCE | TALLY_LABELS, 0);
	g_autoptr(GByteArray) pending = g_byte_array_new();
	g_autoptr(GHashTable) strings =
		g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	g_autoptr(GPtrArray) labels = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
	g_autofree bool *has_location = g_new0(bool, profile_len(analysis->profile, TABLE_FRAME));
	g_autofree bool *has_function = g_new0(bool, analysis->nr_routines);
	struct pprof_writer writer = { analysis,
				       .pending = pending,
				       .strings = strings,
				       .has_location = has_location,
				       .has_function = has_function,
				       .labels = labels };
	table_init(&writer.mappings, sizeof(struct load_segment));
	table_init(&writer.contexts, sizeof(struct context));
	gzip_stream_open(&writer.gzip, out);

	string_index(&writer, "");
	write_header(&writer);
	write_main_mapping(&writer, tally);
	write_samples(&writer, tally);

	flush(&writer);
	gzip_stream_close(&writer.gzip);
	table_clear(&writer.contexts);
	table_clear(&writer.mappings);
	return true;
}

const struct export_format export_pprof = {
	.name = "pprof",
	.summary = "for pprof, Pyroscope and Parca",
	.flags = EXPORT_BINARY | EXPORT_NO_ARCS,
	.write = write_pprof,
};
