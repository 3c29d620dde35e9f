#include "capture/runtimes/hotspot/interpreter.h"

// How far below the frame pointer each slot is.
#define SENDER_SP (1 * WORD)
#define LAST_SP (2 * WORD) // 0 unless it is calling Java
#define METHOD (3 * WORD)
#define POOL_CACHE (6 * WORD)
#define BYTECODE (8 * WORD)
#define FIXED_SIZE (9 * WORD)

#define MAX_CODELETS 2048
#define MAX_ENTRY_SIZE (16 * KIB)
#define MAX_BUILDING_SIZE 256 // of the code that fills the slots
#define MAX_CALL_SLACK 512    // between the stack pointer and LAST_SP, around a call

#define ENTRY_NAME "method entry point"
#define LEAVE_AND_POP_R13 "\xc9\x41\x5d"

/** Where the interpreter starts on a method of one kind. */
struct method_entry {
	uint64_t start, end;
	uint64_t enter; // where it pushes the frame pointer; the end if it makes no frame
};

static uint64_t find_enter(struct jvm *jvm, uint64_t start, uint64_t size)
{
	// push %rax; push %rbp; mov %rsp, %rbp, in either of its encodings
	static const char patterns[][6] = { "\x50\x55\x48\x8b\xec", "\x50\x55\x48\x89\xe5" };
	g_autofree uint8_t *code = g_malloc(size);
	process_memory_read(jvm->memory, start, code, size);
	for (size_t i = 0; i < G_N_ELEMENTS(patterns); i++) {
		const uint8_t *found = memmem(code, size, patterns[i], strlen(patterns[i]));
		if (found)
			return start + (found + 1 - code);
	}
	return start + size;
}

static void read_entries(struct jvm *jvm)
{
	struct process_memory *memory = jvm->memory;
	const struct hotspot_layout *layout = &jvm->layout;
	jvm->entries = g_array_new(false, false, sizeof(struct method_entry));
	uint64_t queue = hotspot_get(memory, 0, layout->interpreter);
	uint64_t at = hotspot_get(memory, queue, layout->queue_buffer);
	uint64_t end = at + hotspot_get(memory, queue, layout->queue_end), size;
	for (unsigned i = 0;
	     i < MAX_CODELETS && at < end && (size = hotspot_get(memory, at, layout->codelet_size));
	     i++, at += size) {
		char name[sizeof(ENTRY_NAME) - 1];
		process_memory_read(memory, hotspot_get(memory, at, layout->codelet_description),
				    name, sizeof(name));
		if (size > MAX_ENTRY_SIZE || memcmp(name, ENTRY_NAME, sizeof(name)) != 0)
			continue;
		struct method_entry entry = { at, at + size, find_enter(jvm, at, size) };
		g_array_append_val(jvm->entries, entry);
	}
}

/** The entry whose code has yet to finish @frame, or NULL. */
static const struct method_entry *find_builder(struct jvm *jvm, const struct java_frame *frame)
{
	if (!jvm->entries)
		read_entries(jvm);
	for (unsigned i = 0; i < jvm->entries->len; i++) {
		const struct method_entry *entry =
			&g_array_index(jvm->entries, struct method_entry, i);
		if (frame->pc < entry->start || frame->pc >= entry->end)
			continue;
		bool is_filling = frame->pc < entry->enter + MAX_BUILDING_SIZE &&
				  frame->fp - frame->sp < FIXED_SIZE;
		return frame->pc <= entry->enter + 1 || is_filling ? entry : NULL;
	}
	return NULL;
}

/** Once the frame is gone, its return address is popped to where the bytecode pointer was. */
static bool has_left(struct jvm *jvm, const struct walk *walk, uint64_t pc)
{
	char code[sizeof(LEAVE_AND_POP_R13) - 1];
	process_memory_read(jvm->memory, pc - 1, code, sizeof(code));
	return blobs_cover(jvm, register_value(walk, R13)) ||
	       !memcmp(code, LEAVE_AND_POP_R13, sizeof(code));
}

/** Compiled code may leave the frame pointer at an older frame, which is then in a call. */
static bool is_topmost(const struct walk *walk, const struct java_frame *frame)
{
	uint64_t last_sp = stack_word(walk, frame->fp - LAST_SP);
	if ((int64_t)last_sp < 0) // newer versions count words from the frame pointer
		last_sp = frame->fp + last_sp * WORD;
	return !last_sp || last_sp - frame->sp + MAX_CALL_SLACK <= 2 * (uint64_t)MAX_CALL_SLACK;
}

static void set_method(struct jvm *jvm, struct java_frame *frame, struct java_method *method,
		       int32_t index)
{
	frame->site = java_method_site(jvm, method, index, 0);
	frame->key = method->key;
	frame->sighting = method->sighting;
}

void interpreter_describe(struct jvm *jvm, const struct walk *walk, struct java_frame *frame,
			  bool is_walks)
{
	frame->kind = JAVA_IN_TRANSIT;
	if (!frame->is_return && find_builder(jvm, frame)) {
		struct java_method *method = java_method_at(jvm, register_value(walk, RBX));
		if (method)
			set_method(jvm, frame, method, -1);
		return;
	}
	if (!frame->is_return && has_left(jvm, walk, frame->pc))
		return;
	bool has_frame = frame->fp % WORD == 0 && frame->fp >= frame->sp + FIXED_SIZE;
	frame->kind = has_frame && (frame->is_return || is_topmost(walk, frame)) ? JAVA_INTERPRETED
										 : JAVA_UNKNOWN;
	struct java_method *method =
		frame->kind == JAVA_INTERPRETED
			? java_method_at(jvm, stack_word(walk, frame->fp - METHOD))
			: NULL;
	if (!method || stack_word(walk, frame->fp - POOL_CACHE) != method->pool_cache)
		return;
	// The slot is brought up to date only for calls.
	uint64_t index = (is_walks ? register_value(walk, R13) : 0) - method->code;
	if (index >= method->code_size)
		index = stack_word(walk, frame->fp - BYTECODE) - method->code;
	frame->is_exact = index < method->code_size || !method->code_size;
	if (frame->is_exact)
		set_method(jvm, frame, method, method->code_size ? (int32_t)index : -1);
}

void interpreter_plan(const struct walk *walk, const struct java_frame *frame, struct moves *moves)
{
	moves_add(moves, stack_word(walk, frame->fp + WORD),
		  stack_word(walk, frame->fp - SENDER_SP), stack_word(walk, frame->fp));
}

void interpreter_plan_transit(struct jvm *jvm, const struct walk *walk,
			      const struct java_frame *frame, struct moves *moves)
{
	const struct method_entry *entry = find_builder(jvm, frame);
	uint64_t r13 = register_value(walk, R13), top = stack_word(walk, frame->sp);
	if (!entry) {
		moves_add(moves, blobs_cover(jvm, r13) ? r13 : top, register_value(walk, RBX),
			  frame->fp);
	} else if (frame->pc <= entry->enter) {
		// The return address is set aside while the locals are pushed.
		moves_add(moves, top, r13, frame->fp);
		moves_add(moves, register_value(walk, RAX), r13, frame->fp);
	} else if (frame->pc == entry->enter + 1 || frame->sp == frame->fp) {
		moves_add(moves, stack_word(walk, frame->sp + WORD), r13, top);
	} else {
		interpreter_plan(walk, frame, moves);
	}
}
