#include "capture/runtimes/jit/jitdump.h"

#include <elf.h>
#include <sys/stat.h>

#include "base/cursor.h"
#include "base/os/file.h"
#include "capture/runtimes/jit/lines.h"

#define MAGIC 0x4a695444
#define FILE_HEADER_SIZE 40
#define RECORD_HEADER_SIZE 16
#define LOAD_FIELDS_SIZE 40
#define RULES_FIELDS_SIZE 24
#define FLAG_PROCESSOR_CLOCK 1

// V8, known by the filling of its header, shifts the address of each line by the size of the ELF
// header that `perf inject` puts in front of the code.
#define V8_FILLING 0xdeadbeef

enum {
	RECORD_LOAD,
	RECORD_MOVE,
	RECORD_LINES,
	RECORD_CLOSE,
	RECORD_RULES,
};

struct jitdump {
	int fd;
	uint64_t size, position; // the position is 0 until the header has been read
	bool is_timed, big_endian, is_invalid;
	uint64_t line_shift;

	struct {
		uint32_t type, size; // the size is 0 until it has been peeked at
		uint64_t time;
	} next;

	// Lines and rules come before their code.
	GBytes *lines; // the body of their record
	struct jit_extent eh_frame;
};

struct jitdump *jitdump_new(int fd, bool is_timed)
{
	struct jitdump *dump = g_new(struct jitdump, 1);
	*dump = (struct jitdump){ .fd = fd, .is_timed = is_timed };
	return dump;
}

void jitdump_free(struct jitdump *dump)
{
	if (!dump)
		return;
	fd_clear(&dump->fd);
	g_clear_pointer(&dump->lines, g_bytes_unref);
	g_free(dump);
}

static struct cursor read_at(const struct jitdump *dump, void *buffer, size_t size, uint64_t offset)
{
	ssize_t got = fd_read_at(dump->fd, buffer, size, offset);
	struct cursor in = cursor_over(buffer, MAX(got, 0));
	in.big_endian = dump->big_endian;
	return in;
}

static void read_header(struct jitdump *dump)
{
	uint8_t bytes[FILE_HEADER_SIZE];
	struct cursor in = read_at(dump, bytes, sizeof(bytes), 0);
	uint32_t magic = cursor_u32(&in);
	in.big_endian = dump->big_endian = magic == GUINT32_SWAP_LE_BE(MAGIC);
	cursor_u32(&in); // version
	uint32_t size = cursor_u32(&in), machine = cursor_u32(&in);
	if (cursor_u32(&in) == V8_FILLING)
		dump->line_shift = machine == EM_386 || machine == EM_ARM ? sizeof(Elf32_Ehdr)
									  : sizeof(Elf64_Ehdr);
	cursor_bytes(&in, 4 + 8); // pid and time
	dump->is_timed &= !(cursor_u64(&in) & FLAG_PROCESSOR_CLOCK);
	dump->is_invalid = (magic != MAGIC && !dump->big_endian) || size < FILE_HEADER_SIZE;
	dump->position = size;
}

bool jitdump_is_timed(const struct jitdump *dump)
{
	return dump->is_timed;
}

void jitdump_poll(struct jitdump *dump)
{
	struct stat status;
	if (dump->is_invalid || fstat(dump->fd, &status))
		return;
	dump->size = status.st_size;
	if (!dump->position && dump->size >= FILE_HEADER_SIZE)
		read_header(dump);
}

bool jitdump_peek(struct jitdump *dump, uint64_t *time)
{
	if (dump->is_invalid || !dump->position || dump->position + RECORD_HEADER_SIZE > dump->size)
		return false;
	if (dump->next.size < RECORD_HEADER_SIZE) {
		uint8_t bytes[RECORD_HEADER_SIZE];
		struct cursor in = read_at(dump, bytes, sizeof(bytes), dump->position);
		dump->next.type = cursor_u32(&in);
		dump->next.size = cursor_u32(&in);
		dump->next.time = dump->is_timed ? cursor_u64(&in) : 0;
	}
	*time = dump->next.time;
	return dump->next.size >= RECORD_HEADER_SIZE &&
	       dump->position + dump->next.size <= dump->size;
}

bool jitdump_is_behind(const struct jitdump *dump)
{
	return !dump->is_invalid && (!dump->position || dump->position < dump->size);
}

static void apply_load(struct jitdump *dump, struct cursor in, struct jit_functions *functions)
{
	cursor_bytes(&in, 4 + 4 + 8); // pid, tid, and the address once more
	uint64_t address = cursor_u64(&in);
	struct jit_function function = { .size = cursor_u64(&in), .time = dump->next.time };
	cursor_u64(&in); // serial number
	if (cursor_failed(&in))
		return;
	g_autofree char *name =
		g_strndup((const char *)in.at, strnlen((const char *)in.at, cursor_left(&in)));
	function.name = name;
	uint64_t before_code = RECORD_HEADER_SIZE + LOAD_FIELDS_SIZE + strlen(name) + 1;
	if (function.size <= LIMIT_JITDUMP_CODE_SIZE && strlen(name) < cursor_left(&in) &&
	    before_code + function.size <= dump->next.size)
		function.instructions =
			(struct jit_extent){ dump->position + before_code, function.size };
	function.eh_frame = dump->eh_frame;
	dump->eh_frame.size = 0;
	if (dump->lines) {
		struct cursor lines = cursor_of_bytes(dump->lines);
		lines.big_endian = dump->big_endian;
		if (cursor_u64(&lines) == address) {
			function.lines =
				jit_lines_read(lines, address + dump->line_shift, &function,
					       dump->line_shift != 0, functions);
			g_clear_pointer(&dump->lines, g_bytes_unref);
		}
	}
	jit_functions_add(functions, address, function);
}

static void apply_move(const struct jitdump *dump, struct cursor in,
		       struct jit_functions *functions)
{
	cursor_bytes(&in, 4 + 4 + 8);
	uint64_t from = cursor_u64(&in), to = cursor_u64(&in);
	if (!cursor_failed(&in))
		jit_functions_move(functions, from, to, dump->next.time);
}

static void keep_lines(struct jitdump *dump, struct cursor in)
{
	g_clear_pointer(&dump->lines, g_bytes_unref);
	dump->lines = g_bytes_new(in.at, cursor_left(&in));
}

/** The record has an .eh_frame, and then an index to it. */
static void note_rules(struct jitdump *dump)
{
	uint8_t bytes[RULES_FIELDS_SIZE];
	uint64_t fields = dump->position + RECORD_HEADER_SIZE;
	struct cursor in = read_at(dump, bytes, sizeof(bytes), fields);
	uint64_t size = cursor_u64(&in);
	size -= cursor_u64(&in);
	bool is_usable = size <= LIMIT_JITDUMP_CODE_SIZE &&
			 RECORD_HEADER_SIZE + sizeof(bytes) + size <= dump->next.size;
	dump->eh_frame = (struct jit_extent){ fields + sizeof(bytes), is_usable ? size : 0 };
}

GBytes *jitdump_read(const struct jitdump *dump, struct jit_extent extent)
{
	void *bytes = g_malloc(extent.size);
	struct cursor in = read_at(dump, bytes, extent.size, extent.position);
	return g_bytes_new_take(bytes, cursor_left(&in) == extent.size ? extent.size : 0);
}

void jitdump_apply(struct jitdump *dump, struct jit_functions *functions)
{
	uint32_t type = dump->next.type;
	size_t size = dump->next.size - RECORD_HEADER_SIZE;
	// With only some of its lines, the rest of a function would seem to be on the last of them.
	if (type == RECORD_LINES && size > LIMIT_JITDUMP_LINES_SIZE) {
		g_clear_pointer(&dump->lines, g_bytes_unref);
	} else if (type == RECORD_RULES) {
		note_rules(dump);
	} else if (type <= RECORD_LINES) {
		// The code itself follows the name, and is read if it is needed.
		if (type != RECORD_LINES)
			size = MIN(size, LOAD_FIELDS_SIZE + LIMIT_JIT_NAME);
		g_autofree void *body = g_malloc(size);
		struct cursor in = read_at(dump, body, size, dump->position + RECORD_HEADER_SIZE);
		if (type == RECORD_LOAD)
			apply_load(dump, in, functions);
		else if (type == RECORD_MOVE)
			apply_move(dump, in, functions);
		else
			keep_lines(dump, in);
	}
	dump->position += dump->next.size;
	dump->next.size = 0;
}
