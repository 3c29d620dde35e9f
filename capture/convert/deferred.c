#include "capture/convert/deferred.h"

#include "base/hash.h"
#include "capture/convert/former_program.h"
#include "capture/convert/sample_trace.h"

struct held {
	struct sample sample;
	int64_t value;
	uint32_t len;
	struct trace_entry entries[];
};

struct kernel_visit {
	int32_t pid;
	uint64_t cookie;
	GPtrArray *samples; // of struct held
};

static void visit_free(void *data)
{
	struct kernel_visit *visit = data;
	g_ptr_array_unref(visit->samples);
	g_free(visit);
}

void deferred_init(struct deferred *deferred, struct tasks *tasks, struct sample_writer *writer)
{
	*deferred = (struct deferred){ tasks,
				       writer,
				       g_hash_table_new_full(hash_direct, NULL, NULL, visit_free),
				       { g_new(struct trace_entry, TRACE_CAPACITY) } };
}

void deferred_clear(struct deferred *deferred)
{
	g_hash_table_unref(deferred->by_tid);
	g_free(deferred->trace.entries);
}

void deferred_hold(struct deferred *deferred, const struct sample *sample,
		   const struct live_thread *thread, const struct trace *trace, uint64_t now)
{
	int32_t pid = thread->process->pid, tid = thread->tid;
	struct kernel_visit *visit = g_hash_table_lookup(deferred->by_tid, GINT_TO_POINTER(tid));
	if (!visit || visit->cookie != trace->cookie ||
	    visit->samples->len == LIMIT_DEFERRED_SAMPLES) {
		deferred_give_up(deferred, tid, now);
		visit = g_new(struct kernel_visit, 1);
		*visit = (struct kernel_visit){ pid, trace->cookie,
						g_ptr_array_new_with_free_func(g_free) };
		g_hash_table_insert(deferred->by_tid, GINT_TO_POINTER(tid), visit);
	}
	size_t size = trace->len * sizeof(struct trace_entry);
	struct held *held = g_malloc(sizeof(*held) + size);
	*held = (struct held){ *sample, sample->values[0], trace->len };
	held->sample.values = &held->value;
	memcpy(held->entries, trace->entries, size);
	g_ptr_array_add(visit->samples, held);
}

void deferred_join(struct deferred *deferred, int32_t tid, uint64_t cookie, struct cursor chain,
		   bool is_cut, uint64_t now)
{
	const struct kernel_visit *visit =
		g_hash_table_lookup(deferred->by_tid, GINT_TO_POINTER(tid));
	if (!visit)
		return;
	struct live_thread *thread = tasks_get(deferred->tasks, visit->pid, tid);
	struct trace *trace = &deferred->trace;
	for (unsigned i = 0; i < visit->samples->len; i++) {
		const struct held *held = visit->samples->pdata[i];
		*trace = (struct trace){ trace->entries, held->len };
		memcpy(trace->entries, held->entries, held->len * sizeof(struct trace_entry));
		if (cookie != visit->cookie || cursor_at_end(&chain))
			trace->root = FRAME_UNWIND_FAILED;
		else
			sample_trace_join(chain, thread->process->space, trace);
		if (!trace->root && is_cut)
			trace->root = FRAME_TRUNCATED;
		former_program_check(thread, trace, 0, deferred->tasks->output);
		sample_writer_add(deferred->writer, held->sample, thread, trace, now);
	}
	g_hash_table_remove(deferred->by_tid, GINT_TO_POINTER(tid));
}

void deferred_give_up(struct deferred *deferred, int32_t tid, uint64_t now)
{
	deferred_join(deferred, tid, 0, cursor_over(NULL, 0), false, now);
}

void deferred_give_up_all(struct deferred *deferred, uint64_t now)
{
	g_autoptr(GList) tids =
		g_list_sort(g_hash_table_get_keys(deferred->by_tid), tasks_compare_ids);
	for (const GList *tid = tids; tid; tid = tid->next)
		deferred_give_up(deferred, GPOINTER_TO_INT(tid->data), now);
}
