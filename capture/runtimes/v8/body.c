#include "capture/runtimes/v8/body.h"

#include "capture/runtimes/v8/maglev.h"

#define INSTRUCTIONS_CODE 8
#define INSTRUCTIONS_RELOCATIONS 16
#define SAFEPOINTS_HEADER 16
#define MAX_SAFEPOINTS_SIZE (64 * KIB)
#define CODE_KIND_MASK 15
#define CODE_KIND_REGEXP 3 // WebAssembly's wrappers follow, up to the interpreter
#define CODE_ALIGNMENT 32
#define INLINING_SIZE 16

#define LIMIT_V8_CODE MIB // of one function, that is searched for its start
#define SEARCH_STEP (4 * KIB)
#define MAX_PROLOGUE 128
#define MAX_INLININGS 4096

struct inlining {
	struct v8_position call;
	struct v8_function function; // its script is NULL if it could not be read
};

static void body_clear(void *pointer)
{
	struct v8_body *body = pointer;
	g_clear_pointer(&body->rows, g_array_unref);
	g_array_unref(body->inlinings);
}

void v8_body_unref(void *body)
{
	g_rc_box_release_full(body, body_clear);
}

uint32_t v8_mark(struct named_frames *names, const char *mark)
{
	return named_frames_function(names, &(struct named_function){ LANGUAGE_JAVASCRIPT, mark });
}

static struct v8_body *body_new(struct v8_library *library, uint64_t start, uint32_t size,
				uint64_t object)
{
	struct v8_body *body = g_rc_box_new0(struct v8_body);
	body->start = start;
	body->size = size;
	body->heap = v8_heap_of(&library->reader, library->heaps, object);
	body->inlinings = g_array_new(false, true, sizeof(struct inlining));
	return body;
}

static struct v8_body *body_finish(struct v8_body *body, bool is_read)
{
	if (!is_read) {
		v8_body_unref(body);
		return NULL;
	}
	body->memory = 2 * (sizeof(*body) + body->rows->len * sizeof(struct v8_row) +
			    body->inlinings->len * sizeof(struct inlining));
	return body;
}

static bool read_function(struct v8_library *library, struct v8_body *body, uint64_t shared)
{
	body->shared = shared;
	return body->heap && v8_function_read(&library->reader, &library->scripts, body->heap,
					      shared, &body->function);
}

/** A dead function may point to the bytecode of a later one. */
static bool fits_function(const struct v8_body *body)
{
	if (!body->rows->len)
		return true;
	int32_t last =
		g_array_index(body->rows, struct v8_row, body->rows->len - 1).position.in_script;
	return last < 0 ||
	       ((uint32_t)last >= body->function.start && (uint32_t)last <= body->function.end);
}

static GArray *read_rows(const struct v8_reader *reader, uint64_t owner, uint32_t field,
			 uint32_t size)
{
	g_autoptr(GBytes) table = v8_bytes(reader, v8_field(reader, owner, field), V8_ARRAY_HEADER);
	return v8_rows_decode(cursor_of_bytes(table), size);
}

struct v8_body *v8_body_read_bytecode(struct v8_library *library, uint64_t bytecode,
				      uint64_t shared)
{
	const struct v8_reader *reader = &library->reader;
	struct v8_body *body = body_new(library, bytecode, v8_length(reader, bytecode), bytecode);
	body->bytecode = bytecode;
	body->rows = read_rows(reader, bytecode, reader->layout->version->bytecode_positions,
			       body->size);
	return body_finish(body, read_function(library, body, shared) && fits_function(body));
}

static uint64_t code_header(const struct v8_reader *reader, uint64_t code)
{
	return v8_field(reader, code, reader->layout->version->code_instructions);
}

static uint64_t code_start(const struct v8_reader *reader, uint64_t code)
{
	return v8_field(reader, code, reader->layout->version->code_instructions + V8_WORD);
}

static uint32_t code_size(const struct v8_reader *reader, uint64_t code)
{
	return v8_number(reader, code, reader->layout->version->code_size, sizeof(uint32_t));
}

static uint32_t code_kind(const struct v8_reader *reader, uint64_t code)
{
	return v8_number(reader, code, reader->layout->version->code_flags, sizeof(uint32_t)) &
	       CODE_KIND_MASK;
}

/** Instructions follow a header. It and the code's object must point at each other. */
static uint64_t code_starting_at(const struct v8_reader *reader, uint64_t start)
{
	const struct v8_published *is = &reader->layout->is;
	uint64_t header = start - is->instructions_header + 1;
	uint64_t code = v8_field(reader, header, INSTRUCTIONS_CODE);
	return code_header(reader, code) == header && code_start(reader, code) == start &&
			       v8_type(reader, header) == is->instructions_type &&
			       v8_type(reader, code) == is->code_type
		       ? code
		       : 0;
}

uint64_t v8_code_at(const struct v8_reader *reader, uint64_t address)
{
	uint32_t header = reader->layout->is.instructions_header;
	uint64_t words[SEARCH_STEP / V8_WORD], block = 1;
	for (uint64_t start = address & -(uint64_t)CODE_ALIGNMENT; address - start < LIMIT_V8_CODE;
	     start -= CODE_ALIGNMENT) {
		uint64_t at = start - header;
		if (block != (at & -(uint64_t)SEARCH_STEP)) {
			block = at & -(uint64_t)SEARCH_STEP;
			if (!process_memory_read(reader->host->memory, block, words, sizeof(words)))
				return 0;
		}
		uint64_t code = v8_is_object(words[at % SEARCH_STEP / V8_WORD])
					? code_starting_at(reader, start)
					: 0;
		if (code)
			return address - start < code_size(reader, code) ? code : 0;
	}
	return 0;
}

bool v8_body_is_in_place(const struct v8_reader *reader, const struct v8_body *body)
{
	uint64_t header = body->start - reader->layout->is.instructions_header + 1;
	if (body->code && (v8_field(reader, header, INSTRUCTIONS_CODE) != body->code ||
			   code_size(reader, body->code) != body->size))
		return false;
	if (body->bytecode && v8_bytecode_of(reader, body->shared) != body->bytecode)
		return false;
	return !body->function.script || v8_function_is_at(reader, &body->function, body->shared);
}

uint64_t v8_code_bytecode(const struct v8_reader *reader, uint64_t code)
{
	const struct v8_layout *layout = reader->layout;
	if (code_kind(reader, code) != layout->is.baseline_kind)
		return 0;
	uint64_t data = v8_field(reader, code, layout->version->code_data);
	return v8_type(reader, data) == layout->is.bytecode_type ? data
								 : v8_field(reader, data, V8_WORD);
}

static bool read_baseline(struct v8_library *library, struct v8_body *body, uint64_t shared)
{
	const struct v8_reader *reader = &library->reader;
	const struct v8_layout *layout = reader->layout;
	body->bytecode = v8_code_bytecode(reader, body->code);
	g_autoptr(GBytes) bytecode = v8_bytes(reader, body->bytecode, layout->is.bytecode_header);
	g_autoptr(GBytes) table =
		v8_bytes(reader, v8_field(reader, body->code, layout->version->code_positions),
			 V8_ARRAY_HEADER);
	g_autoptr(GArray) rows =
		read_rows(reader, body->bytecode, layout->version->bytecode_positions,
			  g_bytes_get_size(bytecode));
	body->rows = v8_rows_for_baseline(layout, rows, cursor_of_bytes(bytecode),
					  cursor_of_bytes(table), body->size);
	// It calls a builtin to make its frame.
	struct cursor prologue = cursor_of_bytes(table);
	body->prologue_size = cursor_varint32(&prologue);
	return read_function(library, body, shared) && fits_function(body);
}

static GArray *read_maglev_rows(const struct v8_reader *reader, const struct v8_body *body,
				uint64_t data)
{
	const struct v8_layout *layout = reader->layout;
	uint64_t header = code_header(reader, body->code);
	g_autoptr(GBytes) relocations = v8_bytes(
		reader, v8_field(reader, header, INSTRUCTIONS_RELOCATIONS), V8_ARRAY_HEADER);
	// The safepoints follow the instructions, and the size of what follows comes after theirs.
	size_t size = MIN(body->size, LIMIT_V8_CODE);
	size_t more = v8_number(reader, body->code, layout->version->code_size + sizeof(uint32_t),
				sizeof(uint32_t));
	more = MIN(more, MAX_SAFEPOINTS_SIZE);
	g_autofree uint8_t *bytes = g_malloc(size + more + 1);
	process_memory_read(reader->host->memory, body->start, bytes, size + more);
	struct maglev_code code = {
		.instructions = cursor_over(bytes, size),
		.safepoints = cursor_over(bytes + size, more),
		.safepoints_header = SAFEPOINTS_HEADER - layout->version->safepoint_count,
		.relocations = cursor_of_bytes(relocations),
		.first_exit = v8_integer(v8_element(reader, data, layout->is.deopt_inlinings + 1)),
	};
	cursor_bytes(&code.safepoints, layout->version->safepoint_count);
	return v8_rows_for_maglev(&code);
}

static bool read_optimized(struct v8_library *library, struct v8_body *body)
{
	const struct v8_reader *reader = &library->reader;
	const struct v8_layout *layout = reader->layout;
	uint64_t data = v8_field(reader, body->code, layout->version->code_data);
	uint64_t shared = v8_element(reader, data, layout->is.deopt_shared);
	if (!read_function(library, body,
			   layout->version->wraps_shared ? v8_field(reader, shared, V8_WORD)
							 : shared))
		return false;
	body->rows = code_kind(reader, body->code) == layout->is.baseline_kind + 1
			     ? read_maglev_rows(reader, body, data)
			     : read_rows(reader, body->code, layout->version->code_positions,
					 body->size);

	uint64_t literals = v8_element(reader, data, layout->is.deopt_literals);
	g_autoptr(GBytes) calls = v8_bytes(
		reader, v8_element(reader, data, layout->is.deopt_inlinings), V8_ARRAY_HEADER);
	for (struct cursor in = cursor_of_bytes(calls);
	     cursor_left(&in) >= INLINING_SIZE && body->inlinings->len < MAX_INLININGS;) {
		struct inlining inlining = { v8_position_unpack(cursor_u64(&in)) };
		int32_t literal = (int32_t)cursor_u32(&in);
		cursor_u32(&in);
		if (literal < 0)
			inlining.function = body->function;
		else if (!v8_function_read(reader, &library->scripts, body->heap,
					   v8_element(reader, literals, literal),
					   &inlining.function))
			inlining.function.script = NULL;
		g_array_append_val(body->inlinings, inlining);
	}
	return true;
}

static uint32_t measure_prologue(const struct v8_reader *reader, const struct v8_body *body)
{
	static const uint8_t sets_frame_pointer[] = { 0x55, 0x48, 0x89, 0xe5 };
	uint8_t bytes[MAX_PROLOGUE];
	size_t size = MIN(sizeof(bytes), body->size);
	process_memory_read(reader->host->memory, body->start, bytes, size);
	const uint8_t *found = memmem(bytes, size, sets_frame_pointer, sizeof(sets_frame_pointer));
	return found ? found - bytes + sizeof(sets_frame_pointer) : 0;
}

struct v8_body *v8_body_read_code(struct v8_library *library, uint64_t code, uint64_t shared)
{
	const struct v8_reader *reader = &library->reader;
	struct v8_body *body =
		body_new(library, code_start(reader, code), code_size(reader, code), code);
	body->code = code;
	uint32_t kind = code_kind(reader, code), baseline = reader->layout->is.baseline_kind;
	if (kind == baseline)
		return body_finish(body, read_baseline(library, body, shared));
	body->prologue_size = measure_prologue(reader, body);
	if (kind > baseline)
		return body_finish(body, read_optimized(library, body));
	body->rows = v8_rows_decode(cursor_over(NULL, 0), 0);
	body->function.id = v8_mark(reader->host->names,
				    kind == CODE_KIND_REGEXP ? V8_REGEXP_MARK : V8_WASM_MARK);
	return body_finish(body, body->heap && kind >= CODE_KIND_REGEXP);
}

static uint32_t place_of(const struct v8_body *body, struct named_frames *names,
			 struct v8_position position, unsigned depth)
{
	const struct v8_function *function = &body->function;
	uint32_t caller = 0;
	if (position.inlining != V8_NOT_INLINED) {
		if ((uint32_t)position.inlining >= body->inlinings->len ||
		    depth == LIMIT_INLINE_DEPTH)
			return named_frames_unnamed(LANGUAGE_JAVASCRIPT);
		const struct inlining *inlining =
			&g_array_index(body->inlinings, struct inlining, position.inlining);
		function = &inlining->function;
		if (!function->script)
			return named_frames_unnamed(LANGUAGE_JAVASCRIPT);
		caller = place_of(body, names, inlining->call, depth + 1);
	}
	return named_frames_place(
		names, function->id,
		function->script ? v8_function_line(function, position.in_script) : 0, caller);
}

uint32_t v8_body_place(struct v8_body *body, struct named_frames *names, int64_t offset)
{
	struct v8_row *row = offset <= body->size ? v8_row_at(body->rows, offset) : NULL;
	if (row)
		return row->place = row->place ?: place_of(body, names, row->position, 1);
	// What comes before the first position is the function's entry.
	bool is_entry = body->rows->len && offset <= body->size;
	struct v8_position position = { is_entry ? (int32_t)body->function.start : -1,
					V8_NOT_INLINED };
	return place_of(body, names, position, 1);
}
