// A JVM in a few kilobytes, for a unit test and a fuzz target. Its one stack is an interpreted
// App.main(), which calls a compiled App.work(), into which Util.step() is inlined.
#pragma once

#include <elf.h>

#include "capture/runtimes/hotspot/hotspot.h"
#include "capture/runtimes/hotspot/jvm.h"
#include "capture/unwind/unwind.h"

enum small_address {
	AT_STATICS = 0x100,
	AT_UNLOADS = 0x140,
	AT_HEAP = 0x180,
	AT_SEGMENTS = 0x200,
	AT_TEXTS = 0x240,
	AT_MAIN = 0x400, // each method has a class of its own, and takes 0x200 bytes
	AT_WORK = 0x600,
	AT_STEP = 0x800,
	AT_INTERPRETER = 0xa00,
	AT_COMPILED = 0xb00,
	AT_STACK = 0xd00,
	SMALL_SIZE = 0x1000,

	BLOB = 16,	     // in a block
	CODE = 0x100,	     // in the compiled blob
	METHOD_BYTES = 0x30, // in a method
	METHOD_CACHE = 0xa0,
};

struct small_jvm {
	uint8_t bytes[SMALL_SIZE];
	bool has_exited;
	uint64_t now;
	struct provider provider;
	struct hotspot_library library;
	struct runtime_host *host;
};

static inline void small_put(struct small_jvm *small, size_t at, uint64_t word)
{
	memcpy(small->bytes + at, &word, sizeof(word));
}

static inline uint64_t small_put_text(struct small_jvm *small, size_t at, const char *text)
{
	small_put(small, at, strlen(text));
	memcpy(small->bytes + at + 8, text, strlen(text) + 1);
	return at;
}

/** Its lines are 10 and, from the third bytecode on, 12. There it calls a method named @callee. */
static inline void small_put_method(struct small_jvm *small, size_t at, const char *class,
				    const char *name, const char *callee)
{
	size_t body = at + 8, pool = at + 0x48, holder = at + 0xb0, texts = at + 0xc0;
	small_put(small, at, body);
	small_put(small, body, pool);
	small_put(small, body + 8, 1);
	small_put(small, body + 16, 6);
	small_put(small, body + 24, 1);
	small_put(small, body + 32, 2);
	memcpy(small->bytes + at + METHOD_BYTES, "\0\0\270\0\0\261\377\0\24\22", 11);
	const uint64_t slots[] = { holder,
				   at + METHOD_CACHE,
				   7,
				   3,
				   small_put_text(small, texts, name),
				   small_put_text(small, texts + 0x20, "()V"),
				   small_put_text(small, texts + 0x40, "Source.java"),
				   5 << 16,
				   2 << 16 | 6,
				   small_put_text(small, texts + 0x60, callee) };
	memcpy(small->bytes + pool, slots, sizeof(slots));
	small_put(small, at + METHOD_CACHE + 8, 4);
	small_put(small, holder, small_put_text(small, texts + 0x80, class));
}

static inline void small_put_code(struct small_jvm *small, uint64_t compile_id)
{
	size_t blob = AT_COMPILED + BLOB;
	const uint64_t header[] = { AT_TEXTS + 8, 0x1e0, 4,    0,	    blob + CODE, AT_WORK,
				    compile_id,	  0x80,	 0x90, blob + 0x90, 0xb0 };
	memcpy(small->bytes + blob, header, sizeof(header));
	memcpy(small->bytes + blob + 0x80, (int32_t[]){ -1, 0, 16, 4 }, 16);
	memcpy(small->bytes + blob + 0x90, "\0\0\1\3\1\2\1", 7);
	small_put(small, blob + 0xb0, AT_WORK);
	small_put(small, blob + 0xb8, AT_STEP);
	memset(small->bytes + blob + CODE, 0x90, 32);
}

static inline void small_fill(struct small_jvm *small)
{
	const uint64_t statics[] = { AT_STATICS + 16, AT_INTERPRETER + 0xf0, 1, AT_STATICS + 32,
				     AT_HEAP };
	memcpy(small->bytes + AT_STATICS, statics, sizeof(statics));
	const uint64_t heap[] = { AT_INTERPRETER, AT_STACK, AT_SEGMENTS, 0, 8 };
	memcpy(small->bytes + AT_HEAP, heap, sizeof(heap));
	small->bytes[AT_SEGMENTS + 2] = small->bytes[AT_INTERPRETER] = small->bytes[AT_COMPILED] =
		1;
	small_put_text(small, AT_TEXTS, "nmethod");
	small_put(small, AT_INTERPRETER + BLOB,
		  small_put_text(small, AT_TEXTS + 32, "Interpreter") + 8);
	small_put(small, AT_INTERPRETER + BLOB + 8, 0xf0);
	small_put_method(small, AT_MAIN, "App", "main", "work");
	small_put_method(small, AT_WORK, "App", "work", "step");
	small_put_method(small, AT_STEP, "lib/Util", "step", "none");
	small_put_code(small, 1);

	size_t fp = AT_STACK + 0x80;
	small_put(small, AT_STACK + 16, fp);
	small_put(small, AT_STACK + 24, AT_INTERPRETER + 0x80);
	small_put(small, fp - 64, AT_MAIN + METHOD_BYTES + 2);
	small_put(small, fp - 48, AT_MAIN + METHOD_CACHE);
	small_put(small, fp - 24, AT_MAIN);
	small_put(small, fp - 8, fp + 16);
	small_put(small, fp, fp + 0x80);
	small_put(small, fp + 8, AT_INTERPRETER + 0xf0);
}

#define WORD_AT(offset)                                                                            \
	{                                                                                          \
		offset, 8                                                                          \
	}

static const struct hotspot_layout small_layout = {
	.version = 17,
	.heaps = WORD_AT(AT_STATICS),
	.call_stub_return = WORD_AT(AT_STATICS + 8),
	.interpreter = WORD_AT(AT_STATICS + 40),
	.counters = WORD_AT(AT_STATICS + 48),
	.nr_counters = WORD_AT(0),
	.counter_size = WORD_AT(8),
	.nr_collections = WORD_AT(AT_UNLOADS),
	.array_length = WORD_AT(0),
	.array_data = WORD_AT(8),
	.heap_map = WORD_AT(16),
	.heap_shift = WORD_AT(32),
	.space_low = WORD_AT(0),
	.space_end = WORD_AT(8),
	.block_is_used = { 0, 1 },
	.queue_buffer = WORD_AT(0),
	.queue_end = WORD_AT(8),
	.codelet_size = WORD_AT(0),
	.codelet_description = WORD_AT(8),
	.blob_name = WORD_AT(0),
	.blob_size = WORD_AT(8),
	.frame_size = WORD_AT(16),
	.frame_complete = WORD_AT(24),
	.code_begin = WORD_AT(32),
	.verified_entry = WORD_AT(32),
	.method = WORD_AT(40),
	.compile_id = WORD_AT(48),
	.pcs_offset = WORD_AT(56),
	.dependencies_offset = WORD_AT(64),
	.scopes_begin = WORD_AT(72),
	.metadata_offset = WORD_AT(80),
	.deopt_begin = WORD_AT(88),
	.original_pc = WORD_AT(96),
	.stubs_offset = WORD_AT(104),
	.handler_offset = WORD_AT(112),
	.pc_scope = { 4, 4 },
	.const_method = WORD_AT(0),
	.constants = WORD_AT(0),
	.method_flags = WORD_AT(8),
	.code_size = WORD_AT(16),
	.name_index = WORD_AT(24),
	.signature_index = WORD_AT(32),
	.pool_holder = WORD_AT(0),
	.pool_cache = WORD_AT(8),
	.pool_length = WORD_AT(16),
	.pool_source = WORD_AT(24),
	.class_name = WORD_AT(0),
	.symbol_length = { 0, 2 },
	.symbol_body = WORD_AT(8),
	.entry_indices = WORD_AT(0),
	.sizeof_block = BLOB,
	.sizeof_pc = 8,
	.sizeof_const_method = 40,
	.sizeof_pool = 24,
	.sizeof_pool_cache = 8,
	.sizeof_entry = 8,
};

static inline ssize_t small_read(void *user, uint64_t address, void *bytes, size_t size)
{
	const struct small_jvm *small = user;
	if (small->has_exited || address > SMALL_SIZE || size > SMALL_SIZE - address)
		return small->has_exited ? 0 : -1;
	memcpy(bytes, small->bytes + address, size);
	return (ssize_t)size;
}

static inline uint64_t small_now(void *user)
{
	return ((const struct small_jvm *)user)->now;
}

/** Its bytes must be filled in. */
static inline struct jvm *small_attach(struct small_jvm *small)
{
	small->provider = (struct provider){ .user = small, .now = small_now };
	small->library = (struct hotspot_library){ .is_readable = true };
	small->host = runtime_host_new(1, &small->provider, process_memory_new(small_read, small));
	struct jvm *jvm = hotspot_runtime.attach(&small->library, small->host, 0);
	jvm->layout = small_layout;
	jvm->has_layout = true;
	small->host->attachments[small->host->nr_attachments++] =
		(struct attachment){ &hotspot_runtime, jvm };
	return jvm;
}

static inline void small_detach(struct small_jvm *small)
{
	runtime_host_free(small->host);
}

/** Unwinds a sample that was taken at @time and @pc. */
static inline void small_sample(struct small_jvm *small, uint64_t time, uint64_t pc,
				struct trace *trace)
{
	static const struct range_item_type no_items;
	const struct architecture *architecture = architecture_find("x86_64", false);
	struct machine_state state = { architecture, .stack = cursor_over(small->bytes + AT_STACK,
									  SMALL_SIZE - AT_STACK) };
	for (unsigned i = 0; i < architecture->nr_registers; i++)
		machine_set(&state, i, AT_STACK + 0x80);
	machine_set(&state, architecture->sp, AT_STACK);
	machine_set(&state, architecture->pc, pc);
	struct range_map *space = range_map_new(&no_items);
	range_map_add(&space, AT_INTERPRETER, AT_STACK - AT_INTERPRETER, 0, NULL);
	runtime_host_begin(small->host,
			   &(struct hosted_sample){ 1, time, small->now, .space = space });
	unwind(NULL, &state, space, &(struct generated_finder){ .host = small->host },
	       cursor_over(NULL, 0), trace);
	runtime_host_finish(small->host, trace, &(struct output){ 0 });
	range_map_unref(space);
}
