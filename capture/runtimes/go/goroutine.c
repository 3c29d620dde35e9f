// On x86-64 a frame's record lies below its return address. On arm64 a frame begins with its return
// address, and the caller's frame pointer is in the word below the frame.
#include "capture/runtimes/go/goroutine.h"

#include "capture/unwind/caller.h"
#include "capture/unwind/code_file.h"
#include "capture/unwind/runtime.h"

#define WORD sizeof(uint64_t)

// Stands for a frame pointer that was saved below the copy, and that only the kernel has followed.
#define UNSEEN_FP 1
#define MAX_RECORD_DEPTH 32

// What a signal handler takes of an arm64 stack, to save the link register before it fakes a call.
#define INJECTION_SIZE 16

static bool has_link_register(const struct walk *walk)
{
	return walk->architecture->link != NO_REGISTER;
}

static uint64_t sp_of(const struct walk *walk)
{
	return walk->state->registers[walk->architecture->sp];
}

/** 0 if it is not known. Go keeps no frame pointers in 32-bit code. */
static uint64_t fp_of(const struct walk *walk)
{
	uint64_t fp;
	return walk->architecture->word_size == WORD &&
			       machine_get(walk->state, walk->architecture->fp, &fp)
		       ? fp
		       : 0;
}

static uint64_t record_of(const struct walk *walk, const struct go_frame *frame, uint64_t sp)
{
	return sp + (has_link_register(walk) ? 0 : frame->frame_size) - WORD;
}

bool go_frame_at(const struct walk *walk, uint64_t inside, struct go_frame *frame)
{
	const struct range *range = range_map_find(walk->space, inside);
	struct code_file *file = range ? range->item : NULL;
	const struct runtime *runtime = file ? code_file_runtime(file) : NULL;
	bool is_go = runtime && runtime->open == go_program_read &&
		     go_program_describe(file->runtime_code, range_offset(range, inside), frame);
	if (!is_go)
		*frame = (struct go_frame){ 0 };
	frame->inside = inside;
	return is_go;
}

bool go_is_called_from(const struct walk *walk, const struct go_frame *callee,
		       uint64_t return_address)
{
	return caller_fit(walk, return_address, callee->inside) == FIT_PROVEN;
}

bool go_has_record(const struct go_walk *go)
{
	const struct walk *walk = go->walk;
	// Duff's devices have no frame, but on x86-64 their callers make a record for them.
	if (!go->frame.frame_size && has_link_register(walk))
		return false;
	return fp_of(walk) == record_of(walk, &go->frame, sp_of(walk));
}

bool go_is_on_own_stack(const struct go_walk *go)
{
	const struct walk *walk = go->walk;
	struct move move;
	struct go_frame caller;
	return (go->frame.frame_size && go_has_record(go)) ||
	       (go_plan(go, sp_of(walk), &move) == STEP_TAKEN &&
		go_frame_at(walk, move.pc - 1, &caller) && caller.frame_size &&
		fp_of(walk) == record_of(walk, &caller, move.sp));
}

/** crosscall2 saves x29 and x30 at the top of its frame, or in Go 1.18 below d8 to d15. */
static enum step plan_to_c(const struct go_walk *go, struct move *move)
{
	const struct walk *walk = go->walk;
	for (uint64_t depth = 2 * WORD; depth <= 10 * WORD && !walk->interrupted;
	     depth += 8 * WORD) {
		uint64_t record = move->sp - depth;
		if (!machine_read(walk->state, record, &move->values[walk->architecture->fp]) ||
		    !machine_read(walk->state, record + WORD, &move->pc))
			return STEP_PAST_COPY;
		if (caller_fit(walk, move->pc, 0) == FIT_POSSIBLE)
			return STEP_TAKEN;
	}
	return STEP_FAILED;
}

enum step go_plan(const struct go_walk *go, uint64_t sp, struct move *move)
{
	const struct walk *walk = go->walk;
	const struct architecture *architecture = walk->architecture;
	struct machine_state *state = walk->state;
	uint32_t size = go->frame.frame_size;
	uint64_t *fp = &move->values[architecture->fp];
	*fp = fp_of(walk);
	move->found = (uint64_t)1 << architecture->fp;
	move->sp_is_guessed = false;
	move->sp = sp + size + (has_link_register(walk) ? 0 : architecture->word_size);
	move->lost = ~move->found;

	if (has_link_register(walk) && !size)
		return go->has_link && machine_get(state, architecture->link, &move->pc)
			       ? STEP_TAKEN
			       : STEP_FAILED;
	if (has_link_register(walk) && go->frame.role == GO_FROM_C)
		return plan_to_c(go, move);
	if (!machine_read(state, has_link_register(walk) ? sp : sp + size, &move->pc))
		return STEP_PAST_COPY;
	uint64_t record = record_of(walk, &go->frame, sp);
	if ((*fp == record || (size && !walk->interrupted)) && !machine_read(state, record, fp))
		*fp = UNSEEN_FP;
	return STEP_TAKEN;
}

enum step go_plan_by_record(const struct go_walk *go, struct move *move)
{
	const struct walk *walk = go->walk;
	uint64_t fp = fp_of(walk);
	if (!go->frame.frame_size || fp <= sp_of(walk))
		return STEP_FAILED;
	enum step result = go_plan(go, fp - record_of(walk, &go->frame, 0), move);
	return result == STEP_TAKEN && !go_is_called_from(walk, &go->frame, move->pc) ? STEP_FAILED
										      : result;
}

static void pass_unseen_record(struct walk *walk)
{
	if (walk->state->stack_address - walk->chain.fp - 1 >= MAX_RECORD_DEPTH)
		return;
	cursor_u64(&walk->chain.rest);
	walk->chain.fp = UNSEEN_FP;
}

/** Records below the copy are those of an arm64 leaf, and those made for Duff's devices. */
static void keep_chain_in_step(struct go_walk *go)
{
	struct walk *walk = go->walk;
	uint64_t record = record_of(walk, &go->frame, sp_of(walk));
	if (walk->chain.fp != record)
		pass_unseen_record(walk);
	if (walk->chain.fp == UNSEEN_FP && go->frame.frame_size)
		walk->chain.fp = record;
	if (go->frame.frame_size || !has_link_register(walk))
		pass_unseen_record(walk);
}

void go_take(struct go_walk *go, const struct move *move)
{
	struct walk *walk = go->walk;
	keep_chain_in_step(go);
	walk_take(walk, move);
	walk->interrupted = go->frame.role == GO_INJECTED;
	go->has_link = false;
	uint64_t link;
	if (walk->interrupted && has_link_register(walk)) {
		go->has_link = machine_read(walk->state, move->sp, &link);
		machine_set(walk->state, walk->architecture->link, go->has_link ? link : 0);
		machine_set(walk->state, walk->architecture->sp, move->sp + INJECTION_SIZE);
	}
}

static void swap_stacks(struct go_walk *go)
{
	struct machine_state *state = go->walk->state;
	struct parked_stack other = state->parked;
	state->parked = (struct parked_stack){ state->stack, state->stack_address };
	state->stack = other.bytes;
	state->stack_address = other.address;
	go->walk->state->has_left_copy = true;
}

static bool plan_from_parked(struct go_walk *go, const struct parked_stack *parked,
			     struct move *move)
{
	struct walk *walk = go->walk;
	if (go->frame.role == GO_GROW) {
		unsigned link = walk->architecture->link;
		*move = (struct move){ parked->pc, parked->sp, .lost = UINT64_MAX };
		if (has_link_register(walk)) {
			move->found = (uint64_t)1 << link;
			move->values[link] = parked->link;
		}
		return go_is_called_from(walk, &go->frame, parked->pc);
	}
	struct go_walk stand_in = { walk };
	return (!go->frame.program || go->frame.role == GO_VISIT) &&
	       go_frame_at(walk, parked->pc, &stand_in.frame) && stand_in.frame.role == GO_PARKED &&
	       go_plan(&stand_in, parked->sp, move) == STEP_TAKEN &&
	       (!go->frame.program || go_is_called_from(walk, &go->frame, move->pc));
}

bool go_resume(struct go_walk *go)
{
	struct walk *walk = go->walk;
	const struct parked_stack parked = walk->state->parked;
	if (!parked.pc)
		return false;
	struct move move;
	swap_stacks(go);
	if (!plan_from_parked(go, &parked, &move)) {
		swap_stacks(go);
		walk->state->parked = parked;
		return false;
	}
	walk_take(walk, &move);
	walk->interrupted = false;
	walk->state->parked = (struct parked_stack){ 0 };
	walk->chain = (struct chain){ 0 };
	go->has_link = go->frame.role == GO_GROW;
	return true;
}
