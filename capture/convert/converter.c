#include "base/hash.h"
#include "capture/convert/state.h"
#include "capture/unwind/unwind.h"

/** The samples that wait for a process's jitdump cannot outlive it. */
static void on_process_end(struct live_process *process, void *user)
{
	struct converter *converter = user;
	if (!process->jit)
		return;
	converter->jit_context.round++;
	if (jit_code_has_dump(process->jit))
		sample_writer_release(converter->writer, UINT64_MAX);
	jit_code_settle(process->jit, converter->now, true);
}

struct converter *converter_new(const struct converter_options *options)
{
	struct converter *converter = g_new0(struct converter, 1);
	const struct provider *provider = &converter->provider;
	const struct output *output = &converter->output;
	converter->provider = options->provider;
	converter->big_endian = options->big_endian;
	converter->loses_mappings = options->loses_mappings;
	converter->architectures[0] = architecture_find(options->architecture, false);
	converter->architectures[1] = architecture_find(options->architecture, true);
	converter->output.start_time = converter->counts.start_time = options->start_time;

	converter->events = g_array_new(false, false, sizeof(struct converter_event));
	converter->events_by_id = g_hash_table_new_full(hash_int64, g_int64_equal, g_free, NULL);
	converter->readings = g_hash_table_new_full(hash_int64, g_int64_equal, g_free, NULL);
	code_files_init(&converter->files, provider);
	converter->jit_context =
		(struct jit_context){ provider, output, !options->jit_clock_differs };
	converter->tasks = (struct tasks){ provider, output, &converter->jit_context,
					   on_process_end, converter };
	tasks_init(&converter->tasks);
	converter->kernel = kernel_code_new(provider, output, options->sees_whole_machine);
	converter->unwinder = unwinder_new();
	converter->stack_tops = options->stack_tops;
	converter->writer = sample_writer_new(&converter->tasks, converter->kernel);
	converter->waits = (struct waits){ output, converter->writer };
	converter->recovery = (struct recovery){ &converter->tasks, &converter->files };
	deferred_init(&converter->deferred, &converter->tasks, converter->writer);
	gaps_init(&converter->gaps, output);
	converter->trace.entries = g_new(struct trace_entry, TRACE_CAPACITY);
	return converter;
}

static void empty_queue(struct converter *converter, uint64_t time, bool discard)
{
	struct queued_record queued;
	while (record_queue_pop(&converter->queue, time, &queued)) {
		if (!discard)
			recovery_advance(&converter->recovery, queued.time);
		if (!queued.bytes) {
			g_autofree uint64_t *until = queued.pinned;
			if (!discard)
				recovery_begin(&converter->recovery, queued.time, *until);
			continue;
		}
		dispatch_turn(converter, &queued, discard);
		converter->counts.queued_bytes -= sizeof(queued) + queued.size;
		g_bytes_unref(queued.owner);
	}
}

void converter_free(struct converter *converter)
{
	if (!converter)
		return;
	empty_queue(converter, UINT64_MAX, true);
	record_queue_clear(&converter->queue);
	g_free(converter->trace.entries);
	deferred_clear(&converter->deferred);
	recovery_clear(&converter->recovery);
	gaps_clear(&converter->gaps);
	sample_writer_free(converter->writer);
	unwinder_free(converter->unwinder);
	kernel_code_free(converter->kernel);
	tasks_clear(&converter->tasks);
	code_files_clear(&converter->files);
	g_hash_table_unref(converter->readings);
	g_hash_table_unref(converter->events_by_id);
	g_array_unref(converter->events);
	g_free(converter);
}

uint32_t converter_add_event(struct converter *converter, const struct perf_event_attr *attr,
			     enum event_role role)
{
	struct converter_event event = { *attr, role };
	return g_array_append_val(converter->events, event)->len - 1;
}

void converter_add_event_id(struct converter *converter, uint32_t event, uint64_t id)
{
	g_hash_table_insert(converter->events_by_id, g_memdup2(&id, sizeof(id)),
			    GUINT_TO_POINTER(event));
}

/** A profile may be read without those before it, so each counts the waits that it touches. */
static void uncount_wait(struct live_thread *thread, void *user)
{
	thread->wait.is_counted = false;
}

void converter_use_profile(struct converter *converter, struct profile *profile, uint32_t source,
			   const uint32_t *series)
{
	converter->output.profile = profile;
	converter->output.source = source;
	converter->output.epoch++;
	for (unsigned i = 0; i < converter->events->len; i++) {
		struct converter_event *event = converter_event_at(converter, i);
		event->series = series[i];
		if (event->role == EVENT_OFF_CPU)
			converter->waits.series = series[i];
	}
	tasks_for_each_thread(&converter->tasks, uncount_wait, NULL);
}

void converter_move_start(struct converter *converter, uint64_t time)
{
	converter->output.start_time = time;
}

void converter_add_thread(struct converter *converter, int32_t pid, int32_t tid, int32_t parent_pid,
			  const char *name)
{
	struct live_thread *thread = tasks_get(&converter->tasks, pid, tid);
	thread->process->parent_pid = parent_pid;
	tasks_rename(thread, name, 0, true);
}

void converter_add_mapping(struct converter *converter, const struct mapping *mapping)
{
	struct code_file *file = dispatch_pin(converter, mapping);
	dispatch_mapping(converter, mapping, file);
	code_file_unref(file);
}

void converter_forget_modules(struct converter *converter)
{
	kernel_code_forget_modules(converter->kernel);
}

void converter_set_kallsyms(struct converter *converter, GBytes *text)
{
	kernel_code_set_kallsyms(converter->kernel, text);
}

void converter_add_waiting_thread(struct converter *converter, int32_t pid, int32_t tid,
				  uint64_t pc, uint64_t sp, const void *stack, size_t stack_size)
{
	struct live_thread *thread = tasks_get(&converter->tasks, pid, tid);
	struct trace *trace = &converter->trace;
	*trace = (struct trace){ trace->entries };
	const struct architecture *architecture =
		converter->architectures[!((pc | sp) >> 32)] ?: converter->architectures[0];
	if (pc && architecture) {
		struct machine_state state = { architecture,
					       .stack = cursor_over(stack, stack_size) };
		state.stack.big_endian = converter->big_endian;
		machine_set(&state, architecture->pc, pc);
		machine_set(&state, architecture->sp, sp);
		unwind(converter->unwinder, &state, thread->process->space, cursor_over(NULL, 0),
		       trace);
	}
	bool is_counted = thread->wait.is_open && thread->wait.is_counted;
	waits_begin(thread, trace, MAX(converter->output.start_time, converter->now),
		    NUMBER_UNKNOWN);
	thread->wait.is_counted = is_counted;
	thread->wait.has_left = true;
}

void converter_add_records(struct converter *converter, GBytes *records)
{
	struct cursor in = cursor_over(g_bytes_get_data(records, NULL), g_bytes_get_size(records));
	in.big_endian = converter->big_endian;
	struct record record;
	for (const uint8_t *start = in.at; record_next(&in, &record); start = in.at) {
		struct queued_record queued = { .bytes = start, .size = in.at - start };
		if (!dispatch_arrival(converter, &record, &queued))
			continue;
		queued.owner = g_bytes_ref(records);
		record_queue_push(&converter->queue, queued);
		converter->counts.queued_bytes += sizeof(queued) + queued.size;
	}
	converter->counts.malformed += !cursor_at_end(&in);
}

void converter_lose_track(struct converter *converter, uint64_t since, uint64_t until)
{
	record_queue_push(
		&converter->queue,
		(struct queued_record){ since, .pinned = g_memdup2(&until, sizeof(until)) });
}

void converter_advance(struct converter *converter, uint64_t time)
{
	converter->jit_context.round++;
	empty_queue(converter, time, false);
	time = time == UINT64_MAX ? converter->now : time;
	recovery_advance(&converter->recovery, time);
	sample_writer_release(converter->writer, time);
	tasks_reap(&converter->tasks, time);
	converter->counts.lost = converter->gaps.lost;
}

static void settle_wait(struct live_thread *thread, void *user)
{
	struct converter *converter = user;
	waits_settle(&converter->waits, thread, converter->now);
	const struct provider *provider = &converter->provider;
	if (thread->wait.is_open && thread->wait.lacks_stack && provider->read_waiting_thread)
		provider->read_waiting_thread(provider->user, thread->process->pid, thread->tid);
}

static void settle(struct converter *converter, uint64_t time, bool is_final)
{
	converter->now = MAX(converter->now, time);
	converter->jit_context.round++;
	if (converter->waits.series)
		tasks_for_each_thread(&converter->tasks, settle_wait, converter);
	sample_writer_release(converter->writer, UINT64_MAX);
	tasks_settle_jit(&converter->tasks, converter->now, is_final);
	gaps_settle(&converter->gaps, converter->now);
}

void converter_settle(struct converter *converter, uint64_t time)
{
	settle(converter, time, false);
}

void converter_finish(struct converter *converter, uint64_t time)
{
	converter_advance(converter, UINT64_MAX);
	deferred_give_up_all(&converter->deferred, converter->now);
	settle(converter, time, true);
	// What was lost last of all had no later record to report it.
	if (converter->total_lost > converter->gaps.lost)
		gaps_lose(&converter->gaps, converter->total_lost - converter->gaps.lost, 0,
			  NUMBER_UNKNOWN, converter->now);
	converter->counts.lost = converter->gaps.lost;
}

const struct converter_counts *converter_counts(const struct converter *converter)
{
	return &converter->counts;
}
