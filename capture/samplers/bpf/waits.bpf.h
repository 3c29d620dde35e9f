// Times every wait of the target's threads, and sends some with their stacks: all long ones, and as
// many short ones as are cheap. wait_parcel.h has the layout.
#pragma once

#include "capture/samplers/bpf/stack.bpf.h"
#include "capture/samplers/bpf/wait_parcel.h"

#define PACE_WINDOW 250000000 // nanoseconds
#define PACE_BUDGET 250	      // waits that a CPU keeps in a window
#define LEAST_QUANTUM (LONG_WAIT >> 8)
#define PF_EXITING 4
#define X86_SAVED_WORDS 21

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)
struct sched_info {
	unsigned long long run_delay;
};

struct upid {
	int nr;
	void *ns;
};

struct pid {
	unsigned int level;
	struct upid numbers[1]; // by level
};

struct task_struct___scheduled {
	unsigned int __state, flags; // NOLINT(bugprone-reserved-identifier): the kernel's name
	unsigned int on_cpu;	     // of any size
	int pid, tgid;
	uint64_t start_time;
	struct sched_info sched_info;
	struct task_struct___scheduled *real_parent, *group_leader;
	struct pid *thread_pid;
};

struct bpf_iter_meta {
	struct seq_file *seq;
};

struct bpf_iter__task {
	struct bpf_iter_meta *meta;
	struct task_struct *task;
};
#pragma clang attribute pop

/** A short wait is kept with the chance length / quantum, and then stands for a quantum. */
struct pace {
	uint64_t window_start;
	uint32_t quantum, nr_kept;
};

struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 1); // set before loading
	__type(key, int32_t);
	__type(value, struct watched_thread);
} watched SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, uint32_t);
	__type(value, struct pace);
} paces SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__type(key, uint32_t);
	__type(value, struct wait_settings);
} wait_settings SEC(".maps");

static __always_inline uint64_t run_delay_of(const struct task_struct___scheduled *task)
{
	return bpf_core_field_exists(task->sched_info) ? task->sched_info.run_delay : 0;
}

/** How the PID namespace at @level, among those that @task is in, knows it. */
static __always_inline const struct upid *number_at(const struct task_struct___scheduled *task,
						    uint64_t level)
{
	const struct pid *pid = BPF_CORE_READ(task, thread_pid);
	return (const void *)pid->numbers + level * bpf_core_type_size(struct upid);
}

/** The thread's ID as the recorder and its events have it, or 0 if they cannot see it. */
static __always_inline int32_t tid_of(const struct task_struct___scheduled *task)
{
	const struct wait_settings *settings = only_value(&wait_settings);
	if (!settings || !settings->level)
		return task->pid;
	const struct upid *number = number_at(task, settings->level);
	bool is_seen = BPF_CORE_READ(task, thread_pid, level) >= settings->level &&
		       (uint64_t)BPF_CORE_READ(number, ns) == settings->space;
	return is_seen ? BPF_CORE_READ(number, nr) : 0;
}

static __always_inline struct watched_thread *
find_watched(const struct task_struct___scheduled *task)
{
	int32_t tid = tid_of(task);
	struct watched_thread *thread = bpf_map_lookup_elem(&watched, &tid);
	return thread && (thread->start_time == task->start_time || !thread->start_time) ? thread
											 : NULL;
}

static __always_inline void adjust_pace(struct pace *pace, uint64_t now)
{
	uint64_t age = now - pace->window_start;
	if (age >= PACE_WINDOW) {
		if (pace->nr_kept < PACE_BUDGET / 2)
			pace->quantum /= 4;
		if (pace->quantum < LEAST_QUANTUM || age >= 4 * PACE_WINDOW)
			pace->quantum = 0;
		pace->window_start = now;
		pace->nr_kept = 0;
	} else if (pace->nr_kept >= PACE_BUDGET && pace->quantum < LONG_WAIT) {
		pace->quantum = pace->quantum ? 2 * pace->quantum : LEAST_QUANTUM;
		pace->quantum = pace->quantum > LONG_WAIT ? LONG_WAIT : pace->quantum;
		pace->nr_kept -= PACE_BUDGET / 8;
	}
}

/**
 * Returns the time that a wait of @length stands for, or 0. The phase begins at random and goes
 * round once in a quantum, so each weight is unbiased and a thread's sum is off by under a quantum.
 */
static __always_inline uint64_t weigh(uint32_t *phase, uint64_t length, uint64_t now)
{
	struct pace *pace = only_value(&paces);
	if (!pace || !length)
		return 0;
	adjust_pace(pace, now);
	uint64_t quantum = pace->quantum;
	if (length < quantum) {
		uint64_t sum = *phase + (length << 32) / quantum;
		*phase = sum;
		if (!(sum >> 32))
			return 0;
		length = quantum;
	}
	pace->nr_kept++;
	return length;
}

static __always_inline void read_saved_words(struct task_struct *task, uint64_t words[SAVED_WORDS])
{
	const void *saved = (const void *)bpf_task_pt_regs(task);
	if (IS_X86)
		bpf_probe_read_kernel(words, 8 * X86_SAVED_WORDS, saved);
	else
		bpf_probe_read_kernel(words, 8 * SAVED_WORDS, saved);
}

/** Only with @has_stack is the thread's memory read. */
static __always_inline void send_report(void *context, struct work *work, uint8_t kind,
					struct wait_times times, bool has_stack)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct wait_parcel *report = (struct wait_parcel *)work->bytes;
	work->is_busy = true;
	// Out of the verifier's sight, so that all the ways that lead here are alike to it.
	work->times = times;
	barrier();
	if (has_stack && task->mm) {
		read_user_state(task, &work->user);
		copy_thread(context, work);
		read_saved_words(task, report->words);
		report->has_words = true;
		report->is_32_bit = work->user.is_32_bit;
	} else {
		work->parcel = (struct parcel){ .flags = PARCEL_IS_FIRST };
		work->has_failed = report->has_words = false;
	}
	report->times = work->times;
	// A wait without a stack is over long since, and the kernel's frames are not its own.
	long size = has_stack || kind == PARCEL_WAKE
			    ? bpf_get_stack(context, report->kernel_chain,
					    sizeof(report->kernel_chain), 0)
			    : 0;
	bpf_get_current_comm(report->name, sizeof(report->name));
	work->parcel.kind = kind;
	work->parcel.size = offsetof(struct wait_parcel, kernel_chain) + (size > 0 ? size : 0);
	if (!work->has_failed)
		send_parcel(context, work);
	barrier();
	work->is_busy = false;
}

/** A thread that was born in our sight has waited for its first CPU, where it has no stack. */
static __always_inline void report_first_wait(void *context,
					      const struct task_struct___scheduled *task,
					      struct watched_thread *thread, uint64_t now)
{
	const struct wait_settings *settings = only_value(&wait_settings);
	struct work *work = only_value(&works);
	if (!settings || !work || work->is_busy || task->start_time < settings->start)
		return;
	uint64_t length = run_delay_of(task), weight = weigh(&thread->phases[1], length, now);
	struct wait_times times = { task->start_time, task->start_time + length, 0, weight,
				    (int32_t)bpf_get_smp_processor_id() };
	if (weight)
		send_report(context, work, PARCEL_WAIT, times, false);
}

/** Runs at the target's own event of context switches, and so for no other task. */
SEC("perf_event")
int opar_on_leave(struct bpf_perf_event_data *event);
int opar_on_leave(struct bpf_perf_event_data *event)
{
	const struct task_struct___scheduled *task = (void *)bpf_get_current_task_btf();
	int32_t tid = tid_of(task);
	if (!tid)
		return false;
	uint64_t now = bpf_ktime_get_ns();
	struct watched_thread *thread = find_watched(task);
	if (!thread) {
		struct watched_thread fresh = { .phases = { bpf_get_prandom_u32(),
							    bpf_get_prandom_u32() } };
		report_first_wait(event, task, &fresh, now);
		bpf_map_update_elem(&watched, &tid, &fresh, BPF_ANY);
		if (!(thread = bpf_map_lookup_elem(&watched, &tid)))
			return false;
	}
	thread->start_time = task->start_time;
	thread->woken = thread->blocked = 0;
	thread->run_delay = run_delay_of(task);
	thread->is_preempted = !task->__state;
	thread->cpu = (int32_t)bpf_get_smp_processor_id();
	thread->since = task->flags & PF_EXITING ? 0 : now;
	return false;
}

static __always_inline int on_return(void *context)
{
	const struct task_struct___scheduled *task = (void *)bpf_get_current_task_btf();
	struct watched_thread *thread = find_watched(task);
	if (!thread || !thread->since)
		return 0;
	uint64_t since = thread->since, woken = thread->woken, now = bpf_ktime_get_ns();
	uint64_t blocked = thread->blocked;
	thread->since = 0;
	if (thread->is_preempted) {
		woken = since;
	} else if (!woken) {
		uint64_t delay = thread->start_time ? run_delay_of(task) - thread->run_delay : 0;
		woken = delay < now - since ? now - delay : since;
		blocked = weigh(&thread->phases[0], woken - since, now);
	}
	uint64_t runnable = weigh(&thread->phases[1], now - woken, now);
	if (!blocked && !runnable && now - since < LONG_WAIT)
		return 0;
	struct work *work = only_value(&works);
	if (!work || work->is_busy)
		return 0;
	send_report(context, work, PARCEL_WAIT,
		    (struct wait_times){ since, woken, blocked, runnable, thread->cpu }, true);
	return 0;
}

// One of these two is loaded. Each runs in the thread that has just got a CPU.
SEC("raw_tp/sched_exit_tp")
int opar_on_return(struct bpf_raw_tracepoint_args *context);
int opar_on_return(struct bpf_raw_tracepoint_args *context)
{
	// The scheduler may have let the thread go on, without a switch.
	return context->args[0] ? on_return(context) : 0;
}

SEC("kprobe")
int opar_on_finish(void *context);
int opar_on_finish(void *context)
{
	return on_return(context);
}

/** A thread that has never left its CPU is not watched yet, but its relatives are. */
static __always_inline bool is_of_target(const struct task_struct___scheduled *task,
					 int32_t woken_pid)
{
	const struct wait_settings *settings = only_value(&wait_settings);
	return task->tgid == woken_pid || find_watched(task) ||
	       (settings && (settings->has_all_tasks || (task->start_time >= settings->start &&
							 find_watched(task->real_parent))));
}

SEC("tp_btf/sched_waking")
int opar_on_wake(uint64_t *arguments);
int opar_on_wake(uint64_t *arguments)
{
	const struct task_struct___scheduled *sleeper = (const void *)arguments[0];
	struct watched_thread *thread = find_watched(sleeper);
	if (!thread || thread->is_preempted || thread->woken)
		return 0;
	uint64_t since = thread->since, now = bpf_ktime_get_ns();
	struct work *work = only_value(&works);
	if (!since || now <= since || !work || work->is_busy)
		return 0;
	uint64_t blocked = weigh(&thread->phases[0], now - since, now);
	thread->woken = now;
	thread->blocked = blocked;
	if (!blocked)
		return 0;
	send_report(arguments, work, PARCEL_WAKE,
		    (struct wait_times){ since, now, blocked, 0, thread->cpu, tid_of(sleeper) },
		    is_of_target((void *)bpf_get_current_task_btf(), sleeper->tgid));
	return 0;
}

/** The running thread is the recorder. */
static __always_inline void learn_namespace(void)
{
	const struct task_struct___scheduled *task = (void *)bpf_get_current_task_btf();
	struct wait_settings *settings = only_value(&wait_settings);
	if (!settings || settings->space)
		return;
	uint64_t level = BPF_CORE_READ(task, thread_pid, level);
	const struct upid *number = number_at(task, level);
	settings->space = (uint64_t)BPF_CORE_READ(number, ns);
	settings->level = level;
}

/** Lists the waits that are going on, and completes the threads that the recorder has entered. */
SEC("iter/task")
int opar_list_waits(struct bpf_iter__task *context);
int opar_list_waits(struct bpf_iter__task *context)
{
	learn_namespace();
	struct task_struct *task = context->task;
	const struct task_struct___scheduled *scheduled = (const void *)task;
	struct watched_thread *thread = task ? find_watched(scheduled) : NULL;
	if (!thread)
		return 0;
	if (!thread->start_time) {
		thread->run_delay = run_delay_of(scheduled);
		thread->is_preempted = !scheduled->__state && !thread->woken;
		thread->start_time = scheduled->start_time;
	}
	struct listed_wait wait = { tid_of(scheduled->group_leader), tid_of(scheduled),
				    thread->since, .is_runnable = thread->is_preempted,
				    .cpu = thread->cpu };
	if (!wait.since || scheduled->on_cpu || scheduled->flags & PF_EXITING)
		return 0;
	if (task->mm) {
		struct user_state user;
		read_user_state(task, &user);
		read_saved_words(task, wait.words);
		wait.is_32_bit = user.is_32_bit;
	}
	bpf_seq_write(context->meta->seq, &wait, sizeof(wait));
	return 0;
}
