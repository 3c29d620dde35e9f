#include "capture/convert/waits/kernel_roles.h"

#include <string.h>

#include "base/hash.h"

#define MOST_HOOK_FRAMES 32 // with the helpers that a program calls, and their page faults

enum role {
	KERNEL_UNNAMED,
	KERNEL_OTHER,
	KERNEL_HOOK,	  // tracing
	KERNEL_SCHEDULER, // where our hooks are
	KERNEL_FUTEX,
	KERNEL_EXIT, // ends the other threads of its process
	KERNEL_TIMER,
	KERNEL_INTERRUPT,
	KERNEL_SOFT_INTERRUPT,
	KERNEL_LOOPBACK, // receives what a task of this machine has sent
	KERNEL_SENDER,	 // runs the soft interrupts that its own task has raised
};

/** Each stands for all names that begin with it. */
static const struct {
	const char *start;
	enum role role;
} known[] = {
	{ "bpf_prog_", KERNEL_HOOK },
	{ "bpf_trace_run", KERNEL_HOOK },
	{ "__bpf_trace_", KERNEL_HOOK },
	{ "__traceiter_", KERNEL_HOOK },
	{ "__probestub_", KERNEL_HOOK },
	{ "perf_trace_", KERNEL_HOOK },
	{ "__schedule", KERNEL_SCHEDULER },
	{ "finish_task_switch", KERNEL_SCHEDULER },
	{ "try_to_wake_up", KERNEL_SCHEDULER },
	{ "futex_wait", KERNEL_FUTEX },
	{ "__futex_wait", KERNEL_FUTEX },
	{ "futex_do_wait", KERNEL_FUTEX },
	{ "futex_lock_pi", KERNEL_FUTEX },
	{ "futex_wake", KERNEL_FUTEX },
	{ "futex_unlock_pi", KERNEL_FUTEX },
	{ "zap_other_threads", KERNEL_EXIT },
	{ "zap_process", KERNEL_EXIT },
	{ "hrtimer_wakeup", KERNEL_TIMER },
	{ "__hrtimer_run_queues", KERNEL_TIMER },
	{ "hrtimer_interrupt", KERNEL_TIMER },
	{ "process_timeout", KERNEL_TIMER },
	{ "call_timer_fn", KERNEL_TIMER },
	{ "run_timer_softirq", KERNEL_TIMER },
	{ "asm_sysvec_", KERNEL_INTERRUPT },
	{ "sysvec_", KERNEL_INTERRUPT },
	{ "asm_common_interrupt", KERNEL_INTERRUPT },
	{ "common_interrupt", KERNEL_INTERRUPT },
	{ "do_IRQ", KERNEL_INTERRUPT },
	{ "smp_apic_timer_interrupt", KERNEL_INTERRUPT },
	{ "el0_interrupt", KERNEL_INTERRUPT },
	{ "el1_interrupt", KERNEL_INTERRUPT },
	{ "el0_irq", KERNEL_INTERRUPT },
	{ "el1_irq", KERNEL_INTERRUPT },
	{ "gic_handle_irq", KERNEL_INTERRUPT },
	{ "handle_irq_event", KERNEL_INTERRUPT },
	{ "irq_exit", KERNEL_INTERRUPT },
	{ "__irq_exit_rcu", KERNEL_INTERRUPT },
	{ "irq_work_run", KERNEL_INTERRUPT },
	{ "flush_smp_call_function_queue", KERNEL_INTERRUPT },
	{ "__do_softirq", KERNEL_SOFT_INTERRUPT },
	{ "__softirqentry_text_start", KERNEL_SOFT_INTERRUPT },
	{ "handle_softirqs", KERNEL_SOFT_INTERRUPT },
	{ "process_backlog", KERNEL_LOOPBACK },
	{ "__dev_queue_xmit", KERNEL_SENDER },
	{ "ip_finish_output", KERNEL_SENDER },
	{ "ip6_finish_output", KERNEL_SENDER },
};

static enum role find_role(struct kernel_code *kernel, uint64_t address)
{
	struct kernel_symbol symbol;
	if (!kernel_code_symbol(kernel, address, &symbol))
		return KERNEL_UNNAMED;
	for (size_t i = 0; i < G_N_ELEMENTS(known); i++) {
		size_t size = strlen(known[i].start);
		if (symbol.name_size >= size && !memcmp(symbol.name, known[i].start, size))
			return known[i].role;
	}
	return KERNEL_OTHER;
}

static bool has_kernel_frame(const struct trace *trace, uint32_t index)
{
	return index < trace->len && trace->entries[index].realm == REALM_KERNEL;
}

static enum role role_at(struct kernel_roles *roles, const struct trace *trace, uint32_t index)
{
	uint64_t address = trace->entries[index].address - trace->entries[index].is_return;
	__auto_type memo = &roles->memo[hash_slot(address, ROLE_MEMO_BITS)];
	if (memo->address != address || memo->role == KERNEL_UNNAMED) {
		memo->address = address;
		memo->role = find_role(roles->kernel, address);
	}
	return memo->role;
}

void kernel_roles_trim(struct kernel_roles *roles, struct trace *trace)
{
	uint32_t nr_hooks = 0;
	for (uint32_t i = 0; i < MOST_HOOK_FRAMES && has_kernel_frame(trace, i); i++) {
		enum role role = role_at(roles, trace, i);
		if (role == KERNEL_SCHEDULER)
			break;
		nr_hooks = role == KERNEL_HOOK ? i + 1 : nr_hooks;
	}
	trace->len -= nr_hooks;
	memmove(trace->entries, trace->entries + nr_hooks, trace->len * sizeof(*trace->entries));
}

bool kernel_roles_has_futex(struct kernel_roles *roles, const struct trace *trace)
{
	for (uint32_t i = 0; has_kernel_frame(trace, i); i++)
		if (role_at(roles, trace, i) == KERNEL_FUTEX)
			return true;
	return false;
}

enum waker_kind kernel_roles_waker(struct kernel_roles *roles, const struct trace *trace)
{
	unsigned seen = 0;
	for (uint32_t i = 0; has_kernel_frame(trace, i); i++) {
		enum role role = role_at(roles, trace, i);
		if (role == KERNEL_EXIT)
			return WAKER_EXIT;
		if (role == KERNEL_TIMER)
			return WAKER_TIMER;
		if (role == KERNEL_INTERRUPT)
			return WAKER_INTERRUPT;
		seen |= 1u << role;
	}
	if (!(seen & ~(1u << KERNEL_UNNAMED)))
		return WAKER_UNKNOWN;
	// A packet for this machine is received in a soft interrupt of the task that sends it.
	bool is_sent_here = seen >> KERNEL_LOOPBACK & 1 && seen >> KERNEL_SENDER & 1;
	return seen >> KERNEL_SOFT_INTERRUPT & 1 && !is_sent_here ? WAKER_INTERRUPT : WAKER_TASK;
}

/** The kernel calls a program "bpf_prog_TAG_NAME". */
static bool is_own_program(struct kernel_code *kernel, uint64_t address)
{
	static const char mark[] = "_opar_";
	struct kernel_symbol symbol;
	return kernel_code_symbol(kernel, address, &symbol) &&
	       memmem(symbol.name, symbol.name_size, mark, strlen(mark));
}

bool kernel_roles_is_own_cost(struct kernel_roles *roles, const struct trace *trace,
			      bool follows_report)
{
	bool is_in_hook = false;
	uint32_t i = 0;
	for (; i < MOST_HOOK_FRAMES && has_kernel_frame(trace, i); i++) {
		enum role role = role_at(roles, trace, i);
		if (role == KERNEL_SCHEDULER)
			return is_in_hook || (follows_report && i <= 1);
		is_in_hook = role == KERNEL_HOOK;
	}
	// The kernel finds no caller at the first and last instructions of a program.
	return is_in_hook && is_own_program(roles->kernel, trace->entries[i - 1].address);
}
