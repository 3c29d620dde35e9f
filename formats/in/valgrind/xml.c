// Valgrind's XML, of memcheck, helgrind and DRD: errors and leaks by stack, labelled by kind.
// The parser is given no way to declare or fetch an entity, so it can load nothing.
#include <inttypes.h>
#include <libxml/parser.h>

#include "base/error.h"
#include "base/hash.h"
#include "formats/in/common/importer.h"

#define MAX_PATH_LENGTH 1024

enum field {
	FIELD_TOOL,
	FIELD_PID,
	FIELD_PROGRAM,
	FIELD_COUNT,
	FIELD_COUNTED,
	FIRST_ERROR_FIELD,
	FIELD_UNIQUE = FIRST_ERROR_FIELD,
	FIELD_TID,
	FIELD_KIND,
	FIELD_TEXT,
	FIELD_BYTES,
	FIELD_BLOCKS,
	FIRST_FRAME_FIELD,
	FIELD_OBJECT = FIRST_FRAME_FIELD,
	FIELD_FUNCTION,
	FIELD_FOLDER,
	FIELD_FILE,
	FIELD_LINE,
	NR_FIELDS
};

/** Paths are below the root element. Protocols before 4 have no <xwhat>. */
static const struct {
	const char *path;
	enum field field;
} field_paths[] = {
	{ "/error/stack/frame/obj", FIELD_OBJECT },
	{ "/error/stack/frame/fn", FIELD_FUNCTION },
	{ "/error/stack/frame/dir", FIELD_FOLDER },
	{ "/error/stack/frame/file", FIELD_FILE },
	{ "/error/stack/frame/line", FIELD_LINE },
	{ "/error/unique", FIELD_UNIQUE },
	{ "/error/tid", FIELD_TID },
	{ "/error/kind", FIELD_KIND },
	{ "/error/what", FIELD_TEXT },
	{ "/error/xwhat/text", FIELD_TEXT },
	{ "/error/leakedbytes", FIELD_BYTES },
	{ "/error/xwhat/leakedbytes", FIELD_BYTES },
	{ "/error/leakedblocks", FIELD_BLOCKS },
	{ "/error/xwhat/leakedblocks", FIELD_BLOCKS },
	{ "/errorcounts/pair/count", FIELD_COUNT },
	{ "/errorcounts/pair/unique", FIELD_COUNTED },
	{ "/tool", FIELD_TOOL },
	{ "/pid", FIELD_PID },
	{ "/args/argv/exe", FIELD_PROGRAM },
};

struct finding {
	uint32_t stack, thread, labels;
	int64_t values[2]; // an error's occurrences, or a leak's own bytes and blocks
	int64_t indirect;  // bytes that only this leak points to
};

struct valgrind {
	struct importer *importer;
	xmlParserCtxt *parser;
	GError *error;
	GString *path, *text;
	unsigned depth;
	bool ended, has_more; // the root element is closed; something follows it
	char *fields[NR_FIELDS];
	GArray *frames;
	bool has_stack; // an error's further stacks only explain its first
	GArray *errors, *leaks;
	GHashTable *error_by_unique; // to its index and 1
	int64_t last_loss_record;
	bool lists_indirect;
};

static bool recognize(const struct input *input)
{
	g_auto(LineReader) lines = line_reader_of_head(input);
	return line_reader_next(&lines) && *skip_spaces(lines.line) == '<' &&
	       line_reader_holds(&lines, "<valgrindoutput");
}

static void clear_fields(struct valgrind *reader, enum field first)
{
	for (int i = first; i < NR_FIELDS; i++)
		g_clear_pointer(&reader->fields[i], g_free);
}

/** Returns NUMBER_UNKNOWN if the field is absent, or not a number up to @most. */
static int64_t number_in(const struct valgrind *reader, enum field field, int64_t most)
{
	int64_t number;
	char *text = reader->fields[field];
	return text && parse_count(text, &number) && number <= most ? number : NUMBER_UNKNOWN;
}

static void add_source(struct valgrind *reader)
{
	if (!reader->importer->source)
		importer_add_source(reader->importer, (struct source){ 0 },
				    reader->fields[FIELD_TOOL] ?: "valgrind",
				    reader->fields[FIELD_PROGRAM]);
}

static void end_frame(struct valgrind *reader)
{
	char **fields = reader->fields;
	if (!reader->has_stack) {
		const char *name = fields[FIELD_FILE], *folder = fields[FIELD_FOLDER];
		g_autofree char *file = name && *name != '/' && folder
						? g_build_filename(folder, name, NULL)
						: g_strdup(name);
		int64_t line = number_in(reader, FIELD_LINE, UINT32_MAX);
		uint32_t object = importer_add_object(reader->importer, fields[FIELD_OBJECT], NULL);
		uint32_t frame = importer_named_frame(reader->importer, object,
						      fields[FIELD_FUNCTION], file, MAX(line, 0));
		g_array_append_val(reader->frames, frame);
	}
	clear_fields(reader, FIRST_FRAME_FIELD);
}

/** The number, with commas between its thousands, that follows @words in @text; or 0. */
static int64_t number_after(const char *text, const char *words)
{
	const char *at = text ? strstr(text, words) : NULL;
	int64_t number = 0;
	for (at = at ? at + strlen(words) : ""; g_ascii_isdigit(*at) || *at == ','; at++)
		if (*at != ',' && number < INT64_MAX / 10)
			number = number * 10 + (*at - '0');
	return number;
}

static bool add_leak(struct valgrind *reader, struct finding *leak, GError **error)
{
	const char *text = reader->fields[FIELD_TEXT];
	int64_t bytes = number_in(reader, FIELD_BYTES, INT64_MAX);
	leak->values[1] = number_in(reader, FIELD_BLOCKS, INT64_MAX);
	leak->indirect = number_after(text, " direct, ");
	if (bytes < leak->indirect || leak->values[1] < 0)
		return fail(error, ERROR_INVALID, "a leak lacks a valid number of bytes or blocks");
	leak->values[0] = bytes - leak->indirect;

	// Each search numbers its records afresh, and finds the leaks of the one before it again.
	int64_t record = number_after(text, " in loss record ");
	if (record && record <= reader->last_loss_record) {
		importer_remark(reader->importer,
				"of several leak searches, only the last was read");
		g_array_set_size(reader->leaks, 0);
		reader->lists_indirect = false;
	}
	reader->last_loss_record = record;
	if (g_str_equal(reader->fields[FIELD_KIND], "Leak_IndirectlyLost"))
		reader->lists_indirect = true;
	g_array_append_vals(reader->leaks, leak, 1);
	return true;
}

static bool end_error(struct valgrind *reader, GError **error)
{
	struct importer *importer = reader->importer;
	char **fields = reader->fields;
	if (!fields[FIELD_KIND])
		return fail(error, ERROR_INVALID, "an <error> has no <kind>");
	add_source(reader);
	struct finding finding = {
		.thread = importer_add_thread(importer, number_in(reader, FIELD_PID, INT32_MAX),
					      number_in(reader, FIELD_TID, INT32_MAX),
					      fields[FIELD_PROGRAM]),
		.labels = profile_push_label(importer->profile, 0, "kind", fields[FIELD_KIND]),
		.values = { 1 },
	};
	if (!importer_add_stack(importer, reader->frames, &finding.stack, error))
		return false;
	if (g_str_has_prefix(fields[FIELD_KIND], "Leak_"))
		return add_leak(reader, &finding, error);
	g_array_append_val(reader->errors, finding);
	if (fields[FIELD_UNIQUE])
		g_hash_table_insert(reader->error_by_unique, g_steal_pointer(&fields[FIELD_UNIQUE]),
				    GUINT_TO_POINTER(reader->errors->len));
	return true;
}

static bool end_pair(struct valgrind *reader, GError **error)
{
	int64_t count = number_in(reader, FIELD_COUNT, INT64_MAX);
	if (count < 0 || !reader->fields[FIELD_COUNTED])
		return fail(error, ERROR_INVALID, "a <pair> lacks a valid <count> or <unique>");
	unsigned place = GPOINTER_TO_UINT(
		g_hash_table_lookup(reader->error_by_unique, reader->fields[FIELD_COUNTED]));
	if (place)
		g_array_index(reader->errors, struct finding, place - 1).values[0] = count;
	g_clear_pointer(&reader->fields[FIELD_COUNT], g_free);
	g_clear_pointer(&reader->fields[FIELD_COUNTED], g_free);
	return true;
}

static void on_start(void *user, const xmlChar *name, const xmlChar *prefix, const xmlChar *uri,
		     int nr_namespaces, const xmlChar **namespaces, int nr_attributes,
		     int nr_defaulted, const xmlChar **attributes)
{
	struct valgrind *reader = user;
	if (reader->depth++)
		g_string_append(g_string_append_c(reader->path, '/'), (const char *)name);
	g_string_truncate(reader->text, 0);
	if (reader->path->len > MAX_PATH_LENGTH && !reader->error)
		fail(&reader->error, ERROR_LIMIT, "elements are nested deeper than Valgrind's are");
}

static void on_text(void *user, const xmlChar *text, int size)
{
	struct valgrind *reader = user;
	if (reader->text->len < LIMIT_NAME_LENGTH)
		g_string_append_len(reader->text, (const char *)text, size);
}

static void end_element(struct valgrind *reader, const char *path)
{
	for (size_t i = 0; i < G_N_ELEMENTS(field_paths); i++) {
		if (g_str_equal(path, field_paths[i].path)) {
			g_free(reader->fields[field_paths[i].field]);
			reader->fields[field_paths[i].field] =
				g_strstrip(g_strdup(reader->text->str));
			return;
		}
	}
	if (g_str_equal(path, "/error/stack/frame")) {
		end_frame(reader);
	} else if (g_str_equal(path, "/error/stack")) {
		reader->has_stack = true;
	} else if (g_str_equal(path, "/errorcounts/pair")) {
		end_pair(reader, &reader->error);
	} else if (g_str_equal(path, "/error")) {
		end_error(reader, &reader->error);
		clear_fields(reader, FIRST_ERROR_FIELD);
		g_array_set_size(reader->frames, 0);
		reader->has_stack = false;
	}
}

static void on_end(void *user, const xmlChar *name, const xmlChar *prefix, const xmlChar *uri)
{
	struct valgrind *reader = user;
	if (reader->error)
		return;
	end_element(reader, reader->path->str);
	if (--reader->depth)
		g_string_truncate(reader->path,
				  strrchr(reader->path->str, '/') - reader->path->str);
	else
		reader->ended = true;
}

static void on_error(void *user, xmlError *problem)
{
	struct valgrind *reader = user;
	// Beside an external DTD, a new libxml2 only warns of an entity, and drops it from the
	// text.
	bool is_entity = problem->code == XML_ERR_UNDECLARED_ENTITY ||
			 problem->code == XML_WAR_UNDECLARED_ENTITY;
	if (reader->error || reader->ended || (problem->level < XML_ERR_ERROR && !is_entity))
		return;
	g_autofree char *message = g_strdup(problem->message ?: "it is not well-formed");
	fail(&reader->error, ERROR_INVALID, "%s%s", g_strchomp(message),
	     is_entity ? " (declared entities are never loaded)" : "");
}

static bool take_line(void *user, char *line, GError **error)
{
	struct valgrind *reader = user;
	if (reader->ended) {
		reader->has_more = true;
		return true;
	}
	// Valgrind copies names and arguments byte for byte, whether XML allows them or not.
	g_autofree char *text = g_utf8_make_valid(skip_spaces(line), -1);
	size_t size = strlen(text);
	for (size_t i = 0; i < size; i++)
		if ((uint8_t)text[i] < ' ' && text[i] != '\t' && text[i] != '\r')
			text[i] = '?';
	text[size++] = '\n';
	// The parser refuses to look far ahead, and a whole document may be on one line.
	for (size_t done = 0; done < size && !reader->error; done += 64 * KIB)
		xmlParseChunk(reader->parser, text + done, MIN(size - done, 64 * KIB), false);
	if (!reader->error)
		return true;
	g_propagate_error(error, g_steal_pointer(&reader->error));
	return false;
}

static void add_finding(struct profile *profile, uint32_t series, const struct finding *finding)
{
	struct sample sample = { .series = series,
				 .stack = finding->stack,
				 .thread = finding->thread,
				 .labels = finding->labels,
				 .count = finding->values[0],
				 .values = finding->values };
	profile_add_sample(profile, &sample);
}

static void add_leaks(struct valgrind *reader)
{
	struct importer *importer = reader->importer;
	struct series row = { .shape = SHAPE_STACKS, .flags = SERIES_UNCOUNTED };
	importer_add_value(importer, &row, "leaked-bytes", "bytes");
	importer_add_value(importer, &row, "leaked-blocks", "count");
	uint32_t series = importer_add_series(importer, row);
	bool lacks_blocks = false;
	for (unsigned i = 0; i < reader->leaks->len; i++) {
		struct finding leak = g_array_index(reader->leaks, struct finding, i);
		add_finding(importer->profile, series, &leak);
		// Unless they have records of their own, these are known only by what held them.
		if (leak.indirect && !reader->lists_indirect) {
			leak.labels = profile_push_label(importer->profile, 0, "kind",
							 "Leak_IndirectlyLost");
			leak.values[0] = leak.indirect;
			leak.values[1] = 0;
			add_finding(importer->profile, series, &leak);
			lacks_blocks = true;
		}
	}
	if (lacks_blocks)
		importer_add_remark(importer,
				    "indirectly lost bytes are under the stack of what held them, "
				    "and their blocks are not counted; --show-leak-kinds=all gives "
				    "them their own");
}

static void finish(struct valgrind *reader, const struct line_reader *lines)
{
	struct importer *importer = reader->importer;
	add_source(reader);
	if (reader->leaks->len)
		add_leaks(reader);
	uint32_t series = importer_add_event(importer, "errors", "count", SHAPE_STACKS, 0);
	for (unsigned i = 0; i < reader->errors->len; i++)
		add_finding(importer->profile, series,
			    &g_array_index(reader->errors, struct finding, i));
	if (!reader->ended)
		importer_mark_cut(importer, "line", lines->number);
	if (reader->has_more) {
		importer->profile->incomplete = true;
		importer_remark(importer, "what follows </valgrindoutput> was left out; give each "
					  "process a file of its own with --xml-file=NAME.%%p");
	}
}

static bool read_valgrind_xml(struct importer *importer, GError **error)
{
	struct line_reader *lines = importer_open_lines(importer);
	g_autoptr(GString) path = g_string_new(NULL);
	g_autoptr(GString) text = g_string_new(NULL);
	g_autoptr(GArray) frames = g_array_new(false, false, sizeof(uint32_t));
	g_autoptr(GArray) errors = g_array_new(false, false, sizeof(struct finding));
	g_autoptr(GArray) leaks = g_array_new(false, false, sizeof(struct finding));
	g_autoptr(GHashTable) uniques = string_map_new(NULL);
	struct valgrind reader = { .importer = importer,
				   .path = path,
				   .text = text,
				   .frames = frames,
				   .errors = errors,
				   .leaks = leaks,
				   .error_by_unique = uniques };
	xmlSAXHandler handler = { .initialized = XML_SAX2_MAGIC,
				  .startElementNs = on_start,
				  .endElementNs = on_end,
				  .characters = on_text,
				  .serror = (xmlStructuredErrorFunc)on_error };
	reader.parser = xmlCreatePushParserCtxt(&handler, &reader, NULL, 0, NULL);
	xmlCtxtUseOptions(reader.parser, XML_PARSE_NONET | XML_PARSE_IGNORE_ENC);
	bool ok = line_reader_each(lines, take_line, &reader, error);
	if (ok)
		finish(&reader, lines);
	// Even without a tree, the parser makes a document to hold what a DOCTYPE declares.
	xmlFreeDoc(reader.parser->myDoc);
	xmlFreeParserCtxt(reader.parser);
	clear_fields(&reader, 0);
	return ok;
}

const struct import_format import_valgrind_xml = {
	.name = "valgrind-xml",
	.summary = "the XML of memcheck, helgrind and DRD",
	.recognize = recognize,
	.read = read_valgrind_xml,
};
