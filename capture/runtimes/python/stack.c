#include "capture/runtimes/python/stack.h"

#include <sys/stat.h>

#include "base/hash.h"
#include "base/os/file.h"
#include "capture/runtimes/python/lines.h"
#include "capture/runtimes/python/outline.h"
#include "capture/shared/provider.h"

#define FIRST_WITH_QUALIFIED_NAMES 11
#define OUTLINE_OVERHEAD 1200 // bytes
#define MEMO_BITS 10

enum part {
	PART_NAME,
	PART_FILE,
	PART_LINES,
	NR_PARTS,
};

/** All that a frame's place follows from, but for the bytes of its parts. It has no padding. */
struct frame_facts {
	int32_t offset, first_line;
	uint32_t lines_size, has_all_lines;
	struct python_text name, file;
};

struct copied_frame {
	struct frame_facts facts;
	struct cursor parts[NR_PARTS];
};

/** Most frames have been seen before, and comparing them costs far less than naming them. */
struct python_memo {
	struct frame_facts facts;
	uint32_t place;
	uint8_t parts[];
};

void python_stack_init(struct python_stack *stack, struct runtime_host *host)
{
	*stack = (struct python_stack){
		g_array_new(false, false, sizeof(struct python_frame)),
		.host = host,
		.memos = g_new0(struct python_memo *, 1 << MEMO_BITS),
		.name = g_string_new(NULL),
		.file = g_string_new(NULL),
		.outlines = string_map_new(outline_free),
	};
}

void python_stack_clear(struct python_stack *stack)
{
	g_array_unref(stack->frames);
	for (size_t i = 0; i < 1 << MEMO_BITS; i++)
		g_free(stack->memos[i]);
	g_free(stack->memos);
	g_string_free(stack->name, true);
	g_string_free(stack->file, true);
	g_hash_table_unref(stack->outlines);
}

/** Gives UTF-8, but for the bytes of a file's name that Python has escaped as surrogates. */
static void read_text(struct cursor in, struct python_text text, GString *to)
{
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

static uint32_t name_frame(struct python_stack *stack, const struct copied_frame *frame,
			   unsigned minor)
{
	const struct frame_facts *facts = &frame->facts;
	read_text(frame->parts[PART_NAME], facts->name, stack->name);
	read_text(frame->parts[PART_FILE], facts->file, stack->file);
	// From 3.13 on, a frame of the interpreter's own checks what a constructor returns.
	if (g_str_equal(stack->file->str, "__init__") && !facts->first_line)
		return 0;
	struct named_function function = { LANGUAGE_PYTHON, .line = MAX(facts->first_line, 0) };
	if (minor < FIRST_WITH_QUALIFIED_NAMES)
		qualify(stack, function.line);
	function.name = stack->name->str;
	function.file = stack->file->len ? stack->file->str : NULL;
	uint32_t line = python_line(minor, frame->parts[PART_LINES], facts->first_line,
				    facts->offset, facts->has_all_lines);
	struct named_frames *names = stack->host->names;
	return named_frames_place(names, named_frames_function(names, &function), line, 0);
}

static bool is_memo_of(const struct python_memo *memo, const struct copied_frame *frame)
{
	if (!memo || memcmp(&memo->facts, &frame->facts, sizeof(frame->facts)) != 0)
		return false;
	const uint8_t *at = memo->parts;
	for (size_t i = 0; i < NR_PARTS; at += cursor_left(&frame->parts[i++]))
		if (memcmp(at, frame->parts[i].at, cursor_left(&frame->parts[i])) != 0)
			return false;
	return true;
}

static uint32_t place_of(struct python_stack *stack, const struct copied_frame *frame,
			 unsigned minor)
{
	const struct frame_facts *facts = &frame->facts;
	uint64_t key = (uint64_t)facts->first_line << 32 ^ facts->lines_size << 16 ^
		       (uint32_t)facts->offset;
	struct python_memo **memo = &stack->memos[hash_slot(key, MEMO_BITS)];
	if (is_memo_of(*memo, frame))
		return (*memo)->place;
	*memo = g_realloc(*memo,
			  sizeof(**memo) + facts->name.size + facts->file.size + facts->lines_size);
	**memo = (struct python_memo){ *facts, name_frame(stack, frame, minor) };
	uint8_t *at = (*memo)->parts;
	for (size_t i = 0; i < NR_PARTS; i++)
		at = mempcpy(at, frame->parts[i].at, cursor_left(&frame->parts[i]));
	return (*memo)->place;
}

/** Puts the code of @item in place of that in @frame, which is the last that was read. */
static bool read_code(const struct python_item *item, struct cursor *copy,
		      struct copied_frame *frame)
{
	frame->facts = (struct frame_facts){
		0,	    item->first_line, item->lines_size, item->has_all_lines,
		item->name, frame->facts.file
	};
	frame->parts[PART_NAME] = cursor_take(copy, item->name.size);
	if (!(item->flags & PYTHON_SAME_FILE)) {
		frame->facts.file = item->file;
		frame->parts[PART_FILE] = cursor_take(copy, item->file.size);
	}
	frame->parts[PART_LINES] = cursor_take(copy, item->lines_size);
	return !cursor_failed(copy);
}

void python_stack_read(struct python_stack *stack, struct cursor copy, unsigned minor)
{
	struct copied_frame slots[PYTHON_NR_SLOTS],
		last = { .parts[PART_FILE] = cursor_over(NULL, 0) };
	uint64_t known_slots = 0;
	g_array_set_size(stack->frames, 0);
	stack->nr_entries = 0;
	stack->root = FRAME_TRUNCATED;
	for (const struct python_item *item;
	     stack->root && (item = cursor_bytes(&copy, sizeof(*item)));) {
		unsigned slot = item->slot % PYTHON_NR_SLOTS;
		if (item->flags & PYTHON_HAS_CODE && read_code(item, &copy, &last)) {
			slots[slot] = last;
			known_slots |= (uint64_t)1 << slot;
		}
		bool has_code = item->flags & (PYTHON_HAS_CODE | PYTHON_REPEATS);
		if (item->minor != minor || item->flags & PYTHON_IS_BROKEN ||
		    cursor_failed(&copy) || (has_code && !(known_slots >> slot & 1))) {
			stack->root = FRAME_UNWIND_FAILED;
			return;
		}
		slots[slot].facts.offset = item->offset;
		struct python_frame frame = { has_code ? place_of(stack, &slots[slot], minor) : 0,
					      item->flags & PYTHON_IS_ENTRY };
		g_array_append_val(stack->frames, frame);
		stack->nr_entries += frame.is_entry;
		if (item->flags & PYTHON_IS_OUTERMOST)
			stack->root = 0;
	}
}
