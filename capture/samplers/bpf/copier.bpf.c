// Runs in the kernel at each sample, and copies the thread's live stack. copier.h has the layout.
//
// A guess at a stack's end that is too high costs only time. One that is too low gives a stack
// that the unwinder marks as truncated.
#include <linux/bpf.h>
#include <linux/errno.h>
#include <stdbool.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#include "capture/samplers/bpf/copier.h"

#define PAGE 4096		   // the smallest there is
#define MAIN_STACK_GAP (128 << 20) // the kernel maps nothing so near below the main stack
#define OUTERMOST_SLACK 32	   // what the entry code may have popped
#define MAX_BLIND_HOLES 16	   // unreadable pages in a row, where the end is not known
#define MAX_SIGNAL_FRAME (16 << 10)
#define X86_USER32_CS 0x23
#define ARM64_MODE_32 0x10

// The kernel lets only programs under a licence that is compatible with its own read memory.
const char licence[] SEC("license") = "Dual MIT/GPL";

// Of the kernel's types only the names matter, up to three underscores. Loading finds the offsets.
#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)
struct pt_regs___x86 {
	unsigned long r14, bp, ip, sp;
	uint16_t cs;
};

struct user_pt_regs {
	uint64_t regs[31], sp, pc, pstate;
};

struct pt_regs___arm64 {
	struct user_pt_regs user_regs;
};

struct thread_struct___x86 {
	unsigned long fsbase;
};

struct thread_struct___arm64 {
	struct {
		unsigned long tp_value;
	} uw;
};

struct mm_struct {
	unsigned long start_stack;
};

struct task_struct {
	struct mm_struct *mm;
	int pid, tgid;
	int *clear_child_tid;
	unsigned long sas_ss_sp, sas_ss_size;
};

struct task_struct___x86 {
	struct thread_struct___x86 thread;
};

struct task_struct___arm64 {
	struct thread_struct___arm64 thread;
};
#pragma clang attribute pop

#define IS_X86 bpf_core_field_exists(((struct thread_struct___x86 *)0)->fsbase)

/** The interrupted registers. On x86-64 the first 21 words are those of ptrace. */
struct bpf_perf_event_data {
	uint64_t words[21];
};

enum {
	X86_WORD_BP = 4,
	X86_WORD_IP = 16,
	X86_WORD_CS = 17,
	X86_WORD_SP = 19,
};

struct user_state {
	uint64_t pc, sp, fp;
	uint64_t goroutine; // the register in which Go keeps it
	bool is_32_bit;
};

/**
 * How the Go runtime's type g begins. Version 1.25 took a word out before the link register, and
 * so too before the current goroutine in the type m, which stands for a thread.
 */
struct goroutine {
	uint64_t low, high, guard, unused[3];
	uint64_t thread; // which begins with the descriptor of its system stack
	uint64_t sp, pc, self, context, link[2];
};

#define GO_CURRENT_OFFSET 184

/** All that changes in a loop is here, where the verifier does not follow its values. */
struct work {
	uint64_t at, end; // what is left to do
	uint32_t room;	  // bytes that this sample may still have
	uint32_t holes, max_holes;
	uint32_t word_size;
	bool has_failed, is_lost;
	bool is_doubtful; // the copy may not reach the outermost frame
	struct user_state user;
	struct piece piece;
	union {
		uint8_t bytes[PIECE_CAPACITY];
		uint64_t chain[LIMIT_CHAIN];
	};
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, uint32_t);
	__type(value, struct work);
} works SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(max_entries, 1);
	__type(key, uint32_t);
	__type(value, struct hints);
} hints SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__type(key, uint32_t);
	__type(value, uint32_t);
} limit SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);
	__type(key, uint32_t);
	__type(value, uint32_t);
} outputs SEC(".maps");

static __always_inline void *only_value(void *map)
{
	uint32_t key = 0;
	return bpf_map_lookup_elem(map, &key);
}

static __always_inline bool read_user(void *to, uint32_t size, uint64_t address)
{
	return !bpf_probe_read_user(to, size, (const void *)address);
}

static __always_inline void send_piece(struct bpf_perf_event_data *event, struct work *work)
{
	uint64_t size = work->piece.size;
	barrier_var(
		size); // so that the verifier sees the bound on the very register that is passed
	if (size > PIECE_CAPACITY || work->has_failed)
		return;
	long status = bpf_perf_event_output(event, &outputs, BPF_F_CURRENT_CPU, &work->piece,
					    sizeof(work->piece) + size);
	work->has_failed = status;
	work->is_lost = status == -ENOSPC;
	work->piece.flags &= ~PIECE_IS_FIRST;
	work->piece.size = 0;
}

// The steps of loops are not static, so that each is verified once. They return 0 after the last.
int copy_page(struct bpf_perf_event_data *event);
int search_signal_frame(void);
int follow_frame_pointer(void);

/** One page that is not in memory would fail a larger read. */
__noinline int copy_page(struct bpf_perf_event_data *event)
{
	struct work *work = only_value(&works);
	if (!work || work->at >= work->end || work->has_failed)
		return 0;
	if (work->piece.size > PIECE_CAPACITY - PAGE)
		send_piece(event, work);
	uint64_t at = work->at, filled = work->piece.size, size = PAGE - at % PAGE;
	if (size > work->end - at)
		size = work->end - at;
	barrier_var(size);
	if (size > PAGE || filled > PIECE_CAPACITY - PAGE)
		return 0;
	work->at += size;
	if (!read_user(work->bytes + filled, size, at)) {
		if (filled)
			send_piece(event, work);
		return ++work->holes < work->max_holes;
	}
	if (!filled)
		work->piece.offset = at - work->piece.start;
	work->piece.size = filled + size;
	work->holes = 0;
	return work->at < work->end;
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
	uint64_t len = work->piece.size / 8;
	barrier_var(len);
	if (len >= LIMIT_CHAIN || !read_user(&record, is_wide ? 16 : 8, work->at))
		return 0;
	work->at = is_wide ? record.wide[0] : record.narrow[0];
	work->chain[len] = is_wide ? record.wide[1] : record.narrow[1];
	work->piece.size += 8;
	return 1;
}

static __always_inline void read_registers(struct bpf_perf_event_data *event,
					   struct task_struct *task, struct user_state *user)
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
	// A precise event has the registers of a moment before the interrupt.
	const volatile uint64_t *words = event->words;
	if (words[X86_WORD_CS] & 3) {
		user->pc = words[X86_WORD_IP];
		user->sp = words[X86_WORD_SP];
		user->fp = words[X86_WORD_BP];
	}
	if (user->is_32_bit) {
		user->sp = (uint32_t)user->sp;
		user->fp = (uint32_t)user->fp;
	}
}

/** Returns 0 unless @goroutine is the descriptor of the stack that @sp is in. */
static __always_inline uint64_t end_of_goroutine(uint64_t goroutine, uint64_t sp)
{
	struct goroutine stack;
	// Both are on Go's heap. A read that faults takes longer than all the rest.
	if ((goroutine ^ sp) >> 40 || goroutine % 8 || goroutine < PAGE ||
	    !read_user(&stack, offsetof(struct goroutine, unused), goroutine))
		return 0;
	// The guard is a little above the bottom, or a small negative number that asks for a yield.
	bool has_guard = stack.guard - stack.low - 1 < 2 * PAGE || -stack.guard - 1 < 2 * PAGE;
	return has_guard && stack.low < sp && sp <= stack.high ? stack.high : 0;
}

static __always_inline uint64_t thread_pointer(struct task_struct *task)
{
	if (IS_X86)
		return ((struct task_struct___x86 *)task)->thread.fsbase;
	return ((struct task_struct___arm64 *)task)->thread.uw.tp_value;
}

/** Reads the descriptor at @address if it is one, of a goroutine on @thread unless that is 0. */
static __always_inline bool read_goroutine(struct goroutine *to, uint64_t address, uint64_t thread)
{
	return address >= PAGE && address % 8 == 0 && read_user(to, sizeof(*to), address) &&
	       to->low < to->high && (!thread || (to->thread == thread && to->self == address));
}

/**
 * If @address is the descriptor of a thread's system stack, aims the piece at the goroutine that
 * has come there, and returns the end of that one's stack. Otherwise 0.
 */
static __always_inline uint64_t find_parked(struct work *work, uint64_t address)
{
	struct goroutine goroutine;
	uint64_t system, current[2];
	if (!read_goroutine(&goroutine, address, 0))
		return 0;
	uint64_t thread = goroutine.thread;
	if (thread < PAGE || !read_user(&system, 8, thread) || system != address ||
	    !read_user(current, sizeof(current), thread + GO_CURRENT_OFFSET))
		return 0;
	work->piece.flags |= PIECE_IS_OF_GO;
	if (read_goroutine(&goroutine, current[0], thread))
		work->piece.link = goroutine.link[0];
	else if (read_goroutine(&goroutine, current[1], thread))
		work->piece.link = goroutine.link[1];
	else
		return 0;
	work->piece.kind = PIECE_GOROUTINE;
	work->piece.start = goroutine.sp;
	work->piece.pc = goroutine.pc;
	return goroutine.low < goroutine.sp && goroutine.sp < goroutine.high ? goroutine.high : 0;
}

/** Go's code has its goroutine in a register, and for C's it is saved next to the thread pointer.
 */
static __always_inline uint64_t find_any_parked(struct task_struct *task, struct work *work)
{
	uint64_t saved = 0, base = thread_pointer(task);
	if (base)
		read_user(&saved, 8, IS_X86 ? base - 8 : base + 16);
	uint64_t end = find_parked(work, saved);
	return end || work->user.goroutine == saved ? end : find_parked(work, work->user.goroutine);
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
	uint64_t sp = work->piece.start, end = task->mm->start_stack + OUTERMOST_SLACK;
	if (end - sp < MAIN_STACK_GAP)
		return end;
	end = work->user.is_32_bit ? 0 : end_of_goroutine(work->user.goroutine, sp);
	if (end) {
		work->piece.flags |= PIECE_IS_OF_GO;
		work->is_doubtful = true;
		return end;
	}
	const struct stack_hint *hint = stack_hint_at(known, work->piece.space, sp);
	end = thread_descriptor(task, work->user.is_32_bit);
	if (end - sp <= work->room)
		return learnt_end(hint, sp, end - PAGE) ?: end;
	return learnt_end(hint, sp, sp + work->room);
}

/** Copies from the piece's start up to @end or, if that is 0, for at most @reach bytes. */
static __always_inline void copy_stack(struct bpf_perf_event_data *event, struct work *work,
				       uint64_t end, uint64_t reach)
{
	uint64_t size = end ? end - work->piece.start : reach;
	bool is_whole = end && size <= work->room;
	size = size < work->room ? size : work->room;
	work->room -= size;
	work->is_doubtful |= !is_whole;
	work->at = work->piece.start;
	work->end = work->at + size;
	work->piece.offset = work->piece.size = work->holes = 0;
	work->max_holes = is_whole ? UINT32_MAX : MAX_BLIND_HOLES;
#pragma nounroll
	for (int i = 0; i <= LIMIT_LIVE_STACK / PAGE && copy_page(event); i++)
		;
	if (work->piece.size || work->piece.flags & PIECE_IS_FIRST)
		send_piece(event, work);
}

/** Returns the stack pointer of the code that the handlers below @top have interrupted, or 0. */
static __always_inline uint64_t find_interrupted(struct work *work, uint64_t top)
{
	work->at = top & -16;
	work->end = 0;
#pragma nounroll
	for (int i = 0; i < MAX_SIGNAL_FRAME / 16 && search_signal_frame(); i++)
		;
	return work->end;
}

static __always_inline void send_chain(struct bpf_perf_event_data *event, struct work *work)
{
	work->piece.kind = PIECE_CHAIN;
	work->piece.size = 8;
	work->chain[0] = work->user.pc;
	work->at = work->user.fp;
	work->word_size = work->user.is_32_bit ? 4 : 8;
#pragma nounroll
	for (int i = 0; i < LIMIT_CHAIN && follow_frame_pointer(); i++)
		;
	send_piece(event, work);
}

/** Returns whether the kernel should write the sample. */
SEC("perf_event")
int copy_live_stack(struct bpf_perf_event_data *event);
int copy_live_stack(struct bpf_perf_event_data *event)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct work *work = only_value(&works);
	struct hints *known = only_value(&hints);
	const uint32_t *room = only_value(&limit);
	if (!work || !known || !room || !task->mm)
		return true;
	read_registers(event, task, &work->user);
	uint64_t sp = work->user.sp;
	if (!sp || (work->user.is_32_bit && !IS_X86))
		return true;

	uint64_t space = task->mm->start_stack ^ (uint64_t)task->tgid << 42;
	work->piece = (struct piece){ space, sp, .kind = PIECE_STACK, .flags = PIECE_IS_FIRST };
	work->room = *room;
	work->has_failed = work->is_lost = false;
	const struct space_hint *hint = space_hint_at(known, space);
	work->is_doubtful = hint->space != space || hint->chain_credit;
	uint32_t reach = hint->space == space && hint->reach ? hint->reach : LIMIT_LIVE_STACK;

	if (sp - task->sas_ss_sp < task->sas_ss_size) {
		uint64_t top = task->sas_ss_sp + task->sas_ss_size;
		copy_stack(event, work, top, 0);
		work->piece.kind = PIECE_INTERRUPTED;
		work->piece.start = work->user.is_32_bit ? 0 : find_interrupted(work, top);
	}
	if (work->piece.start)
		copy_stack(event, work, find_end(task, work, known), reach);
	work->is_doubtful |= !work->piece.start;
	if (work->is_doubtful && work->piece.kind == PIECE_STACK && !work->user.is_32_bit) {
		uint64_t end = find_any_parked(task, work);
		if (end)
			copy_stack(event, work, end, 0);
	}
	if (work->is_doubtful)
		send_chain(event, work);
	// The kernel has counted the piece that found no room, and that stands for the sample.
	return !work->is_lost;
}
