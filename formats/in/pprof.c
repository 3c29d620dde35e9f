// pprof's protocol buffer. A cut one loses whatever its samples refer to in the missing part.
#include <inttypes.h>

#include "base/cursor.h"
#include "base/error.h"
#include "base/hash.h"
#include "formats/in/common/importer.h"
#include "pprof.pb-c.h"

#define LIMIT_PPROF_SIZE GIB
#define ALLOCATION_OVERHEAD 16

#define FIELD_SAMPLE 2
#define FIELD_STRING 6

enum wire_type {
	WIRE_VARINT = 0,
	WIRE_BYTES = 2
};

/** What one of the file's locations has become. */
struct place {
	const Pprof__Location *location;
	uint32_t frame; // 0 until a sample uses it
	bool dropped;	// its function is one that the profile asks to hide, with all that it calls
	bool hides_below; // likewise a function inlined into it
};

struct pprof {
	struct importer *importer;
	const Pprof__Profile *message;
	bool cut;
	GError *error;				   // the first bad reference
	GHashTable *mappings, *functions, *places; // by the file's ids
	GRegex *drop, *keep;			   // or NULL
};

/** Steps over the fields that are whole. Returns false at one that no profile has. */
static bool skip_whole_fields(struct cursor *in)
{
	while (!cursor_at_end(in)) {
		struct cursor next = *in;
		uint64_t tag = cursor_varint(&next), number = tag >> 3, type = tag & 7;
		if (cursor_failed(&next))
			return cursor_left(in) < 10;
		bool is_message = number <= 6 || number == 11;
		bool is_number = !is_message && number <= 14 && number != 13;
		if (!number || number > 64 || (type != WIRE_VARINT && type != WIRE_BYTES) ||
		    (is_message && type != WIRE_BYTES) || (is_number && type != WIRE_VARINT))
			return false;
		uint64_t value = cursor_varint(&next);
		if (type == WIRE_BYTES)
			cursor_bytes(&next, value);
		if (cursor_failed(&next))
			break;
		*in = next;
	}
	return true;
}

static bool recognize(const struct input *input)
{
	// There is no signature, and text can pass for fields, but it has none of the small bytes.
	bool is_binary = false;
	for (size_t i = 0; i < MIN(input->head_size, 256); i++)
		is_binary = is_binary || (uint8_t)input->head[i] < '\t';
	struct cursor in = cursor_over(input->head, input->head_size);
	if (!is_binary)
		return false;
	return skip_whole_fields(&in) ? cursor_offset(&in) > 0 : cursor_offset(&in) > 256;
}

static void dangling(struct pprof *pprof, const char *what, uint64_t id)
{
	if (!pprof->cut && !pprof->error)
		fail(&pprof->error, ERROR_INVALID, "%s %" PRIu64 " does not exist", what, id);
}

static const char *string_at(struct pprof *pprof, int64_t index)
{
	if ((uint64_t)index < pprof->message->n_string_table)
		return pprof->message->string_table[index];
	if (index)
		dangling(pprof, "string", index);
	return "";
}

static uint32_t add_string(struct pprof *pprof, int64_t index)
{
	return profile_add_string(pprof->importer->profile, string_at(pprof, index));
}

static void *find(struct pprof *pprof, GHashTable *table, const char *what, uint64_t id)
{
	void *found = g_hash_table_lookup(table, &id);
	if (!found)
		dangling(pprof, what, id);
	return found;
}

static uint32_t line_number(int64_t line)
{
	return line > 0 && line <= UINT32_MAX ? line : 0;
}

/** The patterns are matched against whole names without their parameters. */
static bool is_hidden(const struct pprof *pprof, const char *name)
{
	if (!pprof->drop)
		return false;
	const char *end = name;
	while ((end = strchr(end, '(')) &&
	       (g_str_has_prefix(end, "(anonymous namespace)") ||
		(end - name >= 8 && g_str_has_prefix(end - 8, "operator()"))))
		end++;
	g_autofree char *bare = end ? g_strndup(name, end - name) : g_strdup(name);
	return g_regex_match(pprof->drop, bare, 0, NULL) &&
	       !(pprof->keep && g_regex_match(pprof->keep, bare, 0, NULL));
}

static uint32_t add_locations(struct pprof *pprof, struct place *place)
{
	struct profile *profile = pprof->importer->profile;
	uint32_t chain = 0;
	if (place->location->n_line > LIMIT_INLINE_DEPTH && !pprof->error)
		fail(&pprof->error, ERROR_LIMIT, "inlining is deeper than the limit of %d",
		     LIMIT_INLINE_DEPTH);
	for (size_t i = place->location->n_line; i-- && !pprof->error;) {
		const Pprof__Line *line = place->location->line[i];
		const Pprof__Function *from =
			line->function_id
				? find(pprof, pprof->functions, "function", line->function_id)
				: NULL;
		if (!from)
			continue;
		const char *name = string_at(pprof, from->name);
		if (is_hidden(pprof, name)) {
			place->dropped = !chain;
			place->hides_below = chain;
			if (chain)
				break;
		}
		struct function function = { .name = add_string(pprof, from->name),
					     .linkage_name = add_string(pprof, from->system_name),
					     .file = add_string(pprof, from->filename),
					     .line = line_number(from->start_line) };
		if (g_str_has_prefix(name, "_Z")) {
			function.linkage_name = function.name;
			function.name = 0;
		}
		if (!function.name && !function.linkage_name)
			continue;
		struct location location = { .function = profile_add_function(profile, &function),
					     .file = function.file,
					     .line = line_number(line->line),
					     .inlined_into = chain };
		chain = profile_add_location(profile, &location);
	}
	return chain;
}

static uint32_t add_frame(struct pprof *pprof, struct place *place)
{
	const Pprof__Location *location = place->location;
	struct frame frame = { .location = add_locations(pprof, place) };
	frame.kind = frame.location ? FRAME_NAMED : FRAME_UNKNOWN;
	const Pprof__Mapping *mapping = g_hash_table_lookup(pprof->mappings, &location->mapping_id);
	if (mapping)
		frame.object =
			importer_add_object(pprof->importer, string_at(pprof, mapping->filename),
					    string_at(pprof, mapping->build_id));
	// Writers have already moved a caller's address back into its call instruction.
	if (frame.object && location->address >= mapping->memory_start && location->address &&
	    location->address < mapping->memory_limit &&
	    profile_object(pprof->importer->profile, frame.object)->kind != OBJECT_KERNEL) {
		frame.kind = FRAME_EXACT;
		frame.offset = location->address - mapping->memory_start + mapping->file_offset;
	}
	return profile_add_frame(pprof->importer->profile, &frame);
}

/** Sets @frames to those of @sample, leaf first, without what the profile asks to hide. */
static void gather_frames(struct pprof *pprof, const Pprof__Sample *sample, GArray *frames)
{
	bool past_root = false; // hidden functions at the root stay, or nothing would be left
	size_t leaf = sample->n_location_id;
	g_array_set_size(frames, sample->n_location_id);
	while (leaf) {
		struct place *place =
			find(pprof, pprof->places, "location", sample->location_id[leaf - 1]);
		if (place && !place->frame)
			place->frame = add_frame(pprof, place);
		if (place && place->dropped && past_root)
			break;
		g_array_index(frames, uint32_t, --leaf) =
			place ? place->frame
			      : importer_named_frame(pprof->importer, 0, NULL, NULL, 0);
		if (place && place->hides_below && past_root)
			break;
		past_root = past_root || !place || !(place->dropped || place->hides_below);
	}
	if (leaf)
		g_array_remove_range(frames, 0, leaf);
}

static uint32_t add_labels(struct pprof *pprof, const Pprof__Sample *sample)
{
	uint32_t labels = 0;
	for (size_t i = 0; i < sample->n_label; i++) {
		const Pprof__Label *label = sample->label[i];
		const char *key = string_at(pprof, label->key);
		char number[24];
		g_snprintf(number, sizeof(number), "%" PRId64, label->num);
		if (*key)
			labels = profile_push_label(pprof->importer->profile, labels, key,
						    label->str ? string_at(pprof, label->str)
							       : number);
	}
	return labels;
}

/** The index of the value that counts samples, or -1. A difference of profiles has none. */
static int find_count(struct pprof *pprof)
{
	const Pprof__Profile *message = pprof->message;
	int found = -1;
	for (size_t i = 0; i < message->n_sample_type; i++) {
		if (!g_str_equal(string_at(pprof, message->sample_type[i]->type), "samples"))
			continue;
		if (found >= 0)
			return -1;
		found = i;
	}
	// With further events, it would not be known whose samples those are.
	if (found < 0 || message->n_sample_type > 2)
		return -1;
	for (size_t i = 0; i < message->n_sample; i++)
		if (message->sample[i]->n_value > (size_t)found &&
		    message->sample[i]->value[found] < 0)
			return -1;
	return found;
}

static uint32_t add_series(struct pprof *pprof, bool counted)
{
	const Pprof__Profile *message = pprof->message;
	struct series series = { .shape = SHAPE_STACKS, .flags = counted ? 0 : SERIES_UNCOUNTED };
	for (size_t i = 0; i < message->n_sample_type; i++) {
		const char *name = string_at(pprof, message->sample_type[i]->type);
		const char *unit = string_at(pprof, message->sample_type[i]->unit);
		g_autofree char *numbered = g_strdup_printf("value%zu", i + 1);
		importer_add_value(pprof->importer, &series, *name ? name : numbered,
				   *unit ? unit : "count");
	}
	if (message->period > 0 && message->period_type) {
		const char *unit = string_at(pprof, message->period_type->unit);
		if (add_string(pprof, message->period_type->unit) == series.values[0].unit)
			series.period = message->period;
		else if (g_str_equal(unit, "nanoseconds"))
			series.frequency = 1000000000 / message->period;
	}
	return importer_add_series(pprof->importer, series);
}

static bool add_samples(struct pprof *pprof, GError **error)
{
	const Pprof__Profile *message = pprof->message;
	g_autoptr(GArray) frames = g_array_new(false, false, sizeof(uint32_t));
	int count_index = find_count(pprof);
	struct sample sample = { .series = add_series(pprof, count_index >= 0) };
	for (size_t i = 0; i < message->n_sample && !pprof->error; i++) {
		const Pprof__Sample *from = message->sample[i];
		if (from->n_value != message->n_sample_type)
			return fail(error, ERROR_INVALID, "sample %zu has %zu values for %zu types",
				    i + 1, from->n_value, message->n_sample_type);
		if (from->n_label > LIMIT_LABELS)
			return fail(error, ERROR_LIMIT,
				    "sample %zu has more labels than the limit of %d", i + 1,
				    LIMIT_LABELS);
		gather_frames(pprof, from, frames);
		sample.labels = add_labels(pprof, from);
		sample.values = from->value;
		sample.count = MAX(from->value[MAX(count_index, 0)], 0);
		if (!pprof->error &&
		    importer_add_stack(pprof->importer, frames, &sample.stack, &pprof->error))
			profile_add_sample(pprof->importer->profile, &sample);
		g_prefix_error(&pprof->error, "sample %zu: ", i + 1);
	}
	if (!pprof->error)
		return true;
	g_propagate_error(error, g_steal_pointer(&pprof->error));
	return false;
}

static void add_source(struct pprof *pprof)
{
	const Pprof__Profile *message = pprof->message;
	struct importer *importer = pprof->importer;
	struct source source = { .start_time = MAX(message->time_nanos, 0) };
	importer_add_source(importer, source, "pprof",
			    message->n_mapping ? string_at(pprof, message->mapping[0]->filename)
					       : NULL);
	if (message->duration_nanos > 0)
		importer_add_span(importer, message->duration_nanos);
	for (size_t i = 0; i < message->n_comment; i++)
		if (*string_at(pprof, message->comment[i]))
			importer_add_remark(importer, string_at(pprof, message->comment[i]));
}

static GRegex *compile_pattern(struct pprof *pprof, int64_t index)
{
	const char *pattern = string_at(pprof, index);
	if (!*pattern)
		return NULL;
	// The limit keeps a pattern that backtracks without end from stalling the import.
	g_autofree char *whole = g_strdup_printf("(*LIMIT_MATCH=10000)^(?:%s)$", pattern);
	GRegex *regex = g_regex_new(whole, G_REGEX_RAW, 0, NULL);
	if (!regex)
		importer_remark(pprof->importer, "ignored the invalid frame pattern %.200s",
				pattern);
	return regex;
}

static bool index_row(GHashTable *table, const char *what, uint64_t *id, void *row, GError **error)
{
	return g_hash_table_insert(table, id, row) ||
	       fail(error, ERROR_INVALID, "%s %" PRIu64 " is defined twice", what, *id);
}

static bool add_message(struct importer *importer, const Pprof__Profile *message, bool cut,
			GError **error)
{
	if (!message->n_sample_type)
		return fail(error, ERROR_INVALID, "it %s sample types",
			    cut ? "ends before its" : "has no");
	if (message->n_sample_type > LIMIT_SERIES_VALUES)
		return fail(error, ERROR_LIMIT, "there are more sample types than the limit of %d",
			    LIMIT_SERIES_VALUES);
	g_autoptr(GHashTable) mappings = g_hash_table_new(hash_int64, g_int64_equal);
	g_autoptr(GHashTable) functions = g_hash_table_new(hash_int64, g_int64_equal);
	g_autoptr(GHashTable) places = g_hash_table_new(hash_int64, g_int64_equal);
	g_autofree struct place *rows = g_new0(struct place, message->n_location);
	bool ok = true;
	for (size_t i = 0; ok && i < message->n_mapping; i++)
		ok = index_row(mappings, "mapping", &message->mapping[i]->id, message->mapping[i],
			       error);
	for (size_t i = 0; ok && i < message->n_function; i++)
		ok = index_row(functions, "function", &message->function[i]->id,
			       message->function[i], error);
	for (size_t i = 0; ok && i < message->n_location; i++) {
		rows[i].location = message->location[i];
		ok = index_row(places, "location", &message->location[i]->id, &rows[i], error);
	}
	if (!ok)
		return false;
	struct pprof pprof = {
		importer,	 message, cut, .mappings = mappings, .functions = functions,
		.places = places
	};
	add_source(&pprof);
	g_autoptr(GRegex) drop = compile_pattern(&pprof, message->drop_frames);
	g_autoptr(GRegex) keep = compile_pattern(&pprof, message->keep_frames);
	pprof.drop = drop;
	pprof.keep = keep;
	ok = add_samples(&pprof, error);
	g_clear_error(&pprof.error);
	return ok;
}

/** Two bytes of a message can become a hundred in memory. @left turns negative at the limit. */
static void *allocate_within(void *left, size_t size)
{
	*(int64_t *)left -= (int64_t)size + ALLOCATION_OVERHEAD;
	return *(int64_t *)left < 0 ? NULL : g_malloc(size ?: 1);
}

static void release(void *left, void *memory)
{
	g_free(memory);
}

/**
 * A cut between two fields shows in what the samples refer to, unless samples follow their strings.
 * Such a writer puts the profile's other fields last, if it writes any.
 */
static bool may_lack_samples(struct cursor in)
{
	bool has_string = false, has_late_sample = false;
	uint64_t number = 0;
	while (!cursor_at_end(&in)) {
		uint64_t tag = cursor_varint(&in), value = cursor_varint(&in);
		if ((tag & 7) == WIRE_BYTES)
			cursor_bytes(&in, value);
		number = tag >> 3;
		has_string |= number == FIELD_STRING;
		has_late_sample |= has_string && number == FIELD_SAMPLE;
	}
	return has_late_sample && number <= FIELD_STRING;
}

static bool read_pprof(struct importer *importer, GError **error)
{
	if (importer->input->size > LIMIT_PPROF_SIZE)
		return fail(error, ERROR_LIMIT, "it is larger than the limit of 1 GiB");
	struct cursor in = importer->data;
	if (!skip_whole_fields(&in))
		return cursor_set_error(&in, error, "a field has an invalid tag");
	int64_t left = (int64_t)input_memory_limit(importer->input);
	ProtobufCAllocator allocator = { allocate_within, release, &left };
	Pprof__Profile *message = pprof__profile__unpack(&allocator, cursor_offset(&in), in.start);
	if (!message && left < 0)
		return input_refuse_memory(importer->input, error);
	if (!message)
		return fail(error, ERROR_INVALID,
			    "a sample, mapping, location or function is malformed");
	bool cut = importer->input->cut || !cursor_at_end(&in) || !message->n_string_table;
	bool ok = add_message(importer, message, cut, error);
	pprof__profile__free_unpacked(message, &allocator);
	if (ok && cut)
		importer_mark_cut(importer, "byte", cursor_offset(&in));
	else if (ok && importer->input->size == importer->input->packed_size &&
		 may_lack_samples(importer->data))
		feedback_note(
			importer->feedback,
			"%s is not compressed and has nothing to mark its end; if it was cut, "
			"samples are missing",
			importer->input->name);
	return ok;
}

const struct import_format import_pprof = {
	.name = "pprof",
	.summary = "pprof's protocol buffers, of Go and others",
	.recognize = recognize,
	.read = read_pprof,
};
