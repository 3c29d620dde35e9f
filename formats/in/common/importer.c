#include "formats/in/common/importer.h"

#include <inttypes.h>

#include "archive/model/object_facts.h"
#include "archive/symbols/stored_names.h"
#include "base/error.h"
#include "base/text.h"

bool importer_start(struct importer *importer, const struct import_format *format, GError **error)
{
	importer->segments = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
	importer->bytes = importer->input->is_folder ? g_bytes_new(NULL, 0)
						     : input_map(importer->input, error);
	if (!importer->bytes)
		return false;
	importer->data = cursor_of_bytes(importer->bytes);
	if (format->has_own_file_rules)
		return true;
	const struct import_options *options = importer->options;
	importer->places = file_index_new(options->debug_dirs, format->has_side_files,
					  importer->feedback, error);
	importer->finder =
		object_finder_new(importer->places, !options->no_local_files, importer->feedback);
	return importer->places;
}

void importer_clear(struct importer *importer)
{
	line_reader_clear(&importer->lines);
	g_clear_pointer(&importer->bytes, g_bytes_unref);
	g_clear_pointer(&importer->finder, object_finder_free);
	g_clear_pointer(&importer->places, file_index_free);
	g_clear_pointer(&importer->segments, g_hash_table_unref);
}

struct line_reader *importer_open_lines(struct importer *importer)
{
	line_reader_open(&importer->lines, importer->bytes, importer->input->cut);
	return &importer->lines;
}

char *command_program(const char *command)
{
	if (!command)
		return NULL;
	command += strspn(command, " \t");
	return g_strndup(command, strcspn(command, " \t"));
}

static uint32_t add_program_name(struct profile *profile, const char *program)
{
	if (!program)
		return 0;
	return profile_add_string(
		profile, *program == '/' || *program == '.' ? text_base_name(program) : program);
}

void importer_add_source(struct importer *importer, struct source source, const char *tool,
			 const char *program)
{
	source.tool = profile_add_string(importer->profile, tool);
	source.target = add_program_name(importer->profile, program);
	if (importer->options->keep_apart)
		source.attributes = profile_push_label(importer->profile, source.attributes, "file",
						       importer->input->name);
	importer->source = profile_add_source(importer->profile, &source);
}

void importer_add_span(struct importer *importer, int64_t duration)
{
	profile_add_span(importer->profile,
			 &(struct span){ .duration = duration, .source = importer->source });
}

void importer_remark(struct importer *importer, const char *format, ...)
{
	g_autofree char *text = TEXT_OF_ARGUMENTS(format);
	feedback_note(importer->feedback, "%s", text);
	importer_add_remark(importer, text);
}

void importer_add_remark(struct importer *importer, const char *text)
{
	profile_remark_on(importer->profile, importer->source, text);
}

void importer_mark_cut(struct importer *importer, const char *unit, uint64_t place)
{
	importer->profile->incomplete = true;
	feedback_note(importer->feedback,
		      "%s is cut short at %s %" PRIu64 "; what is whole was read",
		      importer->input->name, unit, place);
}

void importer_check_ending(struct importer *importer)
{
	const struct line_reader *lines = &importer->lines;
	if (lines->cut)
		importer_mark_cut(importer, "line", lines->number);
	else if (lines->unterminated)
		feedback_note(importer->feedback,
			      "%s has no line end after line %" PRIu64
			      "; if the file was cut there, its last number is too small",
			      importer->input->name, lines->number);
}

void importer_add_value(struct importer *importer, struct series *series, const char *name,
			const char *unit)
{
	series->values[series->nr_values].name = profile_add_string(importer->profile, name);
	series->values[series->nr_values++].unit = profile_add_string(importer->profile, unit);
}

uint32_t importer_add_series(struct importer *importer, struct series series)
{
	series.source = importer->source;
	series.name = series.name ?: series.values[0].name;
	return profile_add_series(importer->profile, &series);
}

uint32_t importer_add_event(struct importer *importer, const char *name, const char *unit,
			    enum series_shape shape, unsigned flags)
{
	struct series series = { .shape = shape, .flags = flags };
	importer_add_value(importer, &series, name, unit);
	return importer_add_series(importer, series);
}

void importer_add_count(struct importer *importer, uint32_t series, uint32_t stack, int64_t value)
{
	struct sample sample = {
		.series = series, .stack = stack, .count = value, .values = &value
	};
	profile_add_sample(importer->profile, &sample);
}

uint32_t importer_add_thread(struct importer *importer, int32_t pid, int32_t tid,
			     const char *program)
{
	struct profile *profile = importer->profile;
	struct process process = { .source = importer->source,
				   .pid = MAX(pid, NUMBER_UNKNOWN),
				   .name = add_program_name(profile, program) };
	struct thread thread = { .process = profile_add_process(profile, &process),
				 .tid = MAX(tid, NUMBER_UNKNOWN),
				 .name = process.name };
	return profile_add_thread(profile, &thread);
}

static enum object_kind kind_of_path(const char *path)
{
	if (g_str_has_prefix(path, "[kernel"))
		return OBJECT_KERNEL;
	if (g_str_equal(path, "[vdso]"))
		return OBJECT_VDSO;
	return *path == '[' || g_str_has_prefix(path, "//anon") ? OBJECT_ANONYMOUS : OBJECT_FILE;
}

/** Keeps the load segments from row @first on, which attaching @object's binary has added. */
static void remember_segments(struct importer *importer, uint32_t object, uint32_t first)
{
	GArray *segments = g_array_new(false, false, sizeof(struct load_segment));
	for (uint32_t id = first; id < profile_len(importer->profile, TABLE_LOAD_SEGMENT); id++)
		g_array_append_vals(segments, profile_load_segment(importer->profile, id), 1);
	g_hash_table_insert(importer->segments, GUINT_TO_POINTER(object), segments);
}

uint32_t importer_add_object(struct importer *importer, const char *path, const char *build_id)
{
	struct profile *profile = importer->profile;
	if (!path || !*path || g_str_equal(path, "???"))
		return 0;
	struct object row = { .kind = kind_of_path(path),
			      .path = profile_add_string(profile, path) };
	g_autofree char *id = g_ascii_strdown(build_id ?: "", -1);
	if (!text_is_hex(id))
		row.instance = profile_add_string(profile, build_id);
	else
		row.build_id = profile_add_string(profile, id);

	uint32_t object = profile_add_object(profile, &row);
	if (row.kind == OBJECT_FILE &&
	    !g_hash_table_contains(importer->segments, GUINT_TO_POINTER(object))) {
		uint32_t first = profile_len(profile, TABLE_LOAD_SEGMENT);
		object_finder_attach(importer->finder, profile, object, 0);
		remember_segments(importer, object, first);
	}
	return object;
}

uint32_t importer_add_binary(struct importer *importer, const char *path,
			     const struct found_binary *binary, GError **error)
{
	// A file of the same path that was not verified must not be taken for this one.
	const struct elf_identity *identity = binary->identity;
	g_autofree char *instance =
		g_strdup_printf("size %" PRIu64 " mtime %" PRId64, identity->size, identity->mtime);
	struct object row = {
		.kind = OBJECT_FILE,
		.path = profile_add_string(importer->profile, path),
		.build_id = profile_add_string(importer->profile, identity->build_id),
		.instance =
			identity->build_id ? 0 : profile_add_string(importer->profile, instance),
	};
	uint32_t object = profile_add_object(importer->profile, &row);
	if (importer_has_binary(importer, object))
		return object;
	uint32_t first = profile_len(importer->profile, TABLE_LOAD_SEGMENT);
	if (!object_finder_attach_binary(importer->finder, importer->profile, object, binary,
					 error))
		return 0;
	remember_segments(importer, object, first);
	return object;
}

void importer_note_missing_binaries(const struct importer *importer)
{
	const struct profile *profile = importer->profile;
	g_autoptr(GArray) all = object_facts_gather(profile);
	g_autofree bool *is_needed = g_new0(bool, all->len);
	profile_for_each(profile, TABLE_FRAME, id) {
		const struct frame *frame = profile_frame(profile, id);
		is_needed[frame->object] |=
			frame_has_offset(frame) && !frame->location && !frame->symbol;
	}
	profile_for_each(profile, TABLE_OBJECT, id) {
		const struct object *object = profile_object(profile, id);
		const struct object_facts *facts = object_facts_at(all, id);
		if (!is_needed[id] || object->kind != OBJECT_FILE || facts->links->len ||
		    facts->verdict.kind != VERDICT_MISSING)
			continue;
		const char *path = profile_string(profile, object->path);
		g_autofree char *text =
			g_strdup_printf("no binary for %s: %s", path,
					profile_string(profile, facts->verdict.reason));
		// A file that is there, and so was refused, is never just counted.
		if (!importer->options->no_local_files && g_file_test(path, G_FILE_TEST_EXISTS))
			feedback_note(importer->feedback, "%s", text);
		else
			feedback_note_alike(importer->feedback,
					    "binaries are missing; `opar info` lists them", "%s",
					    text);
	}
	feedback_sum_up(importer->feedback);
}

bool importer_has_binary(const struct importer *importer, uint32_t object)
{
	const GArray *segments = g_hash_table_lookup(importer->segments, GUINT_TO_POINTER(object));
	return segments && segments->len;
}

bool importer_offset(const struct importer *importer, uint32_t object, uint64_t address,
		     uint64_t *offset)
{
	struct object_facts facts = {
		.segments = g_hash_table_lookup(importer->segments, GUINT_TO_POINTER(object)),
	};
	*offset = address;
	return !facts.segments || !facts.segments->len ||
	       object_facts_offset(&facts, address, offset);
}

uint32_t importer_named_frame(struct importer *importer, uint32_t object, const char *name,
			      const char *file, uint32_t line)
{
	struct profile *profile = importer->profile;
	struct frame frame = { .kind = FRAME_UNKNOWN, .object = object };
	if (name && *name) {
		struct function function = { .file = profile_add_string(profile, file) };
		// Analysis demangles a symbol, and files a clone such as "f.cold" under its
		// function.
		bool is_clone = strchr(name, '.') && !strchr(name, ' ');
		if (is_clone || g_str_has_prefix(name, "_Z") || g_str_has_prefix(name, "_R"))
			function.linkage_name = profile_add_string(profile, name);
		else
			function.name = profile_add_string(profile, name);
		struct location location = { .function = profile_add_function(profile, &function),
					     .file = function.file,
					     .line = line };
		frame.kind = FRAME_NAMED;
		frame.location = profile_add_location(profile, &location);
	}
	return profile_add_frame(profile, &frame);
}

bool importer_add_stack(struct importer *importer, const GArray *frames, uint32_t *stack,
			GError **error)
{
	if (frames->len > LIMIT_STACK_DEPTH)
		return fail(error, ERROR_LIMIT, "a stack is deeper than the limit of %d frames",
			    LIMIT_STACK_DEPTH);
	if (profile_len(importer->profile, TABLE_STACK) + frames->len > LIMIT_ROWS)
		return fail(error, ERROR_LIMIT,
			    "the stacks are past the limit of %d distinct frames", LIMIT_ROWS);
	*stack = 0;
	for (unsigned i = frames->len; i--;)
		*stack = profile_push_frame(importer->profile, *stack,
					    g_array_index(frames, uint32_t, i));
	return true;
}
