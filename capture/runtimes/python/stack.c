#include "capture/runtimes/python/stack.h"

#include <sys/stat.h>

#include "base/hash.h"
#include "base/os/file.h"
#include "capture/runtimes/python/lines.h"
#include "capture/runtimes/python/outline.h"
#include "capture/shared/provider.h"

#define FIRST_WITH_QUALIFIED_NAMES 11
#define OUTLINE_OVERHEAD 1200 // bytes

/** What the copy has said of a code object. */
struct copied_code {
	bool is_known, is_hidden, has_all_lines;
	uint32_t function;
	int32_t first_line;
	struct cursor lines;
};

void python_stack_init(struct python_stack *stack, struct runtime_host *host)
{
	*stack = (struct python_stack){
		g_array_new(false, false, sizeof(struct python_frame)),
		.host = host,
		.name = g_string_new(NULL),
		.file = g_string_new(NULL),
		.outlines = g_hash_table_new_full(hash_string, g_str_equal, g_free, outline_free),
	};
}

void python_stack_clear(struct python_stack *stack)
{
	g_array_unref(stack->frames);
	g_string_free(stack->name, true);
	g_string_free(stack->file, true);
	g_hash_table_unref(stack->outlines);
}

/** Gives UTF-8, but for the bytes of a file's name that Python has escaped as surrogates. */
static void read_text(struct cursor *copy, struct python_text text, GString *to)
{
	struct cursor in = cursor_take(copy, text.size);
	in.big_endian = G_BYTE_ORDER == G_BIG_ENDIAN;
	g_string_truncate(to, 0);
	while (text.width && cursor_left(&in) >= text.width) {
		gunichar c = text.width == 1   ? cursor_u8(&in)
			     : text.width == 2 ? cursor_u16(&in)
					       : cursor_u32(&in);
		if ((c && c < 0x80) || (c >= 0xdc80 && c <= 0xdcff))
			g_string_append_c(to, (char)c);
		else
			g_string_append_unichar(to, c && g_unichar_validate(c) ? c : 0xfffd);
	}
	if (text.is_cut && to->len)
		g_string_append(to, "...");
}

static struct outline *read_outline(const struct runtime_host *host, const char *path)
{
	const struct provider *provider = host->provider;
	AUTO_CLOSE int fd = provider->open_source(provider->user, host->pid, path);
	struct stat info;
	if (fd < 0 || fstat(fd, &info) || (uint64_t)info.st_size > LIMIT_PYTHON_SOURCE)
		return NULL;
	g_autofree char *text = g_malloc(info.st_size);
	ssize_t size = fd_read_at(fd, text, info.st_size, 0);
	return size > 0 ? outline_new(text, size) : NULL;
}

static void qualify(struct python_stack *stack, uint32_t line)
{
	const char *path = stack->file->str;
	void *outline = NULL;
	if (*path == '/' && !g_hash_table_lookup_extended(stack->outlines, path, NULL, &outline) &&
	    stack->outlines_size < LIMIT_PYTHON_OUTLINES) {
		outline = read_outline(stack->host, path);
		g_hash_table_insert(stack->outlines, g_strdup(path), outline);
		stack->outlines_size +=
			OUTLINE_OVERHEAD + stack->file->len + (outline ? outline_size(outline) : 0);
	}
	if (outline && stack->name->len)
		outline_qualify(outline, stack->name, line);
}

static struct copied_code read_code(struct python_stack *stack, const struct python_item *item,
				    struct cursor *copy)
{
	read_text(copy, item->name, stack->name);
	if (!(item->flags & PYTHON_SAME_FILE))
		read_text(copy, item->file, stack->file);
	struct copied_code code = { .has_all_lines = item->has_all_lines,
				    .first_line = item->first_line,
				    .lines = cursor_take(copy, item->lines_size) };
	code.is_known = !cursor_failed(copy);
	// From 3.13 on, a frame of the interpreter's own checks what a constructor returns.
	code.is_hidden = g_str_equal(stack->file->str, "__init__") && !item->first_line;
	uint32_t line = MAX(item->first_line, 0);
	if (item->minor < FIRST_WITH_QUALIFIED_NAMES)
		qualify(stack, line);
	code.function = named_frames_function(
		stack->host->names,
		&(struct named_function){ LANGUAGE_PYTHON, stack->name->str,
					  .file = stack->file->len ? stack->file->str : NULL,
					  line });
	return code;
}

void python_stack_read(struct python_stack *stack, struct cursor copy, unsigned minor)
{
	struct copied_code slots[PYTHON_NR_SLOTS];
	for (size_t i = 0; i < PYTHON_NR_SLOTS; i++)
		slots[i].is_known = false;
	g_array_set_size(stack->frames, 0);
	g_string_truncate(stack->file, 0);
	stack->nr_entries = 0;
	stack->root = FRAME_TRUNCATED;
	for (const struct python_item *item;
	     stack->root && (item = cursor_bytes(&copy, sizeof(*item)));) {
		struct copied_code *code = &slots[item->slot % PYTHON_NR_SLOTS];
		bool has_code = item->flags & (PYTHON_HAS_CODE | PYTHON_REPEATS);
		if (item->minor == minor && item->flags & PYTHON_HAS_CODE)
			*code = read_code(stack, item, &copy);
		if (item->minor != minor || item->flags & PYTHON_IS_BROKEN ||
		    (has_code && !code->is_known)) {
			stack->root = FRAME_UNWIND_FAILED;
			return;
		}
		struct python_frame frame = { .is_entry = item->flags & PYTHON_IS_ENTRY };
		if (has_code && !code->is_hidden)
			frame.place =
				named_frames_place(stack->host->names, code->function,
						   python_line(minor, code->lines, code->first_line,
							       item->offset, code->has_all_lines),
						   0);
		g_array_append_val(stack->frames, frame);
		stack->nr_entries += frame.is_entry;
		if (item->flags & PYTHON_IS_OUTERMOST)
			stack->root = 0;
	}
}
