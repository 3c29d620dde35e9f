// Runs in the kernel at each sample, and copies the thread's live stack. copier.h has the layout.
#include "capture/samplers/bpf/waits.bpf.h"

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

/** Returns whether the kernel should write the sample. */
SEC("perf_event")
int copy_live_stack(struct bpf_perf_event_data *event);
int copy_live_stack(struct bpf_perf_event_data *event)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct work *work = only_value(&works);
	// Another of our programs was running. The sample is of its cost, and needs no stack.
	if (!work || work->is_busy)
		return true;
	read_user_state(task, &work->user);
	// A precise event has the registers of a moment before the interrupt.
	const volatile uint64_t *words = event->words;
	if (IS_X86 && words[X86_WORD_CS] & 3) {
		work->user.pc = words[X86_WORD_IP];
		work->user.sp = words[X86_WORD_SP];
		work->user.fp = words[X86_WORD_BP];
	}
	copy_thread(event, work);
	// The kernel has counted the parcel that found no room, and that stands for the sample.
	return !work->is_lost;
}
