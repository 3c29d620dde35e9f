// V8's code keeps frame pointers, so the work is in the leaf, which may have no frame, and in
// saying whose each frame is: machine code's by its address, and the interpreter's by its bytecode.
#include "capture/runtimes/v8/v8.h"

#include "capture/runtimes/v8/bodies.h"
#include "capture/unwind/caller.h"
#include "capture/unwind/code_file.h"

// In words below the frame pointer.
enum slot {
	SLOT_CONTEXT = 1, // or, in a frame that is no function's, a number for its type
	SLOT_CLOSURE = 2,
	SLOT_BYTECODE = 4,
	SLOT_OFFSET = 5,
};

#define WASM_FRAME 8
#define BYTECODE_REGISTER 12
#define OFFSET_REGISTER 9
#define MAX_PUSHED 4 // words, by a builtin that has no frame
#define MAX_EPILOGUE 24
#define MAX_INTERPRETER_CALLS 8
#define NO_OFFSET INT64_MAX

struct v8_process {
	struct v8_reader reader;
	struct v8_bodies *bodies;
	uint64_t interpreter_calls[MAX_INTERPRETER_CALLS]; // return addresses, as they are learnt
	unsigned nr_interpreter_calls;
};

struct frame_walk {
	struct v8_process *process;
	struct walk *walk;
	struct trace *trace;
	uint64_t pc, sp, fp;
	bool may_lack_frame;  // no frame pointer has been followed yet
	bool is_leaf_caller;  // it called the code that was interrupted
	uint64_t return_slot; // where its return address is, if it has no frame; else 0
};

static void *open_file(struct runtime_file *file)
{
	return v8_layout_read(file);
}

static void *attach(void *code, struct runtime_host *host, uint64_t bias)
{
	const struct v8_layout *layout = code;
	if (!layout->version) {
		runtime_note(
			host,
			"JavaScript frames are not named: opar reads the V8 of Node.js 20 to "
			"24 on x86-64, and not this build of V8 %d.%d; node --perf-prof names them",
			layout->major, layout->minor);
		return NULL;
	}
	if (!process_memory_is_open(host->memory)) {
		runtime_note(host,
			     "JavaScript frames are not named: the memory of a Node.js process "
			     "could not be read; record as root");
		return NULL;
	}
	struct v8_process *process = g_new0(struct v8_process, 1);
	process->reader = (struct v8_reader){ layout, host };
	process->bodies = v8_bodies_new(process->reader);
	return process;
}

static void detach(void *state)
{
	struct v8_process *process = state;
	v8_bodies_free(process->bodies);
	g_free(process);
}

static void begin(void *state)
{
	struct v8_process *process = state;
	if (!v8_bodies_are_full(process->bodies))
		return;
	v8_bodies_free(process->bodies);
	process->bodies = v8_bodies_new(process->reader);
}

static bool is_generated(const struct v8_process *process, uint64_t address)
{
	const struct range *range = range_map_find(process->reader.host->sample.space, address);
	return range && !range->item;
}

// They are mapped a second time, near the generated code.
static bool is_builtin(const struct v8_process *process, uint64_t address)
{
	const struct v8_layout *layout = process->reader.layout;
	const struct range *range = range_map_find(process->reader.host->sample.space, address);
	const struct code_file *file = range ? range->item : NULL;
	return file && file->runtime_code == layout &&
	       range_offset(range, address) - layout->builtins_offset < layout->builtins_size;
}

static bool claims_address(void *state, uint64_t address)
{
	return is_generated(state, address) || is_builtin(state, address);
}

/** Gives 0 for what is not in the copy, and leaves no trace of the attempt. */
static uint64_t stack_word(const struct frame_walk *at, uint64_t address)
{
	const struct machine_state *state = at->walk->state;
	struct cursor in = cursor_slice(&state->stack, address - state->stack_address, V8_WORD);
	return address >= at->sp ? cursor_u64(&in) : 0;
}

static uint64_t slot(const struct frame_walk *at, enum slot slot)
{
	return stack_word(at, at->fp - (uint64_t)slot * V8_WORD);
}

static struct v8_slots slots_of(const struct frame_walk *at)
{
	return (struct v8_slots){ slot(at, SLOT_CLOSURE), slot(at, SLOT_BYTECODE) };
}

static bool holds_return_address(const struct frame_walk *at, uint64_t address)
{
	return claims_address(at->process, stack_word(at, address) - 1);
}

static bool is_interpreter_call(const struct v8_process *process, uint64_t pc)
{
	for (unsigned i = 0; i < process->nr_interpreter_calls; i++)
		if (process->interpreter_calls[i] == pc)
			return true;
	return false;
}

/** Where in its bytecode an interpreted frame is. It is stored there only before a call. */
static int64_t bytecode_offset(const struct frame_walk *at, const struct v8_body *body)
{
	const struct runtime_host *host = at->process->reader.host;
	uint64_t first = at->process->reader.layout->is.bytecode_header - 1, bytecode, offset;
	if (at->is_leaf_caller && machine_get(&host->sample.leaf, BYTECODE_REGISTER, &bytecode) &&
	    machine_get(&host->sample.leaf, OFFSET_REGISTER, &offset) && bytecode == body->start &&
	    offset - first < body->size)
		return (int64_t)(offset - first);
	offset = slot(at, SLOT_OFFSET);
	return offset && v8_is_integer(offset) ? v8_integer(offset) - (int64_t)first : NO_OFFSET;
}

static uint32_t place_by_bytecode(const struct frame_walk *at)
{
	struct v8_slots slots = slots_of(at);
	struct v8_body *body = v8_bodies_find_bytecode(at->process->bodies, &slots);
	return body ? v8_body_place(body, at->process->reader.host->names,
				    bytecode_offset(at, body))
		    : named_frames_unnamed(LANGUAGE_JAVASCRIPT);
}

/** For a frame whose address is in a builtin: the place of its script's function, or 0. */
static uint32_t place_under_builtin(const struct frame_walk *at)
{
	struct v8_process *process = at->process;
	const struct v8_reader *reader = &process->reader;
	if (is_interpreter_call(process, at->pc))
		return place_by_bytecode(at);
	struct v8_slots slots = slots_of(at);
	if (!v8_is_object(slot(at, SLOT_CONTEXT)) || !v8_is_object(slots.bytecode))
		return 0;
	uint64_t shared = v8_shared_of(reader, slots.closure), offset = slot(at, SLOT_OFFSET);
	bool is_interpreted = offset && v8_is_integer(offset) && !at->walk->interrupted;
	// A builtin's own frame may have anything in these slots, even what an earlier one left.
	if (!shared || v8_bytecode_of(reader, shared) != slots.bytecode) {
		bool is_likely = is_interpreted && !process->nr_interpreter_calls &&
				 (!shared || v8_script_of(reader, shared));
		return is_likely ? place_by_bytecode(at) : 0;
	}
	if (is_interpreted && process->nr_interpreter_calls < MAX_INTERPRETER_CALLS)
		process->interpreter_calls[process->nr_interpreter_calls++] = at->pc;
	return place_by_bytecode(at);
}

/** Where the return address of a builtin is if the frame is its caller's, or else 0. */
static uint64_t find_builtin_return(const struct frame_walk *at)
{
	const struct v8_reader *reader = &at->process->reader;
	if (stack_word(at, at->sp) == at->fp && holds_return_address(at, at->sp + V8_WORD))
		return at->sp + V8_WORD;
	uint64_t found = 0;
	for (unsigned i = MAX_PUSHED; i--;)
		if (at->sp + i * V8_WORD < at->fp && holds_return_address(at, at->sp + i * V8_WORD))
			found = at->sp + i * V8_WORD;
	if (!found)
		return 0;
	// No builtin makes a frame for a script's function. Any other may be the builtin's own, in
	// which an earlier call has left its return address.
	if (v8_is_object(slot(at, SLOT_CONTEXT))) {
		uint64_t shared = v8_shared_of(reader, slot(at, SLOT_CLOSURE));
		if (!shared || v8_script_of(reader, shared))
			return found;
	}
	uint64_t address = stack_word(at, found);
	bool is_caller = is_builtin(at->process, address)
				 ? caller_fit(at->walk, address, at->pc) == FIT_PROVEN
				 : slot(at, SLOT_CONTEXT) == WASM_FRAME;
	return found == at->sp && is_caller ? found : 0;
}

static bool add_builtin(struct frame_walk *at)
{
	if (at->may_lack_frame && !is_interpreter_call(at->process, at->pc))
		at->return_slot = find_builtin_return(at);
	uint32_t place = at->return_slot ? 0 : place_under_builtin(at);
	// The interpreter stands as its function's caller, and any other builtin as its callee.
	bool is_interpreter = is_interpreter_call(at->process, at->pc);
	// A frame made by deoptimization returns to a builtin's first instruction, not after a
	// call.
	bool is_return = !at->walk->interrupted && !is_interpreter;
	return (!place || !is_interpreter || trace_add_named(at->trace, place)) &&
	       trace_add(at->trace, at->pc, REALM_USER, is_return) &&
	       (!place || is_interpreter || trace_add_named(at->trace, place));
}

static bool has_left_frame(const struct frame_walk *at)
{
	static const uint8_t leaves_frame[] = { 0x48, 0x8b, 0xe5, 0x5d };
	uint8_t bytes[MAX_EPILOGUE];
	return process_memory_read(at->process->reader.host->memory, at->pc - sizeof(bytes), bytes,
				   sizeof(bytes)) &&
	       memmem(bytes, sizeof(bytes), leaves_frame, sizeof(leaves_frame));
}

/** Likewise for generated code, of which @body may be NULL. */
static uint64_t find_generated_return(const struct frame_walk *at, const struct v8_body *body)
{
	bool is_entering = !body || at->pc - body->start < body->prologue_size + !!body->bytecode;
	if (is_entering && stack_word(at, at->sp) == at->fp &&
	    holds_return_address(at, at->sp + V8_WORD))
		return at->sp + V8_WORD;
	return at->sp != at->fp && holds_return_address(at, at->sp) &&
			       ((body && is_entering) || has_left_frame(at))
		       ? at->sp
		       : 0;
}

static bool add_generated(struct frame_walk *at)
{
	struct named_frames *names = at->process->reader.host->names;
	uint64_t inside = walk_inside(at->walk), type = slot(at, SLOT_CONTEXT);
	struct v8_slots slots = slots_of(at);
	struct v8_body *body = type == WASM_FRAME
				       ? NULL
				       : v8_bodies_find_code(at->process->bodies, inside, &slots);
	if (at->may_lack_frame)
		at->return_slot = find_generated_return(at, body);
	uint32_t place = named_frames_unnamed(LANGUAGE_JAVASCRIPT);
	if (body)
		place = v8_body_place(body, names, (int64_t)(inside - body->start));
	else if (type == WASM_FRAME)
		place = named_frames_place(names, v8_mark(names, V8_WASM_MARK), 0, 0);
	// Its name may be in a jitdump.
	if ((!body || !body->function.script) && walk_code_at(at->walk, inside).is_generated)
		return trace_add(at->trace, at->pc, REALM_USER, !at->walk->interrupted);
	return trace_add_named(at->trace, place);
}

/** The place of an address whose frame is not at hand, or 0. */
static uint32_t place_by_address(struct v8_process *process, uint64_t inside)
{
	struct v8_body *body =
		is_generated(process, inside)
			? v8_bodies_find_code(process->bodies, inside, &(struct v8_slots){ 0 })
			: NULL;
	return body ? v8_body_place(body, process->reader.host->names,
				    (int64_t)(inside - body->start))
		    : 0;
}

static void follow_chain(struct walk *walk, struct trace *trace)
{
	struct v8_process *process = runtime_state(walk, &v8_runtime);
	trace->root = FRAME_TRUNCATED;
	for (bool has_record = true; has_record && !cursor_at_end(&walk->chain.rest);) {
		uint64_t pc = cursor_u64(&walk->chain.rest);
		const struct range *range = range_map_find(walk->space, pc - 1);
		if (!range)
			return;
		if (!range->item || is_interpreter_call(process, pc))
			trace_add_named(trace,
					place_by_address(process, pc - 1)
						?: named_frames_unnamed(LANGUAGE_JAVASCRIPT));
		if (range->item)
			trace_add(trace, pc, REALM_USER, true);
		const struct unwind_rule *rule =
			claims_address(process, pc - 1) ? NULL : walk_rule_at(walk, range, pc - 1);
		if (rule && rule->kind == RULE_OUTERMOST && trace->len < TRACE_CAPACITY)
			trace->root = 0;
		has_record = !rule || rule->frame_record;
	}
}

/** Names what it can in a sample that has no copy of its stack. */
static void revise(void *state, struct trace *trace)
{
	struct v8_process *process = state;
	for (uint32_t i = 0; i < trace->len && !process->reader.host->sample.leaf.architecture;
	     i++) {
		struct trace_entry *entry = &trace->entries[i];
		uint32_t place =
			entry->realm == REALM_USER
				? place_by_address(process, entry->address - entry->is_return)
				: 0;
		if (place)
			*entry = named_entry(place);
	}
}

static enum step plan(const struct frame_walk *at, struct move *move)
{
	if (!at->return_slot)
		return walk_plan_by_frame_pointer(at->walk, move);
	*move = (struct move){ stack_word(at, at->return_slot), at->return_slot + V8_WORD };
	return STEP_TAKEN;
}

static bool unwind_v8(struct walk *walk, struct trace *trace)
{
	const struct architecture *architecture = walk->architecture;
	const uint64_t *registers = walk->state->registers;
	struct frame_walk at = { runtime_state(walk, &v8_runtime), walk, trace,
				 .may_lack_frame = walk->interrupted };
	while (claims_address(at.process, walk_inside(walk))) {
		at.pc = registers[architecture->pc];
		at.sp = registers[architecture->sp];
		at.fp = registers[architecture->fp];
		at.return_slot = 0;
		if (!(is_generated(at.process, walk_inside(walk)) ? add_generated
								  : add_builtin)(&at))
			return false;

		struct move move;
		enum step step = plan(&at, &move);
		if (step != STEP_TAKEN) {
			trace->root = step == STEP_FAILED ? FRAME_UNWIND_FAILED : FRAME_TRUNCATED;
			if (step == STEP_PAST_COPY && walk_join_chain(walk))
				follow_chain(walk, trace);
			return false;
		}
		walk_take(walk, &move);
		at.may_lack_frame = at.return_slot;
		at.is_leaf_caller = walk->interrupted;
		walk->interrupted = false;
	}
	if (caller_fit(walk, registers[architecture->pc], 0) != FIT_WRONG)
		return true;
	trace->root = FRAME_UNWIND_FAILED;
	return false;
}

const struct runtime v8_runtime = {
	.open = open_file,
	.close = g_free,
	.unwind = unwind_v8,
	.follow_chain = follow_chain,
	.library = "libnode.so",
	.attach = attach,
	.detach = detach,
	.begin = begin,
	.claims_address = claims_address,
	.revise = revise,
};
