// The JSON of `gcov --json-format`: how often each line ran and each function was called.
// With --stdout, the documents of several data files follow one another.
#include <inttypes.h>
#include <jansson.h>
#include <math.h>

#include "base/error.h"
#include "base/hash.h"
#include "formats/in/common/importer.h"

#define LIMIT_GCOV_DOCUMENT GIB
#define MAX_NESTING 16

// About what jansson takes for each.
#define OBJECT_MEMORY 256
#define VALUE_MEMORY 96

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_t, json_decref)

struct gcov {
	struct importer *importer;
	uint32_t line_series, call_series;
	bool cut, has_rounded;
};

static bool recognize(const struct input *input)
{
	g_auto(LineReader) lines = line_reader_of_head(input);
	if (!line_reader_next(&lines) || *skip_spaces(lines.line) != '{')
		return false;
	// Some versions write the keys in no fixed order, so any of these may be all that shows.
	return line_reader_holds(&lines, "\"gcc_version\"") ||
	       line_reader_holds(&lines, "\"unexecuted_block\"") ||
	       line_reader_holds(&lines, "\"blocks_executed\"");
}

/** Parses a cut document up to the end of its last whole object. Returns NULL if there is none. */
static json_t *parse_whole_part(const char *text, size_t size)
{
	char closers[MAX_NESTING], kept_closers[MAX_NESTING];
	size_t depth = 0, kept_depth = 0, kept_size = 0;
	bool in_string = false;
	for (size_t i = 0; i < size && depth < MAX_NESTING; i++) {
		if (in_string) {
			in_string = text[i] != '"';
			i += text[i] == '\\';
		} else if (text[i] == '"') {
			in_string = true;
		} else if (text[i] == '{' || text[i] == '[') {
			closers[depth++] = text[i] == '{' ? '}' : ']';
		} else if (depth && text[i] == closers[depth - 1]) {
			kept_size = i + 1;
			kept_depth = --depth;
			memcpy(kept_closers, closers, depth);
		}
	}
	g_autoptr(GString) whole = g_string_new_len(text, kept_size);
	while (kept_depth)
		g_string_append_c(whole, kept_closers[--kept_depth]);
	return json_loadb(whole->str, whole->len, 0, NULL);
}

static const char *string_at(const json_t *object, const char *key)
{
	return json_string_value(json_object_get(object, key));
}

/** Returns NUMBER_UNKNOWN unless there is a whole number from 0 to @most. */
static int64_t count_at(struct gcov *gcov, const json_t *object, const char *key, int64_t most)
{
	const json_t *value = json_object_get(object, key);
	int64_t count = json_is_integer(value) ? json_integer_value(value) : NUMBER_UNKNOWN;
	// gcov 9 prints every number as a double of six digits, so a million is 1e+06.
	double real = json_real_value(value);
	if (json_is_real(value) && real >= 0 && real < 0x1p63 && real == floor(real)) {
		count = (int64_t)real;
		gcov->has_rounded |= count >= 1000000;
	}
	return count >= 0 && count <= most ? count : NUMBER_UNKNOWN;
}

static uint32_t add_function(struct profile *profile, const char *name, uint32_t file,
			     uint32_t line)
{
	struct function function = { .file = file, .line = line };
	if (g_str_has_prefix(name, "_Z"))
		function.linkage_name = profile_add_string(profile, name);
	else
		function.name = profile_add_string(profile, *name ? name : "[no function]");
	return profile_add_function(profile, &function);
}

static void add_count(struct gcov *gcov, uint32_t series, struct location location, int64_t count)
{
	struct profile *profile = gcov->importer->profile;
	uint32_t stack = profile_push_frame(profile, 0, profile_add_named_frame(profile, location));
	importer_add_count(gcov->importer, series, stack, count);
}

static bool add_file(struct gcov *gcov, const json_t *entry, uint32_t file, GError **error)
{
	struct profile *profile = gcov->importer->profile;
	g_autoptr(GHashTable) functions = g_hash_table_new(hash_string, g_str_equal);
	const json_t *item;
	size_t i;
	json_array_foreach(json_object_get(entry, "functions"), i, item)
	{
		const char *name = string_at(item, "name");
		int64_t line = count_at(gcov, item, "start_line", UINT32_MAX);
		int64_t calls = count_at(gcov, item, "execution_count", INT64_MAX);
		if (!name || line < 0 || calls < 0)
			return fail(
				error, ERROR_INVALID,
				"functions[%zu] lacks a valid name, start_line or execution_count",
				i);
		uint32_t function = add_function(profile, name, file, line);
		g_hash_table_insert(functions, (void *)name, GUINT_TO_POINTER(function));
		add_count(gcov, gcov->call_series, (struct location){ function, file, line },
			  calls);
	}
	json_array_foreach(json_object_get(entry, "lines"), i, item)
	{
		const char *name = string_at(item, "function_name") ?: "";
		int64_t line = count_at(gcov, item, "line_number", UINT32_MAX);
		int64_t count = count_at(gcov, item, "count", INT64_MAX);
		if (line >= 0 && count >= 0) {
			uint32_t function = GPOINTER_TO_UINT(g_hash_table_lookup(functions, name))
						    ?: add_function(profile, name, file, 0);
			add_count(gcov, gcov->line_series,
				  (struct location){ function, file, line }, count);
		} else if (!gcov->cut) {
			return fail(error, ERROR_INVALID,
				    "lines[%zu] lacks a valid line_number or count", i);
		}
	}
	return true;
}

static void add_series(struct gcov *gcov, const char *version)
{
	struct importer *importer = gcov->importer;
	g_autofree char *tool = g_strjoin(" ", "gcov", version, NULL);
	unsigned flags = SERIES_UNCOUNTED | SERIES_EXACT;
	importer_add_source(importer, (struct source){ 0 }, tool, NULL);
	gcov->line_series = importer_add_event(importer, "executions", "count", SHAPE_FLAT, flags);
	gcov->call_series = importer_add_event(importer, "calls", "count", SHAPE_FLAT, flags);
}

static bool add_document(struct gcov *gcov, const json_t *document, GError **error)
{
	const json_t *files = json_object_get(document, "files"), *entry;
	const char *folder = string_at(document, "current_working_directory");
	if (!json_is_array(files) && !gcov->cut)
		return fail(error, ERROR_INVALID, "a document has no array of files");
	if (!gcov->importer->source)
		add_series(gcov, string_at(document, "gcc_version"));
	size_t i;
	json_array_foreach(files, i, entry)
	{
		const char *name = string_at(entry, "file");
		if (!name && !gcov->cut)
			return fail(error, ERROR_INVALID, "files[%zu] has no name", i);
		g_autofree char *path = name && folder && *folder == '/'
						? g_canonicalize_filename(name, folder)
						: g_strdup(name);
		if (!add_file(gcov, entry, profile_add_string(gcov->importer->profile, path),
			      error)) {
			g_prefix_error(error, "files[%zu].", i);
			return false;
		}
	}
	return true;
}

struct feed {
	struct cursor text;
	int64_t memory_left; // negative once the text has been cut off for it
};

static size_t feed_parser(void *buffer, size_t capacity, void *user)
{
	struct feed *feed = user;
	size_t size = MIN(capacity, cursor_left(&feed->text));
	const char *bytes = cursor_bytes(&feed->text, size);
	for (size_t i = 0; i < size; i++)
		feed->memory_left -= bytes[i] == '{'			  ? OBJECT_MEMORY
				     : bytes[i] == ',' || bytes[i] == '[' ? VALUE_MEMORY
									  : 1;
	memcpy(buffer, bytes, size);
	return feed->memory_left < 0 ? 0 : size;
}

/** Reads the document at *@at, and steps over it. */
static bool read_document(struct gcov *gcov, const struct line_reader *text, const char **at,
			  GError **error)
{
	size_t left = text->end - *at, size = MIN(left, LIMIT_GCOV_DOCUMENT);
	json_error_t problem;
	struct feed feed = { cursor_over(*at, size),
			     (int64_t)input_memory_limit(gcov->importer->input) };
	g_autoptr(json_t) document =
		json_load_callback(feed_parser, &feed, JSON_DISABLE_EOF_CHECK, &problem);
	if (document) {
		*at += problem.position;
		return add_document(gcov, document, error);
	}
	if (feed.memory_left < 0)
		return input_refuse_memory(gcov->importer->input, error);
	// A cut can fall inside a character of up to four bytes.
	size_t position = MAX(problem.position, 0);
	bool at_end =
		position + (json_error_code(&problem) == json_error_invalid_utf8 ? 3 : 0) >= size;
	if (!at_end)
		return fail(error, ERROR_INVALID, "byte %zu: %s", *at - text->start + position,
			    problem.text);
	if (size < left)
		return fail(error, ERROR_LIMIT, "a document is larger than the limit of 1 GiB");
	gcov->cut = true;
	document = parse_whole_part(*at, size);
	*at = text->end;
	return add_document(gcov, document, error);
}

static bool read_gcov(struct importer *importer, GError **error)
{
	const struct line_reader *text = importer_open_lines(importer);
	struct gcov gcov = { importer };
	for (const char *at = text->start; at < text->end;) {
		if (g_ascii_isspace(*at))
			at++;
		else if (text->end - at >= 3 && memcmp(at, "\xef\xbb\xbf", 3) == 0)
			at += 3;
		else if (!read_document(&gcov, text, &at, error))
			return false;
	}
	if (gcov.has_rounded)
		importer_remark(importer,
				"gcov 9 rounds counts of a million or more to six digits");
	if (gcov.cut || text->cut)
		importer_mark_cut(importer, "byte", importer->input->size);
	return true;
}

const struct import_format import_gcov = {
	.name = "gcov",
	.summary = "the JSON of gcov --json-format",
	.recognize = recognize,
	.read = read_gcov,
};
