#include "capture/runtimes/python/outline.h"

#include <string.h>

#include "base/sorted.h"
#include "capture/runtimes/python/item.h"

#define TAB_WIDTH 8
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

struct scope {
	const char *name;
	uint32_t parent;	 // the module is scope 0
	uint32_t first_line;	 // of its first decorator, if it has any
	uint32_t body, end_line; // the lines inside, and the first after them
	uint32_t indent;
	bool is_class;
};

struct outline {
	GArray *scopes; // in the order of the file
	GStringChunk *names;
	bool has_changed;
};

struct reader {
	const char *at, *end;
	uint32_t line;
};

static struct scope *scope_at(const struct outline *outline, uint32_t index)
{
	return &g_array_index(outline->scopes, struct scope, index);
}

static char peek(const struct reader *in)
{
	return in->at < in->end ? *in->at : '\n';
}

static bool take(struct reader *in, const char *text)
{
	size_t length = strlen(text);
	if ((size_t)(in->end - in->at) < length || memcmp(in->at, text, length) != 0)
		return false;
	in->at += length;
	return true;
}

/** Gives '\n' for any end of a line, and for that of the file. */
static char next(struct reader *in)
{
	char c = peek(in);
	in->at += in->at < in->end;
	if (c == '\r')
		take(in, "\n");
	if (c != '\r' && c != '\n')
		return c;
	in->line++;
	return '\n';
}

static bool is_at_line_end(const struct reader *in)
{
	return peek(in) == '\n' || peek(in) == '\r';
}

static uint32_t skip_space(struct reader *in)
{
	for (uint32_t column = 0;; in->at++) {
		if (peek(in) == ' ')
			column++;
		else if (peek(in) == '\t')
			column += TAB_WIDTH - column % TAB_WIDTH;
		else if (peek(in) == '\f')
			column = 0;
		else
			return column;
	}
}

static void skip_string(struct reader *in, char quote)
{
	const char two_more[] = { quote, quote, '\0' };
	bool is_long = take(in, two_more);
	while (in->at < in->end && (is_long || !is_at_line_end(in))) {
		char c = next(in);
		if (c == '\\')
			next(in);
		else if (c == quote && (!is_long || take(in, two_more)))
			return;
	}
}

/** Goes past a logical line. Returns the line on which something follows its colon, or 0. */
static uint32_t skip_statement(struct reader *in)
{
	uint32_t depth = 0, body = 0;
	for (bool is_past_colon = false; in->at < in->end;) {
		char c = next(in);
		if (c == '\n' && !depth)
			break;
		if (is_past_colon && !body && !g_ascii_isspace(c) && c != '#')
			body = in->line;
		if (c == '#') {
			while (!is_at_line_end(in))
				in->at++;
		} else if (c == '"' || c == '\'') {
			skip_string(in, c);
		} else if (c == '\\') {
			next(in);
		} else {
			depth += c == '(' || c == '[' || c == '{';
			depth -= depth && (c == ')' || c == ']' || c == '}');
			is_past_colon |= c == ':' && !depth;
		}
	}
	return body;
}

static size_t word_length(const struct reader *in)
{
	const char *end = in->at;
	while (end < in->end && (g_ascii_isalnum(*end) || *end == '_' || *end & 0x80))
		end++;
	return end - in->at;
}

static bool take_keyword(struct reader *in, const char *keyword)
{
	if (word_length(in) != strlen(keyword) || !take(in, keyword))
		return false;
	skip_space(in);
	return true;
}

/** Goes past a statement. If that defines something, gives @scope its name and its body. */
static void read_statement(struct outline *outline, struct reader *in, struct scope *scope)
{
	take_keyword(in, "async");
	scope->is_class = take_keyword(in, "class");
	if (scope->is_class || take_keyword(in, "def"))
		scope->name = g_string_chunk_insert_len(
			outline->names, in->at, (gssize)MIN(word_length(in), LIMIT_PYTHON_NAME));
	scope->body = skip_statement(in) ?: in->line;
}

struct outline *outline_new(const char *text, size_t size)
{
	struct outline *outline = g_new(struct outline, 1);
	*outline = (struct outline){ g_array_new(false, true, sizeof(struct scope)),
				     g_string_chunk_new(1024) };
	g_array_set_size(outline->scopes, 1);
	struct reader in = { text, text + size, 1 };
	take(&in, BYTE_ORDER_MARK);
	for (uint32_t open = 0, depth = 0, decorated = 0; in.at < in.end;) {
		uint32_t indent = skip_space(&in);
		if (is_at_line_end(&in) || peek(&in) == '#') {
			skip_statement(&in);
			continue;
		}
		for (; open && indent <= scope_at(outline, open)->indent; depth--) {
			scope_at(outline, open)->end_line = in.line;
			open = scope_at(outline, open)->parent;
		}
		struct scope scope = { NULL, open, decorated ?: in.line, 0, UINT32_MAX, indent };
		decorated = peek(&in) == '@' ? scope.first_line : 0;
		read_statement(outline, &in, &scope);
		if (scope.name && depth < LIMIT_OUTLINE_DEPTH) {
			open = outline->scopes->len;
			depth++;
			g_array_append_val(outline->scopes, scope);
		}
	}
	return outline;
}

void outline_free(void *data)
{
	g_autofree struct outline *outline = data;
	if (!outline)
		return;
	g_array_unref(outline->scopes);
	g_string_chunk_free(outline->names);
}

size_t outline_size(const struct outline *outline)
{
	size_t size = outline->scopes->len * sizeof(struct scope);
	for (uint32_t i = 1; i < outline->scopes->len; i++)
		size += strlen(scope_at(outline, i)->name);
	return size;
}

void outline_qualify(struct outline *outline, GString *name, uint32_t line)
{
	if (g_str_equal(name->str, "<module>"))
		return;
	const struct scope *module = scope_at(outline, 0);
	const struct scope *scope =
		module + sorted_find_by(module + 1, outline->scopes->len - 1, first_line, line + 1);
	if (*name->str == '<') {
		while (scope != module &&
		       (outline->has_changed || line < scope->body || line >= scope->end_line))
			scope = module + scope->parent;
	} else if (scope != module && scope->first_line == line &&
		   g_str_equal(scope->name, name->str)) {
		scope = module + scope->parent;
	} else {
		outline->has_changed = true;
		return;
	}
	for (; scope != module; scope = module + scope->parent) {
		g_string_prepend(name, scope->is_class ? "." : ".<locals>.");
		g_string_prepend(name, scope->name);
	}
}
