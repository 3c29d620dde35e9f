#include "capture/runtimes/hotspot/stack.h"

#include "capture/runtimes/hotspot/compiled.h"
#include "capture/runtimes/hotspot/interpreter.h"
#include "capture/runtimes/hotspot/nmethod.h"
#include "capture/unwind/caller.h"

#define CALL_STUB_METHOD (3 * WORD) // below its frame pointer
#define FIRST_WITH_CONTINUATIONS 19
#define MAX_SPILL 512
#define MAX_TO_CARRIER (4 * KIB)

struct java_walk {
	struct jvm *jvm;
	struct walk *walk;
};

static void describe_call_stub(const struct java_walk *java, struct java_frame *frame)
{
	frame->kind = JAVA_CALL_STUB;
	const struct java_method *callee =
		java_method_at(java->jvm, stack_word(java->walk, frame->fp - CALL_STUB_METHOD));
	frame->site.call_key = callee ? callee->key : 0;
	frame->is_exact = true;
}

/** Fills in the rest of a frame whose registers are set. */
static void describe(const struct java_walk *java, struct java_frame *frame, bool is_walks)
{
	struct jvm *jvm = java->jvm;
	uint64_t inside = frame->pc - frame->is_return;
	if (frame->is_return && frame->pc == jvm->call_stub_return) {
		describe_call_stub(java, frame);
	} else if (!blobs_cover(jvm, inside)) {
		frame->kind = JAVA_NATIVE;
	} else if ((frame->blob = blob_at(jvm, inside))) {
		frame->sighting = frame->blob->sighting;
		if (frame->blob->kind == BLOB_INTERPRETER) {
			interpreter_describe(jvm, java->walk, frame, is_walks);
		} else if (frame->blob->kind == BLOB_METHOD) {
			compiled_describe(jvm, java->walk, frame);
		} else {
			frame->kind = JAVA_STUB;
			frame->site.place = blob_stub_place(jvm, frame->blob, inside);
		}
	}
}

static struct java_frame frame_after(const struct java_walk *java, const struct java_frame *callee,
				     const struct move *move)
{
	uint64_t fp = move->found >> RBP & 1  ? move->values[RBP]
		      : move->lost >> RBP & 1 ? 0
					      : callee->fp;
	struct java_frame frame = { move->pc, move->sp, fp, .is_return = true };
	describe(java, &frame, false);
	return frame;
}

/** Whether a call could have left @frame, whose callee is @callee. */
static bool may_be_caller(const struct java_walk *java, const struct java_frame *frame,
			  const struct java_frame *callee)
{
	// An adapter, and the interpreter on its way out, may have popped the return address.
	if (frame->sp < callee->sp + callee->is_return)
		return false;
	switch (frame->kind) {
	case JAVA_UNKNOWN:
		return false;
	case JAVA_NATIVE:
		return (callee->kind == JAVA_STUB || callee->kind == JAVA_CALL_STUB) &&
		       caller_fit(java->walk, frame->pc, 0) == FIT_POSSIBLE;
	case JAVA_INTERPRETED:
		return true;
	default:
		// Only a stub is called from where a method has no scope.
		return frame->is_exact ||
		       ((frame->kind == JAVA_STUB || !frame->blob->points->len || !callee->key) &&
			compiled_follows_call(java->jvm, java->walk, frame->pc));
	}
}

/** For a frame that is whole, and so has one way out. Returns false for any other. */
static bool plan_surely(const struct java_walk *java, const struct java_frame *frame,
			struct moves *moves)
{
	if (frame->kind == JAVA_INTERPRETED)
		interpreter_plan(java->walk, frame, moves);
	else if (frame->kind == JAVA_CALL_STUB)
		compiled_plan_by_frame_pointer(java->walk, frame, moves);
	else if (frame->kind == JAVA_COMPILED && frame->is_exact)
		compiled_plan_by_size(java->walk, frame, moves);
	else
		return false;
	return true;
}

/** Of stubs, only those for calls from native code call Java. */
static bool is_barrier(const struct java_walk *java, const struct java_frame *frame,
		       const struct java_frame *callee)
{
	return java->jvm->layout.version >= FIRST_WITH_CONTINUATIONS && frame->kind == JAVA_STUB &&
	       (callee->kind == JAVA_COMPILED || callee->kind == JAVA_INTERPRETED) &&
	       frame->sp > callee->sp && !frame->blob->frame_size && !frame->blob->is_upcall &&
	       (!compiled_follows_call(java->jvm, java->walk, frame->pc) ||
		process_memory_is_gone(java->jvm->memory));
}

/** A guess may hit upon a stale return address, or a true one with the wrong stack pointer. */
static bool leads_on(const struct java_walk *java, const struct java_frame *frame,
		     const struct java_frame *callee)
{
	if ((frame->kind == JAVA_INTERPRETED && !frame->is_exact) ||
	    (callee->key && frame->site.call_key && callee->key != frame->site.call_key))
		return false;
	struct moves moves;
	moves.len = 0;
	java->walk->state->read_past_copy = false;
	if (!plan_surely(java, frame, &moves))
		return true;
	if (!moves.len)
		return java->walk->state->read_past_copy;
	struct java_frame next = frame_after(java, frame, moves.list);
	return may_be_caller(java, &next, frame) || is_barrier(java, &next, frame) ||
	       (next.kind == JAVA_UNKNOWN && process_memory_is_gone(java->jvm->memory));
}

/** Takes the first of @moves that holds. */
static bool take_best(const struct java_walk *java, const struct java_frame *frame,
		      const struct moves *moves, bool is_sure, struct java_frame *caller)
{
	for (const struct move *move = moves->list; move < moves->list + moves->len; move++) {
		*caller = frame_after(java, frame, move);
		if (is_barrier(java, caller, frame))
			caller->kind = JAVA_BARRIER;
		if (caller->kind == JAVA_BARRIER || (may_be_caller(java, caller, frame) &&
						     (is_sure || leads_on(java, caller, frame)))) {
			walk_take(java->walk, move);
			java->walk->interrupted = false;
			return true;
		}
	}
	return false;
}

/** Looks through @size bytes of the stack, from @start, for the return from a call of @key. */
static bool find_call(const struct java_walk *java, const struct java_frame *frame, uint64_t key,
		      uint64_t start, uint64_t size, struct java_frame *caller)
{
	uint64_t pc;
	for (uint64_t at = start; at - start < size && machine_read(java->walk->state, at, &pc);
	     at += WORD) {
		struct moves moves;
		moves.len = 0;
		if (blobs_cover(java->jvm, pc))
			moves_add(&moves, pc, at + WORD, stack_word(java->walk, at - WORD));
		if (moves.len && frame_after(java, frame, moves.list).site.call_key == key &&
		    take_best(java, frame, &moves, false, caller))
			return true;
	}
	return false;
}

/** The carrier's frames lie just above, from its call of Continuation.enterSpecial() on. */
static bool find_carrier(const struct java_walk *java, const struct java_frame *barrier,
			 struct java_frame *caller)
{
	uint64_t key = java_method_key("enterSpecial", "(Ljdk/internal/vm/Continuation;ZZ)V");
	return find_call(java, barrier, key, barrier->sp + WORD, MAX_TO_CARRIER, caller);
}

/** A method's slow paths may save registers below its frame. */
static bool find_past_spill(const struct java_walk *java, const struct java_frame *frame,
			    struct java_frame *caller)
{
	return frame->kind == JAVA_COMPILED && frame->key &&
	       sighting_judge(java->jvm, &frame->sighting) == PRESENCE_PROVEN &&
	       find_call(java, frame, frame->key, frame->sp + frame->blob->frame_size, MAX_SPILL,
			 caller);
}

static enum step step(const struct java_walk *java, const struct java_frame *frame,
		      struct java_frame *caller)
{
	struct walk *walk = java->walk;
	if (frame->kind == JAVA_UNKNOWN)
		return STEP_FAILED;
	if (frame->kind == JAVA_BARRIER)
		return find_carrier(java, frame, caller) ? STEP_TAKEN : STEP_PAST_COPY;
	struct moves moves;
	moves.len = 0;
	walk->state->read_past_copy = false;
	bool is_sure = plan_surely(java, frame, &moves);
	if (frame->kind == JAVA_IN_TRANSIT)
		interpreter_plan_transit(java->jvm, walk, frame, &moves);
	else if (!is_sure)
		compiled_plan(java->jvm, walk, frame, &moves);
	bool is_cut = !moves.len && walk->state->read_past_copy;
	if (take_best(java, frame, &moves, is_sure, caller))
		return STEP_TAKEN;
	if (!is_sure && frame->kind != JAVA_IN_TRANSIT) {
		moves.len = 0;
		compiled_plan_further(java->jvm, walk, frame, &moves);
		if (take_best(java, frame, &moves, false, caller) ||
		    find_past_spill(java, frame, caller))
			return STEP_TAKEN;
	}
	return is_cut ? STEP_PAST_COPY : STEP_FAILED;
}

/**
 * Whether what was read later is what @frame ran. It is if it was seen before the sample too.
 * Otherwise the bytecode that called it must name it, which it could not do for what was there
 * before; or, where there is no such bytecode, the frame must fit it exactly. @caller may be NULL.
 */
static bool is_believed(const struct jvm *jvm, const struct java_frame *frame,
			const struct java_frame *caller)
{
	const struct java_sighting *sighting = &frame->sighting;
	enum presence presence = sighting_judge(jvm, sighting);
	// Stubs belong to no class.
	if (presence == PRESENCE_PROVEN || (presence == PRESENCE_DOUBTFUL && frame->key))
		return presence == PRESENCE_PROVEN;
	bool is_contested = sighting->has_rival && jvm->host->sample.time < sighting->first;
	uint64_t call_key = caller ? caller->site.call_key : 0;
	if (frame->key && call_key)
		return call_key == frame->key && !(is_contested && sighting->rival_key == call_key);
	bool has_no_scopes = frame->kind != JAVA_COMPILED || !frame->blob->points->len;
	return !is_contested && (frame->is_exact || (caller && has_no_scopes));
}

static bool add_frame(const struct java_walk *java, const struct java_frame *frame,
		      const struct java_frame *caller, struct trace *trace)
{
	if (frame->kind == JAVA_BARRIER) {
		java->walk->has_gap = true;
		return trace_add(trace, 0, REALM_GAP, false);
	}
	bool is_named = frame->site.place && is_believed(java->jvm, frame, caller);
	if (frame->kind == JAVA_COMPILED && !frame->is_exact && java->jvm->must_warn) {
		java->jvm->must_warn = false;
		runtime_note(
			java->jvm->host,
			"Java's innermost lines and inlined methods are those of the next call or "
			"safepoint; -XX:+UnlockDiagnosticVMOptions -XX:+DebugNonSafepoints makes "
			"them exact");
	}
	// Between two methods, the time is the caller's.
	bool is_between = frame->kind == JAVA_IN_TRANSIT || frame->kind == JAVA_TRAMPOLINE;
	if (frame->kind == JAVA_CALL_STUB || (is_between && !is_named && caller))
		return true;
	return trace_add_named(trace,
			       is_named ? frame->site.place : named_frames_unnamed(LANGUAGE_JAVA));
}

bool java_stack_unwind(struct jvm *jvm, struct walk *walk, struct trace *trace)
{
	const struct java_walk java = { jvm, walk };
	struct java_frame frame = { register_value(walk, walk->architecture->pc),
				    register_value(walk, walk->architecture->sp),
				    register_value(walk, RBP), !walk->interrupted };
	describe(&java, &frame, true);
	// The call stub adds no frame, so the trace's length is no bound.
	for (unsigned i = 0; i < TRACE_CAPACITY; i++) {
		struct java_frame caller;
		enum step result = step(&java, &frame, &caller);
		if (!add_frame(&java, &frame, result == STEP_TAKEN ? &caller : NULL, trace))
			return false;
		if (result != STEP_TAKEN) {
			// An adapter needs a register that the unwinder's shortcuts lose.
			walk->must_restart = walk->took_known_steps && frame.kind == JAVA_STUB;
			trace->root = result == STEP_FAILED ? FRAME_UNWIND_FAILED : FRAME_TRUNCATED;
			return false;
		}
		if (caller.kind == JAVA_NATIVE)
			return true;
		frame = caller;
	}
	trace->root = FRAME_TRUNCATED;
	return false;
}

static uint32_t place_by_address(struct jvm *jvm, const struct trace_entry *entry)
{
	uint64_t inside = entry->address - entry->is_return;
	struct java_frame frame = { .kind = JAVA_STUB, .blob = blob_at(jvm, inside) };
	if (!frame.blob)
		return 0;
	frame.sighting = frame.blob->sighting;
	frame.key = frame.blob->key;
	frame.site = frame.blob->kind == BLOB_METHOD && inside >= frame.blob->frame_complete
			     ? nmethod_site(jvm, frame.blob, entry->address, entry->is_return,
					    &frame.is_exact)
			     : (struct java_site){ blob_stub_place(jvm, frame.blob, inside) };
	return is_believed(jvm, &frame, NULL) ? frame.site.place : 0;
}

void java_stack_name_addresses(struct jvm *jvm, struct trace *trace)
{
	// An address that was left would get the name of its successor from a perf map.
	for (struct trace_entry *entry = trace->entries; entry < trace->entries + trace->len;
	     entry++)
		if (entry->realm == REALM_USER &&
		    blobs_cover(jvm, entry->address - entry->is_return))
			*entry = named_entry(place_by_address(jvm, entry)
						     ?: named_frames_unnamed(LANGUAGE_JAVA));
}
