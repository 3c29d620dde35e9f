#include "capture/runtimes/hotspot/compiled.h"

#include "capture/runtimes/hotspot/nmethod.h"

#define STACK_ALIGNMENT 16
#define MAX_PROLOGUE 64 // instructions
#define MAX_EPILOGUE 6
#define MAX_STUB_FRAME (32 * KIB)

bool compiled_follows_call(struct jvm *jvm, const struct walk *walk, uint64_t pc)
{
	struct code code = blobs_code(jvm, walk->architecture);
	struct call_site site = call_site_read(&code, pc);
	return site.is_readable ? site.is_direct || site.is_indirect
				: process_memory_is_gone(jvm->memory);
}

static bool is_in_prologue(const struct java_frame *frame)
{
	return !frame->is_return && frame->pc < frame->blob->frame_complete;
}

/** Whether a return comes within a few instructions, and so the frame may be partly gone. */
static bool is_near_return(struct jvm *jvm, const struct walk *walk, uint64_t pc)
{
	struct code code = blobs_code(jvm, walk->architecture);
	struct instruction next;
	for (unsigned i = 0; i < MAX_EPILOGUE && code_decode(&code, pc, &next);
	     i++, pc += next.size)
		if (next.flow != FLOW_NEXT && next.flow != FLOW_BRANCH)
			return next.flow == FLOW_RETURN;
	return false;
}

void compiled_describe(struct jvm *jvm, const struct walk *walk, struct java_frame *frame)
{
	struct code_blob *blob = frame->blob;
	uint64_t pc = frame->pc;
	if (!frame->is_return && blob->points->len && pc >= blob->trampolines &&
	    pc < blob->trampolines_end) {
		frame->kind = JAVA_TRAMPOLINE;
		return;
	}
	frame->kind = JAVA_COMPILED;
	frame->key = blob->key;
	// Deoptimization redirects a frame's return address, and keeps the old one in the frame.
	if (frame->is_return && (pc == blob->deopt_handlers[0] || pc == blob->deopt_handlers[1]))
		pc = stack_word(walk, frame->sp + blob->original_pc);
	if (pc - blob->start > blob->size)
		return;
	frame->site = is_in_prologue(frame)
			      ? (struct java_site){ blob->place }
			      : nmethod_site(jvm, blob, pc, frame->is_return, &frame->is_exact);
}

void compiled_plan_by_size(const struct walk *walk, const struct java_frame *frame,
			   struct moves *moves)
{
	uint64_t sp = frame->sp + frame->blob->frame_size;
	if (frame->blob->frame_size >= 2 * WORD)
		moves_add(moves, stack_word(walk, sp - WORD), sp, stack_word(walk, sp - 2 * WORD));
}

void compiled_plan_by_frame_pointer(const struct walk *walk, const struct java_frame *frame,
				    struct moves *moves)
{
	if (frame->fp >= frame->sp && frame->fp - frame->sp < MAX_STUB_FRAME)
		moves_add(moves, stack_word(walk, frame->fp + WORD), frame->fp + 2 * WORD,
			  stack_word(walk, frame->fp));
}

/** For a frame of @size bytes below its return address, that has not changed the frame pointer. */
static void plan_by_depth(const struct walk *walk, const struct java_frame *frame, uint64_t size,
			  struct moves *moves)
{
	moves_add(moves, stack_word(walk, frame->sp + size), frame->sp + size + WORD, frame->fp);
}

/** A method's code runs straight from its entry until the frame is complete. */
static void plan_in_prologue(struct jvm *jvm, const struct walk *walk,
			     const struct java_frame *frame, struct moves *moves)
{
	struct code code = blobs_code(jvm, walk->architecture);
	struct instruction next;
	uint64_t size = 0, at = frame->blob->entry;
	bool has_saved_fp = false;
	for (unsigned i = 0; at < frame->pc; i++, at += next.size) {
		if (i == MAX_PROLOGUE || !code_decode(&code, at, &next))
			return;
		for (const struct effect *effect = next.effects;
		     effect < next.effects + next.nr_effects; effect++) {
			has_saved_fp |= effect->kind == EFFECT_STORE && effect->subject == RBP;
			if (effect->kind == EFFECT_SET &&
			    effect->subject == walk->architecture->sp &&
			    effect->base == effect->subject)
				size -= effect->offset;
		}
	}
	uint64_t top = frame->sp + size;
	moves_add(moves, stack_word(walk, top), top + WORD,
		  has_saved_fp ? stack_word(walk, top - WORD) : frame->fp);
}

static void plan_by_guess(const struct walk *walk, const struct guess *guess, struct moves *moves)
{
	if (!guess || !guess->rule || guess->trust == TRUST_WEAK || moves->len == MAX_MOVES)
		return;
	struct move *move = &moves->list[moves->len];
	moves->len += walk_plan_by_rule(walk, guess->rule, move) == STEP_TAKEN;
}

static void plan_by_return(struct jvm *jvm, const struct walk *walk, const struct java_frame *frame,
			   enum guess_method method, struct moves *moves)
{
	struct code code = blobs_code(jvm, walk->architecture);
	if (frame->kind == JAVA_COMPILED) {
		struct guess guess = guess_rule(&code, method, frame->pc, frame->is_return);
		plan_by_guess(walk, &guess, moves);
		g_free(guess.rule);
		return;
	}
	// Stubs stay where they are, so what is learnt of them is kept.
	if (!jvm->stubs)
		jvm->stubs = study_new(code);
	plan_by_guess(walk, study_guess(jvm->stubs, method, frame->pc, frame->is_return), moves);
}

/**
 * An adapter sets the return address aside while it moves the arguments. On the way into the
 * interpreter, it has also noted the caller's stack pointer by then.
 */
static void plan_in_adapter(const struct walk *walk, const struct java_frame *frame,
			    struct moves *moves)
{
	uint64_t rax = register_value(walk, RAX), r13 = register_value(walk, R13);
	if (frame->is_return) { // from the JVM, which it has asked to patch its caller
		moves_add(moves, r13 ? stack_word(walk, r13) : 0, r13 + WORD, frame->fp);
		return;
	}
	if ((frame->sp + WORD) % STACK_ALIGNMENT == 0)
		plan_by_depth(walk, frame, 0, moves);
	moves_add(moves, stack_word(walk, frame->sp), r13, frame->fp);
	moves_add(moves, rax, r13, frame->fp);
	moves_add(moves, rax, frame->sp, frame->fp);
}

void compiled_plan(struct jvm *jvm, const struct walk *walk, const struct java_frame *frame,
		   struct moves *moves)
{
	if (frame->kind == JAVA_TRAMPOLINE) {
		plan_by_depth(walk, frame, 0, moves);
	} else if (frame->blob->kind == BLOB_ADAPTER) {
		plan_in_adapter(walk, frame, moves);
	} else if (frame->kind == JAVA_COMPILED && is_in_prologue(frame)) {
		plan_in_prologue(jvm, walk, frame, moves);
	} else if (frame->kind == JAVA_COMPILED) {
		if (!frame->is_return && is_near_return(jvm, walk, frame->pc))
			plan_by_return(jvm, walk, frame, GUESS_BY_NEAR_RETURN, moves);
		compiled_plan_by_size(walk, frame, moves);
	} else {
		if (frame->is_return)
			compiled_plan_by_size(walk, frame, moves);
		plan_by_return(jvm, walk, frame, GUESS_BY_RETURN, moves);
	}
}

void compiled_plan_further(struct jvm *jvm, const struct walk *walk, const struct java_frame *frame,
			   struct moves *moves)
{
	if (frame->kind == JAVA_COMPILED)
		plan_by_return(jvm, walk, frame, GUESS_BY_RETURN, moves);
	if (!frame->is_return) {
		plan_by_depth(walk, frame, 0, moves);
		// Just the frame pointer has been pushed, or is left to pop.
		moves_add(moves, stack_word(walk, frame->sp + WORD), frame->sp + 2 * WORD,
			  stack_word(walk, frame->sp));
	}
	compiled_plan_by_size(walk, frame, moves);
	// In a method it is a register like any other, and may be that of an older frame.
	if (frame->kind != JAVA_COMPILED)
		compiled_plan_by_frame_pointer(walk, frame, moves);
}
