// A small heap with one function in each of V8's forms, and the input as changes to its bytes.
#include "capture/runtimes/v8/bodies.h"
#include "capture/shared/provider.h"
#include "tests/fuzz/fuzz.h"

#define BASE ((uint64_t)1 << 30)
#define CODE_SIZE 64
#define FIRST_EXIT 32
#define INTEGER(value) ((uint64_t)(value) << 32)
#define OBJECT(type, ...)                                                                          \
	add_object(type, (uint64_t[]){ __VA_ARGS__ }, sizeof((uint64_t[]){ __VA_ARGS__ }))
#define BYTES(text) add_bytes(ARRAY, text, sizeof(text) - 1)

enum type {
	CONCATENATED = 9,
	STRING = 8,
	FIRST_NONSTRING = 128,
	ARRAY,
	CODE,
	INSTRUCTIONS,
	BYTECODE,
	SHARED,
	SCOPE,
	SCRIPT,
	DEBUG_INFO,
};

enum kind {
	BASELINE = 10,
	MAGLEV,
	TURBOFAN
};

static uint8_t memory[8 * KIB];
static size_t used;
static uint64_t root_map;

static uint64_t add(const void *bytes, size_t size)
{
	memcpy(memory + used, bytes, size);
	used += size;
	return BASE + used - size + 1;
}

static void set(uint64_t object, size_t offset, uint64_t value)
{
	memcpy(memory + (object - 1 - BASE) + offset, &value, sizeof(value));
}

// Objects lie where instructions would follow them at a multiple of 32.
static uint64_t add_object(enum type type, const uint64_t *fields, size_t size)
{
	used = (used + 15) / 32 * 32 + 16;
	uint64_t map = add((uint64_t[]){ root_map, INTEGER(type) }, 16), object = add(&map, 8);
	add(fields, size);
	return object;
}

static uint64_t add_bytes(enum type type, const char *bytes, size_t size)
{
	uint64_t object = OBJECT(type, INTEGER(size));
	add(bytes, size);
	return object;
}

static uint64_t add_code(enum kind kind, uint64_t data, uint64_t positions)
{
	uint64_t relocations = BYTES("\0\0\0\0\0\x53\0\0\x4f\0\0\0\0\0\x4b\0\0\0\4\0\x47");
	uint64_t header = OBJECT(INSTRUCTIONS, 0, relocations, 0), start = header - 1 + 32;
	add((uint8_t[CODE_SIZE]){ 0x55, 0x48, 0x89, 0xe5, 0x0f, 0x84, FIRST_EXIT - 10 }, CODE_SIZE);
	add((uint8_t[24]){ 1, [4] = 0x91, [16] = 20, 1, FIRST_EXIT + 1 }, 24);
	set(header, 8,
	    OBJECT(CODE, data, positions, 0, header, start, kind | INTEGER(CODE_SIZE), 24));
	return start;
}

static ssize_t read_memory(void *user, uint64_t address, void *bytes, size_t size)
{
	if (address - BASE > sizeof(memory) || size > sizeof(memory) - (address - BASE))
		return -1;
	memcpy(bytes, memory + (address - BASE), size);
	return (ssize_t)size;
}

static uint64_t now(void *user)
{
	return 1;
}

/** Fills in the start of each kind of code. */
static struct v8_slots build_heap(uint64_t starts[3])
{
	memset(memory, 0, sizeof(memory));
	used = 0;
	// The page's header, which is its own metadata and heap.
	add((uint64_t[]){ 0, BASE, 0, BASE }, 32);
	root_map = BASE + used + 1;
	add((uint64_t[]){ root_map, 0 }, 16);

	uint64_t left = add_bytes(STRING, "a\nb", 3), right = add_bytes(STRING, "\nc\n", 3);
	uint64_t source = OBJECT(CONCATENATED, INTEGER(6), left, right);
	uint64_t file = add_bytes(STRING, "file:///a%20b.js", 16), name = add_bytes(STRING, "f", 1);
	uint64_t script = OBJECT(SCRIPT, source, file, 0, 0, 0, 0, 0, INTEGER(1), 0, 0, 0);
	uint64_t scope = OBJECT(SCOPE, INTEGER(0x7000), 0, 0, name, 0, 0, 0, INTEGER(5));
	uint64_t positions = BYTES("\0\4\4\4");
	uint64_t bytecode = OBJECT(BYTECODE, INTEGER(2), 0, positions, 0, 0, 0, 0, 0x0404);
	uint64_t shared = OBJECT(SHARED, bytecode, scope, 0, script);
	uint64_t functions = OBJECT(ARRAY, INTEGER(1), shared);
	set(script, 88, functions);
	uint64_t inlinings = BYTES("\6\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0");
	uint64_t data =
		OBJECT(ARRAY, INTEGER(5), 0, functions, shared, inlinings, INTEGER(FIRST_EXIT));
	starts[0] = add_code(BASELINE, bytecode, BYTES("\4\10\10"));
	starts[1] = add_code(MAGLEV, data, 0);
	starts[2] = add_code(TURBOFAN, data, BYTES("\4\x84\x80\x80\x80\x10"));
	return (struct v8_slots){ OBJECT(ARRAY, shared), bytecode };
}

static void use(struct v8_body *body, struct named_frames *names, bool is_intact)
{
	g_assert_true(!is_intact || (body && body->rows->len));
	for (int offset = -1; body && offset < CODE_SIZE; offset += 5) {
		uint32_t place = v8_body_place(body, names, offset);
		g_assert_true(!is_intact || place != named_frames_unnamed(LANGUAGE_JAVASCRIPT));
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	uint64_t starts[3];
	struct v8_slots slots = build_heap(starts);
	for (size_t i = 0; i + 3 <= size; i += 3)
		memory[(data[i] | data[i + 1] << 8) % used] = data[i + 2];

	struct v8_layout layout = {
		.version = v8_version_find(12, 4),
		.is = { CODE, INSTRUCTIONS, BYTECODE, SHARED, SCOPE, SCRIPT, DEBUG_INFO,
			FIRST_NONSTRING, BASELINE, .instructions_header = 32, .bytecode_header = 64,
			.function_shared = 8, .shared_name = 16, .shared_script = 32,
			.scope_first_variable = 3, .deopt_literals = 1, .deopt_shared = 2,
			.deopt_inlinings = 3 },
		.heap_collections = 16,
		.bytecode_sizes = { { [4] = 1 } },
	};
	struct provider provider = { .now = now };
	struct runtime_host *host =
		runtime_host_new(1, &provider, process_memory_new(read_memory, NULL));
	struct v8_bodies *bodies = v8_bodies_new((struct v8_reader){ &layout, host });
	runtime_host_begin(host, &(struct hosted_sample){ .time = 1, .now = 1 });
	use(v8_bodies_find_bytecode(bodies, &slots), host->names, size < 3);
	slots.closure = 0;
	for (size_t i = G_N_ELEMENTS(starts); i--;)
		use(v8_bodies_find_code(bodies, starts[i] + 8, &slots), host->names, size < 3);
	slots.bytecode += data && size ? data[0] * V8_WORD : 0;
	use(v8_bodies_find_bytecode(bodies, &slots), host->names, false);
	v8_bodies_free(bodies);
	runtime_host_free(host);
	return 0;
}
