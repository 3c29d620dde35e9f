// Some versions of V8, as in Node 20, write freed memory in place of a script's name: as many bytes
// as the name has, NULs among them. The name is then taken from the end of the function's own.
#include "capture/runtimes/jit/lines.h"

#include <string.h>

#include "base/sorted.h"

#define MAX_PADDING 7

struct reader {
	struct cursor in;
	uint64_t base;
	const struct jit_function *function;
	struct jit_functions *all;
	const char *script; // the function's own, once it is known
};

static bool is_text(const char *name)
{
	for (const char *at = name; *at; at++)
		if (g_ascii_iscntrl(*at))
			return false;
	return g_utf8_validate(name, -1, NULL);
}

/** Whether a name of @length bytes is followed by its NUL, and the next entry or the end. */
static bool can_end_at(const struct reader *reader, size_t length, bool is_last)
{
	struct cursor in = reader->in;
	cursor_bytes(&in, length);
	if (cursor_u8(&in) || cursor_failed(&in))
		return false;
	return is_last ? cursor_left(&in) <= MAX_PADDING
		       : cursor_u64(&in) - reader->base <= reader->function->size;
}

/** V8 calls a function "JS:*NAME SCRIPT:LINE:COLUMN", where both names may hold spaces. */
static const char *find_own_script(const struct reader *reader, bool is_last)
{
	const char *name = reader->function->name, *end = strrchr(name, ':'), *found = NULL;
	end = end ? memrchr(name, ':', end - name) : NULL;
	for (const char *space = name; end && (space = memchr(space, ' ', end - space)); space++) {
		if (!can_end_at(reader, end - space - 1, is_last))
			continue;
		if (found)
			return NULL;
		found = space + 1;
	}
	g_autofree char *script = found ? g_strndup(found, end - found) : NULL;
	return script ? jit_functions_keep_file(reader->all, script) : NULL;
}

/** Returns NULL if the script is not known, as when code of another one was inlined. */
static const char *take_v8_file(struct reader *reader, bool is_last)
{
	struct cursor probe = reader->in;
	const char *name = cursor_string(&probe);
	if (name && is_text(name) && can_end_at(reader, strlen(name), is_last)) {
		reader->in = probe;
		return jit_functions_keep_file(reader->all, name);
	}
	reader->script = reader->script ?: find_own_script(reader, is_last);
	if (reader->script && can_end_at(reader, strlen(reader->script), is_last)) {
		cursor_bytes(&reader->in, strlen(reader->script) + 1);
		return reader->script;
	}
	size_t length = 0;
	while (length < cursor_left(&reader->in) && !can_end_at(reader, length, is_last))
		length++;
	cursor_bytes(&reader->in, length + 1);
	return NULL;
}

DEFINE_RISING_ORDER(compare_lines, struct jit_line, offset)

GArray *jit_lines_read(struct cursor in, uint64_t base, const struct jit_function *function,
		       bool is_v8, struct jit_functions *all)
{
	struct reader reader = { in, base, function, all };
	GArray *lines = g_array_new(false, false, sizeof(struct jit_line));
	const char *file = NULL;
	for (uint64_t count = cursor_u64(&reader.in); count; count--) {
		uint64_t offset = cursor_u64(&reader.in) - base;
		uint32_t number = cursor_u32(&reader.in);
		cursor_u32(&reader.in); // discriminator or column
		if (is_v8) {
			file = take_v8_file(&reader, count == 1);
		} else {
			const char *name = cursor_string(&reader.in);
			if (name && !g_str_equal(name, "\xff")) // which stands for the one before
				file = jit_functions_keep_file(all, name);
		}
		if (cursor_failed(&reader.in))
			break;
		struct jit_line line = { offset, file ? number : 0, file };
		if (offset <= UINT32_MAX)
			g_array_append_val(lines, line);
	}
	g_array_sort(lines, compare_lines);
	return lines;
}
