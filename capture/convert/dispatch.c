// What each kind of task event does to the converter.
#include "capture/convert/former_program.h"
#include "capture/convert/sample_trace.h"
#include "capture/convert/state.h"
#include "capture/unwind/stack_tops.h"

struct code_file *dispatch_pin(struct converter *converter, const struct mapping *mapping)
{
	if (!mapping->kind || mapping->kind == OBJECT_ANONYMOUS ||
	    mapping_is_jitdump(mapping->path))
		return NULL;
	return code_file_pin(&converter->files, mapping);
}

void *dispatch_arrival(struct converter *converter, const struct task_event *event)
{
	if (event->kind == TASK_EXEC)
		return tasks_expect(&converter->tasks, event->name.pid, event->time, true);
	if (event->kind == TASK_FORK && event->fork.pid == event->fork.tid)
		return tasks_expect(&converter->tasks, event->fork.pid, event->time, false);
	struct code_file *file =
		event->kind == TASK_MAPPING ? dispatch_pin(converter, &event->mapping) : NULL;
	if (file)
		tasks_expect_file(&converter->tasks, &event->mapping, file);
	return file;
}

static uint32_t series_of(const struct converter *converter, uint32_t event)
{
	return event < converter->nr_events ? converter->series[event] : 0;
}

static void add_sample(struct converter *converter, const struct task_event *event,
		       struct live_thread *thread, uint32_t series, int64_t value)
{
	struct sample sample = {
		.series = series,
		.has = (event->time ? SAMPLE_HAS_TIME : 0) | (event->cpu >= 0 ? SAMPLE_HAS_CPU : 0),
		.cpu = MAX(event->cpu, 0),
		.time = output_time(&converter->output, event->time),
		.count = 1,
		.values = &value,
	};
	if (converter->trace.cookie && !thread->has_exited)
		deferred_hold(&converter->deferred, &sample, thread, &converter->trace,
			      converter->now);
	else
		sample_writer_add(converter->writer, sample, thread, &converter->trace,
				  converter->now);
	converter->counts.samples++;
}

struct sampled_code {
	struct converter *converter;
	struct jit_code *jit;
	bool is_caught_up;
};

static struct generated *find_generated(void *user, const struct architecture *architecture,
					uint64_t address, uint64_t *offset)
{
	struct sampled_code *code = user;
	struct converter *converter = code->converter;
	// Samples that are held must first be named by the code of their own time.
	if (!code->is_caught_up) {
		sample_writer_release(converter->writer, converter->now);
		if (!sample_writer_is_holding(converter->writer))
			jit_code_is_ready(code->jit, converter->now);
		code->is_caught_up = true;
	}
	return jit_code_generated(code->jit, architecture, address, offset);
}

void dispatch_trace(struct converter *converter, struct raw_sample *sample,
		    const struct live_thread *thread, uint64_t time)
{
	struct live_process *process = thread->process;
	if (process->surveyed_version != process->space->version) {
		process->surveyed_version = process->space->version;
		runtime_host_survey(&process->host, process->pid, process->space,
				    process->executable);
	}
	if (process->host) {
		struct hosted_sample hosted = { thread->tid,
						time,
						provider_now(&converter->provider),
						.runtime_data = sample->runtime_data,
						.space = process->space,
						.is_blocked = sample->is_blocked };
		if (sample->has_copy && sample->copy.architecture) {
			hosted.leaf = sample->copy;
			hosted.leaf.stack_address =
				hosted.leaf.registers[hosted.leaf.architecture->sp];
		}
		runtime_host_begin(process->host, &hosted);
	}
	struct sampled_code code = { converter, process->jit };
	struct generated_finder finder = { code.jit && jit_code_has_dump(code.jit) ? find_generated
										   : NULL,
					   &code, process->host };
	sample_trace(converter->unwinder, sample, process->space, &finder, &converter->trace);
	if (process->host)
		runtime_host_finish(process->host, &converter->trace, &converter->output);
}

/** Leaves the sample's stack in the converter's trace, and returns its thread. */
static struct live_thread *trace_sample(struct converter *converter, struct task_event *event)
{
	struct live_thread *thread = tasks_get(&converter->tasks, event->pid, event->tid);
	if (converter->recovery.lost_until) {
		recovery_before_sample(&converter->recovery, thread->process->pid, converter->now);
		thread = tasks_get(&converter->tasks, event->pid, event->tid);
	}
	struct live_process *process = thread->process;
	moved_code_check(&process->moved, &process->space, &converter->provider, process->pid);
	const struct machine_state *copy = &event->sample.copy;
	uint64_t stack_pointer = 0;
	if (event->sample.has_copy && copy->architecture)
		machine_get(copy, copy->architecture->sp, &stack_pointer);
	dispatch_trace(converter, &event->sample, thread, event->time);
	if (!converter->provider.read_process)
		former_program_check(thread, &converter->trace, stack_pointer, &converter->output);
	return thread;
}

static void on_heap(struct converter *converter, struct task_event *event)
{
	struct trace *trace = &converter->trace;
	bool is_sample = event->heap.kind == HEAP_ALLOCATION;
	if (is_sample && tasks_find_process(&converter->tasks, event->pid))
		trace_sample(converter, event);
	// The registers are those of the moment that the allocator returns.
	if (trace->len && trace->entries[0].realm == REALM_USER)
		trace->entries[0].is_return = true;
	if (heap_take(converter->heap, event, trace))
		converter->counts.samples += is_sample;
	else
		converter->counts.lost +=
			gaps_lose(&converter->gaps, 1, 0, NUMBER_UNKNOWN, converter->now);
}

/** Completes the trace of an event that has a sample, and returns its thread. */
static struct live_thread *follow_sample(struct converter *converter, struct task_event *event)
{
	struct raw_sample *sample = &event->sample;
	if (!converter->output.start_time)
		converter->output.start_time = converter->counts.start_time = event->time;
	struct live_thread *thread = trace_sample(converter, event);
	if (converter->stack_tops && sample->has_copy && !cursor_at_end(&sample->copy.stack))
		stack_tops_learn(converter->stack_tops, event->tid, &converter->trace.top);
	return thread;
}

/** Unwinding changes the registers, so this comes first. */
static struct wait_site site_of(struct converter *converter, const struct task_event *event)
{
	return (struct wait_site){ &converter->trace,
				   event->sample.has_copy
					   ? waits_first_argument(&event->sample.copy)
					   : 0,
				   event->time, event->cpu };
}

static void on_sample(struct converter *converter, struct task_event *event)
{
	const struct raw_sample *sample = &event->sample;
	struct wait_site site = site_of(converter, event);
	struct live_thread *thread = follow_sample(converter, event);
	waits_note_running(thread);
	for (unsigned i = 0; i < sample->nr_values; i++) {
		uint32_t series = series_of(converter, sample->values[i].event);
		if (series && sample->values[i].event == converter->wait_event) {
			waits_begin(&converter->waits, thread, sample->values[i].value, site);
		} else if (series) {
			if (waits_are_recorded(&converter->waits) && sample->is_of_interrupt)
				waits_mark_own_cost(&converter->waits, site);
			add_sample(converter, event, thread, series,
				   MIN(sample->values[i].value, INT64_MAX));
		}
	}
}

static void on_wait(struct converter *converter, struct task_event *event)
{
	struct wait_site site = site_of(converter, event);
	waits_end(&converter->waits, follow_sample(converter, event), &event->wait.facts, site);
}

/** Returns NULL for one outside the target. One that has just exited wakes those that join it. */
static struct live_thread *find_waker(const struct tasks *tasks, const struct task_event *event)
{
	// If the main thread is not the last, the last one has lost its ID when it wakes the
	// parent.
	if (event->tid == NUMBER_UNKNOWN)
		return tasks_find_last_exited(tasks, event->pid);
	struct live_thread *thread = event->tid > 0 ? tasks_find(tasks, event->tid) : NULL;
	return thread && thread->process->pid == event->pid ? thread : NULL;
}

static void on_wake(struct converter *converter, struct task_event *event)
{
	struct wait_site site = site_of(converter, event);
	struct live_thread *running = find_waker(&converter->tasks, event);
	if (running) {
		event->tid = running->tid;
		running = follow_sample(converter, event);
	}
	waits_wake(&converter->waits, running, &event->wait.facts, site);
}

void dispatch_mapping(struct converter *converter, const struct mapping *mapping,
		      struct code_file *file)
{
	if (mapping->kind == OBJECT_KERNEL || mapping->kind == OBJECT_MODULE) {
		if (file)
			kernel_code_map(converter->kernel, mapping, file);
	} else if (mapping->kind) {
		// The vdso is mapped whole, but old kernels give its address as the offset.
		struct mapping user = *mapping;
		user.offset = mapping->kind == OBJECT_VDSO ? 0 : mapping->offset;
		recovery_before_change(&converter->recovery, mapping->pid, converter->now);
		tasks_map(&converter->tasks, &user, file);
	}
}

static void on_fork(struct converter *converter, const struct fork *fork, struct birth *birth)
{
	recovery_before_change(&converter->recovery, fork->parent_pid, converter->now);
	// The child takes the JIT code of this moment, and held samples need that of their own.
	const struct live_process *parent = tasks_find_process(&converter->tasks, fork->parent_pid);
	if (birth && parent && parent->jit && jit_code_has_dump(parent->jit))
		sample_writer_release(converter->writer, UINT64_MAX);
	if (converter->heap)
		heap_fork(converter->heap, fork);
	tasks_fork(&converter->tasks, fork, birth);
	if (waits_are_recorded(&converter->waits) && !converter->provider.list_waits)
		waits_note_birth(tasks_find(&converter->tasks, fork->tid), fork->time);
}

static void on_thread_exit(struct converter *converter, const struct fork *exit)
{
	deferred_give_up(&converter->deferred, exit->tid, converter->now);
	struct live_thread *thread = tasks_find(&converter->tasks, exit->tid);
	if (!thread || thread->process->pid != exit->pid)
		return;
	wait_part_flush(&converter->waits.writer, thread);
	if (converter->heap)
		heap_exit(converter->heap, thread, converter->now);
	tasks_exit(&converter->tasks, thread, converter->now);
}

static void on_switch(struct converter *converter, const struct task_event *event)
{
	// A command is not known before its exec, until which it is the recorder's.
	struct live_thread *thread = tasks_find(&converter->tasks, event->tid);
	if (!waits_are_recorded(&converter->waits) || !thread)
		return;
	if (event->kind == TASK_SWITCH_IN)
		waits_switch_in(&converter->waits, thread, event->time, event->cpu);
	else
		waits_switch_out(&converter->waits, thread, event->kind == TASK_PREEMPTION,
				 event->time, event->cpu);
}

static void on_loss(struct converter *converter, const struct task_event *event)
{
	if (event->loss.has_switches && waits_are_recorded(&converter->waits)) {
		uint64_t since = gaps_loss_start(&converter->gaps, event->cpu, converter->now);
		g_autoptr(GList) threads = tasks_sorted(converter->tasks.threads);
		for (const GList *link = threads; link; link = link->next)
			waits_lose(&converter->waits, link->data, since, converter->now);
	}
	if (event->loss.is_total)
		converter->total_lost += event->loss.amount;
	else
		converter->counts.lost += gaps_lose(&converter->gaps, event->loss.amount,
						    series_of(converter, event->loss.event),
						    event->cpu, converter->now);
}

void dispatch_turn(struct converter *converter, struct task_event *event, void *pinned)
{
	struct tasks *tasks = &converter->tasks;
	uint64_t now = converter->now = MAX(converter->now, event->time);
	converter->waits.writer.now = now;
	switch (event->kind) {
	case TASK_NOTHING:
		break;
	case TASK_SAMPLE:
		on_sample(converter, event);
		break;
	case TASK_HEAP:
		on_heap(converter, event);
		break;
	case TASK_USER_FRAMES:
		deferred_join(&converter->deferred, event->tid, event->user_frames.cookie,
			      event->user_frames.chain, event->user_frames.is_cut, now);
		break;
	case TASK_FORK:
		on_fork(converter, &event->fork, pinned);
		break;
	case TASK_EXEC:
		deferred_give_up(&converter->deferred, event->name.tid, now);
		if (converter->heap)
			heap_exec(converter->heap, event->name.pid, now);
		if (tasks_find(tasks, event->name.tid))
			wait_part_flush(&converter->waits.writer,
					tasks_find(tasks, event->name.tid));
		tasks_exec(tasks, pinned, event->name.text);
		break;
	case TASK_NAME:
		tasks_rename(tasks_get(tasks, event->name.pid, event->name.tid), event->name.text,
			     event->time, event->name.is_of_process);
		break;
	case TASK_MAPPING:
		// Only a module that was found loaded is unknown before some time.
		event->mapping.time = 0;
		dispatch_mapping(converter, &event->mapping, pinned);
		code_file_unref(pinned);
		break;
	case TASK_EXIT:
		on_thread_exit(converter, &event->fork);
		break;
	case TASK_SWITCH_IN:
	case TASK_SWITCH_OUT:
	case TASK_PREEMPTION:
		on_switch(converter, event);
		break;
	case TASK_WAIT:
		on_wait(converter, event);
		break;
	case TASK_WAKE:
		on_wake(converter, event);
		break;
	case TASK_KERNEL_SYMBOL:
		kernel_code_announce(converter->kernel, event->symbol.address, event->symbol.size,
				     event->symbol.name);
		break;
	case TASK_LOSS:
		on_loss(converter, event);
		break;
	case TASK_THROTTLE:
		gaps_throttle(&converter->gaps, event->throttle.stream,
			      series_of(converter, event->throttle.event), event->throttle.time);
		break;
	case TASK_UNTHROTTLE:
		gaps_unthrottle(&converter->gaps, event->throttle.stream, event->throttle.time);
	}
	if (event->kind != TASK_HEAP)
		gaps_note_record(&converter->gaps, event->cpu, event->time);
}
