#include "capture/convert/found_waits.h"
#include "capture/runtimes/go/go.h"
#include "capture/runtimes/hotspot/hotspot.h"
#include "capture/runtimes/python/python.h"
#include "capture/runtimes/v8/v8.h"
#include "capture/unwind/unwind.h"

static const struct runtime *const runtimes[] = {
	&go_runtime, &hotspot_runtime, &v8_runtime, &python_runtime, NULL,
};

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
	converter->architectures[0] = architecture_find(options->architecture, false);
	converter->architectures[1] = architecture_find(options->architecture, true);
	converter->output.start_time = converter->counts.start_time = options->start_time;

	converter->nr_events = options->nr_events;
	converter->wait_event =
		options->nr_wait_events ? options->nr_events - options->nr_wait_events : NO_EVENT;
	converter->series = g_new0(uint32_t, options->nr_events);
	code_files_init(&converter->files, provider);
	converter->files.runtimes = runtimes;
	converter->jit_context =
		(struct jit_context){ provider, output, !options->jit_clock_differs };
	converter->tasks = (struct tasks){ provider, output, &converter->jit_context,
					   on_process_end, converter };
	tasks_init(&converter->tasks);
	converter->kernel = kernel_code_new(provider, output, options->sees_whole_machine);
	converter->unwinder = unwinder_new();
	converter->stack_tops = options->stack_tops;
	converter->writer = sample_writer_new(&converter->tasks, converter->kernel);
	waits_init(&converter->waits, &converter->tasks, converter->writer, converter->kernel);
	converter->waits.writer.nr_samples = &converter->counts.samples;
	converter->waits.writer.cpus = options->wait_cpus;
	converter->recovery = (struct recovery){ &converter->tasks, &converter->files };
	deferred_init(&converter->deferred, &converter->tasks, converter->writer);
	gaps_init(&converter->gaps, output);
	if (options->heap)
		converter->heap = heap_new(options->heap, &converter->tasks, converter->writer);
	converter->trace.entries = g_new(struct trace_entry, TRACE_CAPACITY);
	return converter;
}

static void take_turn(struct converter *converter, const struct queued_record *queued)
{
	const struct packed_record *packed = &queued->packed;
	recovery_advance(&converter->recovery, packed->time);
	if (!packed->decoder) {
		g_autofree uint64_t *until = queued->pinned;
		recovery_begin(&converter->recovery, packed->time, *until);
		return;
	}
	struct task_event event;
	converter->trace = (struct trace){ converter->trace.entries };
	packed->decoder->decode(packed->decoder, packed, &event, &converter->trace);
	dispatch_turn(converter, &event, queued->pinned);
	if (packed->decoder->review)
		packed->decoder->review(packed->decoder, &event, &converter->trace);
	converter->counts.queued_bytes -= sizeof(*queued) + packed->size;
	g_bytes_unref(packed->owner);
}

static void discard(struct converter *converter, const struct queued_record *queued)
{
	if (!queued->packed.decoder)
		g_free(queued->pinned);
	else if (queued->pins_file)
		code_file_unref(queued->pinned);
	else
		tasks_drop_birth(&converter->tasks, queued->pinned);
	g_bytes_unref(queued->packed.owner);
}

void converter_free(struct converter *converter)
{
	if (!converter)
		return;
	for (size_t i = 0; i < converter->queue.len; i++)
		discard(converter, &converter->queue.heap[i]);
	g_free(converter->queue.heap);
	g_free(converter->trace.entries);
	heap_free(converter->heap);
	deferred_clear(&converter->deferred);
	recovery_clear(&converter->recovery);
	waits_clear(&converter->waits);
	gaps_clear(&converter->gaps);
	sample_writer_free(converter->writer);
	unwinder_free(converter->unwinder);
	kernel_code_free(converter->kernel);
	tasks_clear(&converter->tasks);
	code_files_clear(&converter->files);
	g_free(converter->series);
	g_free(converter);
}

void converter_use_profile(struct converter *converter, struct profile *profile, uint32_t source,
			   const uint32_t *series)
{
	converter->output.profile = profile;
	converter->output.source = source;
	converter->output.epoch++;
	memcpy(converter->series, series, converter->nr_events * sizeof(*series));
	if (converter->heap)
		heap_use_profile(converter->heap);
	struct wait_writer *waits = &converter->waits.writer;
	uint32_t *of_waits[] = { &waits->series[WAIT_BLOCKED], &waits->series[WAIT_RUNNABLE],
				 &waits->wakers };
	for (uint32_t event = converter->wait_event; event < converter->nr_events; event++)
		*of_waits[event - converter->wait_event] = series[event];
	// A profile may be read without those before it, so each counts the waits that it touches.
	g_autoptr(GList) threads = g_hash_table_get_values(converter->tasks.threads);
	for (const GList *link = threads; link; link = link->next)
		((struct live_thread *)link->data)->wait.is_counted = false;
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
	struct live_process *process = tasks_find_process(&converter->tasks, mapping->pid);
	if (file && process && runtime_host_is_urgent(file))
		runtime_host_survey(&process->host, process->pid, process->space, NULL);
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

void converter_add_record(struct converter *converter, const struct packed_record *record,
			  const struct task_event *event)
{
	struct queued_record queued = { *record, .pins_file = event->kind == TASK_MAPPING };
	queued.pinned = event->kind == TASK_SAMPLE ? NULL : dispatch_arrival(converter, event);
	g_bytes_ref(record->owner);
	record_queue_push(&converter->queue, queued);
	converter->counts.queued_bytes += sizeof(queued) + record->size;
	converter->counts.newest_time = MAX(converter->counts.newest_time, event->time);
}

void converter_lose_track(struct converter *converter, uint64_t since, uint64_t until)
{
	record_queue_push(&converter->queue,
			  (struct queued_record){ .packed.time = since,
						  .pinned = g_memdup2(&until, sizeof(until)) });
}

void converter_advance(struct converter *converter, uint64_t time)
{
	converter->jit_context.round++;
	for (struct queued_record queued; record_queue_pop(&converter->queue, time, &queued);)
		take_turn(converter, &queued);
	time = time == UINT64_MAX ? converter->now : time;
	recovery_advance(&converter->recovery, time);
	sample_writer_release(converter->writer, time);
	found_waits_advance(converter);
	tasks_reap(&converter->tasks, time);
}

static void settle(struct converter *converter, uint64_t time, bool is_final)
{
	converter->now = MAX(converter->now, time);
	converter->jit_context.round++;
	converter->waits.writer.now = converter->now;
	found_waits_settle(converter, is_final);
	sample_writer_release(converter->writer, UINT64_MAX);
	if (converter->heap)
		heap_settle(converter->heap, converter->now, is_final);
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
	if (converter->total_lost > converter->counts.lost)
		converter->counts.lost +=
			gaps_lose(&converter->gaps, converter->total_lost - converter->counts.lost,
				  0, NUMBER_UNKNOWN, converter->now);
}

const struct converter_counts *converter_counts(const struct converter *converter)
{
	return &converter->counts;
}
