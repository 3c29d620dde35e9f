#include "capture/runtimes/v8/functions.h"

#include <inttypes.h>

#include "base/hash.h"
#include "base/sorted.h"
#include "capture/shared/provider.h"

#define SHARED_DATA 8
#define DEBUG_INFO_SCRIPT 24
#define SCRIPT_SOURCE 8
#define SCRIPT_NAME 16
#define SCRIPT_LINE_OFFSET 24
#define SCRIPT_ID 64

// A ScopeInfo is a row of words, of which its flags say which are there.
#define SCOPE_FLAGS 1
#define SCOPE_NR_LOCALS 3
#define SCOPE_EARLY_PLACE 4
#define SCOPE_MAX_LISTED_NAMES 75
#define SCOPE_TYPE_MASK 15
#define SCOPE_HAS_CLASS_VARIABLE (1 << 10)
#define SCOPE_HAS_NAME (3 << 12)
#define SCOPE_HAS_INFERRED_NAME (1 << 14)
#define SCOPE_TYPE_MODULE 5 // where the place comes first

#define SCRIPT_OVERHEAD 512

struct scope {
	uint64_t name, inferred_name, start, end;
};

struct line_end {
	uint32_t position;
};

struct text_scan {
	GArray *line_ends;
	uint32_t position;
	GChecksum *checksum; // or NULL
	uint16_t pending;
};

static void script_free(void *pointer)
{
	struct v8_script *script = pointer;
	g_free(script->file);
	g_free(script->md5);
	g_clear_pointer(&script->line_ends, g_array_unref);
	g_free(script);
}

struct v8_scripts v8_scripts_new(void)
{
	return (struct v8_scripts){ string_map_new(script_free) };
}

uint64_t v8_shared_of(const struct v8_reader *reader, uint64_t closure)
{
	uint64_t shared = v8_field(reader, closure, reader->layout->is.function_shared);
	return v8_type(reader, shared) == reader->layout->is.shared_type ? shared : 0;
}

uint64_t v8_script_of(const struct v8_reader *reader, uint64_t shared)
{
	const struct v8_published *is = &reader->layout->is;
	uint64_t script = v8_field(reader, shared, is->shared_script);
	if (v8_type(reader, script) == is->debug_info_type)
		script = v8_field(reader, script, DEBUG_INFO_SCRIPT);
	return v8_type(reader, script) == is->script_type ? script : 0;
}

uint64_t v8_bytecode_of(const struct v8_reader *reader, uint64_t shared)
{
	const struct v8_layout *layout = reader->layout;
	uint64_t data = v8_field(reader, shared, SHARED_DATA);
	if (v8_type(reader, data) == layout->is.code_type)
		data = v8_field(reader, data, layout->version->code_data);
	// With --interpreted-frames-native-stack, a pair stands in its place and has it first.
	if (v8_type(reader, data) != layout->is.bytecode_type)
		data = v8_field(reader, data, V8_WORD);
	return v8_type(reader, data) == layout->is.bytecode_type ? data : 0;
}

// Lines end where an editor and `annotate` end them, though V8 also counts U+2028 and a lone CR.
static void scan_text(void *user, const uint16_t *units, size_t count)
{
	struct text_scan *scan = user;
	for (size_t i = 0; i < count; i++, scan->position++)
		if (units[i] == '\n')
			g_array_append_val(scan->line_ends, scan->position);
	if (!scan->checksum)
		return;
	g_autoptr(GString) text = g_string_sized_new(count);
	v8_append_utf8(text, units, count, &scan->pending);
	g_checksum_update(scan->checksum, (const uint8_t *)text->str, (gssize)text->len);
}

static void read_text(const struct v8_reader *reader, uint64_t source, struct v8_script *script)
{
	bool is_file = script->file && *script->file == '/';
	g_autoptr(GChecksum) checksum = is_file ? g_checksum_new(G_CHECKSUM_MD5) : NULL;
	g_autoptr(GArray) line_ends = g_array_new(false, false, sizeof(struct line_end));
	struct text_scan scan = { line_ends, .checksum = checksum };
	if (!v8_string_read(reader, source, LIMIT_V8_SOURCE, scan_text, &scan))
		return;
	script->line_ends = g_steal_pointer(&line_ends);
	script->md5 = checksum ? g_strdup(g_checksum_get_string(checksum)) : NULL;
}

/** A module's name is a URL. That of a data: URL is its whole text, which must not be stored. */
static char *file_of(const char *name)
{
	if (!name || !*name)
		return NULL;
	if (g_str_has_prefix(name, "data:"))
		return g_strdup("data:");
	g_autofree char *plain = g_strndup(name, strcspn(name, "?#"));
	if (g_str_has_prefix(name, "file:///"))
		return g_uri_unescape_string(plain + strlen("file://"), NULL);
	return g_strdup(strstr(name, "://") ? plain : name);
}

static const struct v8_script *find_script(const struct v8_reader *reader,
					   struct v8_scripts *scripts, const struct v8_heap *heap,
					   uint64_t object)
{
	uint64_t id = v8_field(reader, object, SCRIPT_ID);
	uint64_t first_line = v8_field(reader, object, SCRIPT_LINE_OFFSET);
	uint64_t source = v8_field(reader, object, SCRIPT_SOURCE);
	if (!object || !v8_is_integer(id) || !v8_is_integer(first_line))
		return NULL;
	// A later heap may have both the address and the script numbers of an earlier one.
	g_autofree char *name = v8_name(reader, v8_field(reader, object, SCRIPT_NAME));
	g_autofree char *key =
		g_strdup_printf("%" PRIx64 " %" PRIx64 " %" PRId64 " %s", heap->address, id,
				v8_string_length(reader, source), name ?: "");
	struct v8_script *script = g_hash_table_lookup(scripts->table, key);
	if (script)
		return script;

	script = g_new(struct v8_script, 1);
	*script = (struct v8_script){ file_of(name),
				      .known_since = provider_now(reader->host->provider), .id = id,
				      .first_line = v8_integer(first_line) };
	script->is_module =
		script->file && (*script->file == '/' || g_str_has_prefix(script->file, "node:"));
	read_text(reader, source, script);
	scripts->memory +=
		SCRIPT_OVERHEAD + 2 * strlen(key) +
		(script->line_ends ? script->line_ends->len * sizeof(struct line_end) : 0);
	g_hash_table_insert(scripts->table, g_steal_pointer(&key), script);
	return script;
}

static uint32_t script_line(const struct v8_script *script, uint32_t position)
{
	if (!script->line_ends)
		return 0;
	const struct line_end *ends = (const struct line_end *)script->line_ends->data;
	size_t before = sorted_find_by(ends, script->line_ends->len, position, position);
	return MAX((int64_t)before + 1 + script->first_line, 0);
}

uint32_t v8_function_line(const struct v8_function *function, int64_t position)
{
	if (position >= 0)
		return script_line(function->script, position);
	uint32_t first = script_line(function->script, function->start);
	return first == script_line(function->script, function->end) ? first : 0;
}

static uint64_t scope_word(const struct v8_reader *reader, uint64_t scope, uint64_t index)
{
	return v8_field(reader, scope, index * V8_WORD);
}

static struct scope read_scope(const struct v8_reader *reader, uint64_t object)
{
	bool has_place_first = reader->layout->version->scope_has_place_first;
	uint64_t word = scope_word(reader, object, SCOPE_FLAGS);
	uint32_t flags = has_place_first ? word : word >> 32;
	uint64_t nr_locals = scope_word(reader, object, SCOPE_NR_LOCALS) >> 32;
	uint64_t at = 1 + reader->layout->is.scope_first_variable;
	at += has_place_first && (flags & SCOPE_TYPE_MASK) == SCOPE_TYPE_MODULE;
	at += nr_locals + (nr_locals < SCOPE_MAX_LISTED_NAMES ? nr_locals : 1);
	at += !!(flags & SCOPE_HAS_CLASS_VARIABLE);

	struct scope scope = { 0 };
	if (flags & SCOPE_HAS_NAME) {
		scope.name = scope_word(reader, object, at);
		at += 2;
	}
	if (flags & SCOPE_HAS_INFERRED_NAME)
		scope.inferred_name = scope_word(reader, object, at++);
	at = has_place_first ? SCOPE_EARLY_PLACE : at;
	scope.start = scope_word(reader, object, at);
	scope.end = scope_word(reader, object, at + 1);
	return scope;
}

/** Returns NULL if there is a name that cannot be read. */
static char *name_scope(const struct v8_reader *reader, const struct scope *scope)
{
	if (v8_is_object(scope->name) && v8_string_length(reader, scope->name))
		return v8_name(reader, scope->name);
	if (v8_string_length(reader, scope->inferred_name) > 0)
		return v8_name(reader, scope->inferred_name);
	return g_strdup(ANONYMOUS_FUNCTION);
}

bool v8_function_read(const struct v8_reader *reader, struct v8_scripts *scripts,
		      const struct v8_heap *heap, uint64_t shared, struct v8_function *function)
{
	const struct v8_published *is = &reader->layout->is;
	uint64_t scope_info = v8_field(reader, shared, is->shared_name);
	if (v8_type(reader, shared) != is->shared_type ||
	    v8_type(reader, scope_info) != is->scope_type)
		return false;
	struct scope scope = read_scope(reader, scope_info);
	const struct v8_script *script =
		find_script(reader, scripts, heap, v8_script_of(reader, shared));
	if (!script || !v8_is_integer(scope.start) || !v8_is_integer(scope.end))
		return false;

	*function = (struct v8_function){ 0, MAX(v8_integer(scope.start), 0),
					  MAX(v8_integer(scope.end), 0), script };
	uint32_t line = script_line(script, function->start);
	g_autofree char *name = name_scope(reader, &scope);
	function->id = named_frames_function(
		reader->host->names, &(struct named_function){ .language = LANGUAGE_JAVASCRIPT,
							       .name = name,
							       .file = script->file,
							       .line = line,
							       .md5 = script->md5 });
	return name;
}

bool v8_function_is_at(const struct v8_reader *reader, const struct v8_function *function,
		       uint64_t shared)
{
	return v8_field(reader, v8_script_of(reader, shared), SCRIPT_ID) == function->script->id;
}
