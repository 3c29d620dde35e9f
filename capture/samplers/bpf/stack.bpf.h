// Copies the running thread's live stack, for every program that takes one.
//
// A guess at a stack's end that is too high costs only time. One that is too low gives a stack
// that the unwinder marks as truncated.
#pragma once

#include "capture/samplers/bpf/go.bpf.h"
#include "capture/samplers/bpf/python.bpf.h"

#define MAIN_STACK_GAP (128 << 20) // the kernel maps nothing so near below the main stack
#define MAX_BLIND_HOLES 16	   // unreadable pages in a row, where the end is not known
#define MAX_PARCELS 160		   // of a thread's stacks; each hole in them ends one
#define MAX_SIGNAL_FRAME (16 << 10)
#define SEARCHES_AT_ONCE 32

// Each returns 0 after its last step.
int copy_page(void);
int search_signal_frame(void);
int search_signal_frames(void);
int follow_frame_pointer(void);

// Each returns 0 if there is nothing more to send.
int begin_copy(void);
int begin_next_part(void);
int fill_parcel(void);
int next_parcel(void);

/** One page that is not in memory would fail a larger read. */
__noinline int copy_page(void)
{
	struct work *work = only_value(&works);
	if (!work || work->at >= work->end || work->has_failed)
		return 0;
	uint64_t at = work->at, filled = work->parcel.size, size = PAGE - at % PAGE;
	if (size > work->end - at)
		size = work->end - at;
	barrier_var(size);
	if (size > PAGE || filled > PARCEL_CAPACITY - PAGE)
		return 0;
	work->at += size;
	if (!read_user(work->bytes + filled, size, at)) {
		if (++work->holes >= work->max_holes)
			work->at = work->end;
		return !filled;
	}
	if (!filled)
		work->parcel.offset = at - work->parcel.start;
	work->parcel.size = filled + size;
	work->holes = 0;
	return 1;
}

/**
 * Looks down from the top of a signal stack for the outermost handler's ucontext_t, which describes
 * that very stack. The registers in it are those of the interrupted code.
 */
__noinline int search_signal_frame(void)
{
	struct work *work = only_value(&works);
	const struct task_struct *task = bpf_get_current_task_btf();
	struct {
		uint64_t base, flags, size;
	} stack;
	if (!work || (work->at -= 16) < work->user.sp)
		return 0;
	if (!read_user(&stack, sizeof(stack), work->at) || stack.base != task->sas_ss_sp ||
	    stack.size != task->sas_ss_size)
		return 1;
	uint64_t registers = work->at + (IS_X86 ? sizeof(stack) : 168);
	read_user(&work->user.goroutine, 8, registers + 8 * (IS_X86 ? 6 : 28));
	read_user(&work->end, 8, registers + 8 * (IS_X86 ? 15 : 31));
	return 0;
}

__noinline int search_signal_frames(void)
{
#pragma nounroll
	for (int i = 0; i < SEARCHES_AT_ONCE; i++)
		if (!search_signal_frame())
			return 0;
	return 1;
}

__noinline int follow_frame_pointer(void)
{
	struct work *work = only_value(&works);
	union {
		uint64_t wide[2];
		uint32_t narrow[2];
	} record = { 0 };
	if (!work || work->at < PAGE || work->at % work->word_size)
		return 0;
	bool is_wide = work->word_size == 8;
	uint64_t len = work->parcel.size / 8;
	barrier_var(len);
	if (len >= LIMIT_CHAIN || !read_user(&record, is_wide ? 16 : 8, work->at))
		return 0;
	work->at = is_wide ? record.wide[0] : record.narrow[0];
	work->chain[len] = is_wide ? record.wide[1] : record.narrow[1];
	work->parcel.size += 8;
	return 1;
}

/** Reads what was saved when @task last entered the kernel. */
static __always_inline void read_user_state(struct task_struct *task, struct user_state *user)
{
	void *saved = (void *)bpf_task_pt_regs(task);
	if (!IS_X86) {
		const struct user_pt_regs *arm = &((struct pt_regs___arm64 *)saved)->user_regs;
		*user = (struct user_state){ arm->pc, arm->sp, arm->regs[29], arm->regs[28],
					     arm->pstate & ARM64_MODE_32 };
		return;
	}
	const struct pt_regs___x86 *x86 = saved;
	*user = (struct user_state){ x86->ip, x86->sp, x86->bp, x86->r14,
				     x86->cs == X86_USER32_CS };
}

/** glibc and musl put a thread's descriptor above its stack, past its thread-local storage. */
static __always_inline uint64_t thread_descriptor(struct task_struct *task, bool is_32_bit)
{
	if (task->pid == task->tgid)
		return 0;
	return is_32_bit ? (uint64_t)task->clear_child_tid : thread_pointer(task);
}

/** Returns where the stack ended before, if that is below @bound and it is still the same. */
static __always_inline uint64_t learnt_end(const struct stack_hint *hint, uint64_t sp,
					   uint64_t bound)
{
	uint64_t end = hint->end, place = end - hint->mark_depth;
	uint32_t mark;
	bool is_same = sp <= place && place < end && end < bound &&
		       read_user(&mark, sizeof(mark), place) && mark == hint->mark;
	return is_same ? end : 0;
}

/** Returns where the stack ends that the work begins at, or 0 if that is not known. */
static __always_inline uint64_t find_end(struct task_struct *task, struct work *work,
					 struct hints *known)
{
	uint64_t sp = work->parcel.start, end = task->mm->start_stack + OUTERMOST_SLACK;
	if (end - sp < MAIN_STACK_GAP)
		return end;
	end = work->user.is_32_bit ? 0 : end_of_goroutine(work->user.goroutine, sp);
	if (end) {
		work->parcel.flags |= PARCEL_IS_OF_GO;
		work->is_doubtful = true;
		return end;
	}
	const struct stack_hint *hint = stack_hint_at(known, work->parcel.space, sp);
	end = thread_descriptor(task, work->user.is_32_bit);
	if (end - sp <= work->room)
		return learnt_end(hint, sp, end - PAGE) ?: end;
	return learnt_end(hint, sp, sp + work->room);
}

/** Aims the work from the parcel's start up to @end or, if that is 0, as far as it may reach. */
static __always_inline void begin_stack(struct work *work, uint64_t end)
{
	uint64_t size = end ? end - work->parcel.start : work->reach;
	bool is_whole = end && size <= work->room;
	size = size < work->room ? size : work->room;
	work->room -= size;
	work->is_doubtful |= !is_whole;
	work->at = work->parcel.start;
	work->end = work->at + size;
	work->parcel.offset = work->holes = 0;
	work->max_holes = is_whole ? UINT32_MAX : MAX_BLIND_HOLES;
}

/** Returns the stack pointer of the code that the handlers have interrupted, or 0. */
static __always_inline uint64_t find_interrupted(struct work *work)
{
	work->at = work->signal_top & -16;
	work->end = 0;
#pragma nounroll
	for (int i = 0; i < MAX_SIGNAL_FRAME / 16 / SEARCHES_AT_ONCE && search_signal_frames(); i++)
		;
	return work->end;
}

static __always_inline void begin_chain(struct work *work)
{
	work->parcel.kind = PARCEL_CHAIN;
	work->parcel.size = 8;
	work->chain[0] = work->user.pc;
	work->at = work->user.fp;
	work->word_size = work->user.is_32_bit ? 4 : 8;
}

/** The work has the running thread's user state. */
__noinline int begin_copy(void)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct work *work = only_value(&works);
	struct hints *known = only_value(&hints);
	const uint32_t *room = only_value(&limit);
	if (!work || !known || !room)
		return 0;
	work->parcel = (struct parcel){ .kind = PARCEL_STACK, .flags = PARCEL_IS_FIRST };
	work->parcel.flags |= work->is_busy ? PARCEL_IS_OF_WAIT : 0;
	work->has_failed = work->is_lost = false;
	work->nr_parcels = 0;
	if (work->user.is_32_bit) {
		work->user.sp = (uint32_t)work->user.sp;
		work->user.fp = (uint32_t)work->user.fp;
	}
	uint64_t sp = work->user.sp;
	if (!task->mm || !sp || (work->user.is_32_bit && !IS_X86))
		return 0;

	uint64_t space = task->mm->start_stack ^ (uint64_t)task->tgid << 42;
	work->parcel.space = space;
	work->parcel.start = sp;
	work->room = *room;
	const struct space_hint *hint = space_hint_at(known, space);
	work->is_doubtful = hint->space != space || hint->chain_credit;
	work->reach = hint->space == space && hint->reach ? hint->reach : LIMIT_LIVE_STACK;
	bool is_in_handler = sp - task->sas_ss_sp < task->sas_ss_size;
	work->signal_top = is_in_handler ? task->sas_ss_sp + task->sas_ss_size : 0;
	begin_stack(work, work->signal_top ?: find_end(task, work, known));
	return 1;
}

/** The parts come in the order of enum parcel_kind, and any but the first may be left out. */
__noinline int begin_next_part(void)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct work *work = only_value(&works);
	struct hints *known = only_value(&hints);
	if (!work || !known)
		return 0;
	uint8_t done = work->parcel.kind;
	if (done == PARCEL_STACK && work->signal_top) {
		work->parcel.start = work->user.is_32_bit ? 0 : find_interrupted(work);
		if (work->parcel.start) {
			work->parcel.kind = PARCEL_INTERRUPTED;
			begin_stack(work, find_end(task, work, known));
			return 1;
		}
		work->is_doubtful = true;
	} else if (done == PARCEL_STACK && work->is_doubtful && !work->user.is_32_bit) {
		uint64_t end = find_any_parked(task, work);
		if (end) {
			begin_stack(work, end);
			return 1;
		}
	}
	if (done < PARCEL_CHAIN && work->is_doubtful) {
		begin_chain(work);
		return 1;
	}
	work->parcel.kind = PARCEL_PYTHON;
	return done < PARCEL_PYTHON && !work->user.is_32_bit && begin_python();
}

/** From the present part. */
__noinline int fill_parcel(void)
{
	struct work *work = only_value(&works);
	if (!work)
		return 0;
	if (work->parcel.kind == PARCEL_PYTHON) {
		fill_python();
	} else if (work->parcel.kind == PARCEL_CHAIN) {
#pragma nounroll
		for (int i = 0; i < LIMIT_CHAIN && work->parcel.size && follow_frame_pointer(); i++)
			;
	} else if (work->nr_parcels++ < MAX_PARCELS) {
#pragma nounroll
		for (int i = 0; i <= LIMIT_LIVE_STACK / PAGE && copy_page(); i++)
			;
	}
	return work->parcel.size || work->parcel.flags & PARCEL_IS_FIRST;
}

__noinline int next_parcel(void)
{
#pragma nounroll
	for (int kind = PARCEL_STACK; kind <= PARCEL_PYTHON; kind++) {
		if (fill_parcel())
			return 1;
		if (!begin_next_part())
			return 0;
	}
	return 0;
}

/** Sends all the parcels of the running thread. The work has its user state. */
static __always_inline void copy_thread(void *context, struct work *work)
{
	if (!begin_copy())
		return;
#pragma nounroll
	for (unsigned i = 0; i < MAX_PARCELS + 1 + PYTHON_MOST_PARCELS && next_parcel() &&
			     send_parcel(context, work);
	     i++)
		;
}
