#include "capture/convert/recovery.h"

#include "base/hash.h"
#include "base/text.h"
#include "capture/convert/former_program.h"

// More processes than this are looked at only when they are sampled, lest that cause further loss.
#define MAX_PROCESSES_AT_ONCE 64

/** A process as it was seen at one time, waiting for the records to get there. */
struct inspection {
	int32_t pid;
	uint64_t time;
	char *name; // NULL if the process had gone
	GArray *tids;
	struct range_map *space;
	struct moved_code moved;
	struct code_file *executable;
	char *jitdump;
};

static void inspection_free(void *data)
{
	struct inspection *inspection = data;
	g_free(inspection->name);
	g_array_unref(inspection->tids);
	range_map_unref(inspection->space);
	moved_code_clear(&inspection->moved);
	code_file_unref(inspection->executable);
	g_free(inspection->jitdump);
	g_free(inspection);
}

void recovery_clear(struct recovery *recovery)
{
	g_queue_clear_full(&recovery->inspections, inspection_free);
}

static void inspect_mapping(struct recovery *recovery, struct inspection *inspection,
			    const struct mapping *mapping)
{
	if (mapping_is_jitdump(mapping->path)) {
		inspection->jitdump = inspection->jitdump ?: g_strdup(mapping->path);
		return;
	}
	struct code_file *file =
		mapping->kind == OBJECT_ANONYMOUS ? NULL : code_file_pin(recovery->files, mapping);
	moved_code_map(&inspection->moved, &inspection->space, mapping, file);
	if (!inspection->executable && mapping->kind == OBJECT_FILE)
		inspection->executable = code_file_ref(file);
	code_file_unref(file);
}

static struct inspection *inspect(struct recovery *recovery, int32_t pid)
{
	const struct provider *provider = recovery->tasks->provider;
	struct inspection *inspection = g_new(struct inspection, 1);
	*inspection = (struct inspection){ pid, provider_now(provider),
					   .space = range_map_new(&code_file_items) };
	g_auto(ProcessState) state = { 0 };
	provider->read_process(provider->user, pid, &state);
	inspection->name = g_steal_pointer(&state.name);
	inspection->tids = g_steal_pointer(&state.tids);
	for (unsigned i = 0; i < state.mappings->len; i++)
		inspect_mapping(recovery, inspection,
				&g_array_index(state.mappings, struct mapping, i));
	return inspection;
}

static bool runs_same_program(const struct live_process *process,
			      const struct inspection *inspection)
{
	if (!process->executable || !inspection->executable)
		return process->executable == inspection->executable;
	for (const struct range *range = range_map_next(process->space, 0); range;
	     range = range_map_next(process->space, range->end)) {
		if (range->item != process->executable)
			continue;
		const struct range *now = range_map_find(inspection->space, range->start);
		if (inspection->moved.covered)
			now = range_map_find(inspection->moved.covered, range->start) ?: now;
		return now && now->item && range_offset(now, range->start) == range->offset &&
		       g_str_equal(((struct code_file *)now->item)->path,
				   process->executable->path);
	}
	return g_str_equal(inspection->executable->path, process->executable->path);
}

static bool is_loader(const char *name)
{
	return g_str_has_prefix(name, "ld-") || g_str_has_prefix(name, "ld.so") ||
	       g_str_has_prefix(name, "ld64.so");
}

static bool is_needed(struct code_file *file, GHashTable *needed)
{
	const char *name = text_base_name(file->path), *soname = code_file_needs(file)->soname;
	return file->is_vdso || is_loader(name) || g_hash_table_contains(needed, name) ||
	       (soname && g_hash_table_contains(needed, soname));
}

/** Returns the set of the process's files that cannot be unloaded. */
static GHashTable *find_permanent_files(const struct live_process *process)
{
	GHashTable *permanent = g_hash_table_new(NULL, NULL);
	g_autoptr(GHashTable) needed = g_hash_table_new(hash_string, g_str_equal);
	for (bool has_grown = true; has_grown;) {
		has_grown = false;
		for (const struct range *range = range_map_next(process->space, 0); range;
		     range = range_map_next(process->space, range->end)) {
			struct code_file *file = range->item;
			if (!file || (file != process->executable && !is_needed(file, needed)) ||
			    !g_hash_table_add(permanent, file))
				continue;
			has_grown = true;
			const GPtrArray *libraries = code_file_needs(file)->libraries;
			for (unsigned i = 0; i < libraries->len; i++)
				g_hash_table_add(needed, libraries->pdata[i]);
		}
	}
	return permanent;
}

/** Returns whether anything was forgotten. */
static bool forget_unloadable_files(struct live_process *process)
{
	g_autoptr(GHashTable) permanent = find_permanent_files(process);
	uint64_t version = process->space->version;
	const struct range *found;
	for (struct range range = { 0 }; (found = range_map_next(process->space, range.end));) {
		range = *found;
		if (range.item && !g_hash_table_contains(permanent, range.item))
			range_map_remove(&process->space, range.start, range.end - range.start);
	}
	process->doubt.sifted_version = process->space->version;
	return version != process->space->version;
}

/** The exec or the fork that made the process what it is was lost. */
static struct live_process *start_afresh(struct tasks *tasks, int32_t pid, const char *name,
					 uint64_t time)
{
	tasks_exec(tasks, tasks_expect(tasks, pid, time, false), name);
	return tasks_find_process(tasks, pid);
}

static void look_again(struct recovery *recovery, struct live_process *process, uint64_t now)
{
	struct inspection *inspection = inspect(recovery, process->pid);
	g_queue_push_tail(&recovery->inspections, inspection);
	struct doubt doubt = process->doubt;
	if (process->birth_time <= recovery->lost_until && process->executable &&
	    !runs_same_program(process, inspection)) {
		// When it changed is not known. One that has only gone keeps its name.
		if (inspection->executable)
			process = start_afresh(recovery->tasks, process->pid, NULL, now);
		else
			range_map_remove(&process->space, 0, UINT64_MAX);
	}
	process->doubt = doubt;
	process->doubt.inspected_at = inspection->time;
}

static void recover(struct recovery *recovery, struct live_process *process, uint64_t now)
{
	const struct tasks *tasks = recovery->tasks;
	struct doubt *doubt = &process->doubt;
	if (doubt->checked_at <= recovery->lost_until) {
		if (doubt->sifted_version != process->space->version &&
		    forget_unloadable_files(process))
			output_remark(
				tasks->output,
				tasks->provider->read_process
					? "records of mappings may have been lost, so code is "
					  "[unknown] until its process was looked at again"
					: "records of mappings may have been lost, so libraries "
					  "that had been loaded with dlopen are [unknown] from "
					  "then on; give perf record a larger -m");
		doubt->checked_at = now;
		doubt->is_partial = true;
	}
	if (doubt->is_partial && doubt->inspected_at <= recovery->lost_until &&
	    tasks->provider->read_process && process->pid > 0)
		look_again(recovery, process, now);
}

/** Returns NULL if it is not known, or if nothing was ever lost. */
static struct live_process *find_suspect(const struct recovery *recovery, int32_t pid)
{
	struct live_process *process =
		recovery->lost_until ? tasks_find_process(recovery->tasks, pid) : NULL;
	if (process && process->doubt.checked_at <= recovery->lost_until &&
	    !recovery->tasks->provider->read_process)
		former_program_suspect(process, recovery->lost_since);
	return process;
}

void recovery_before_sample(struct recovery *recovery, int32_t pid, uint64_t now)
{
	struct live_process *process = find_suspect(recovery, pid);
	if (process)
		recover(recovery, process, now);
}

void recovery_before_change(struct recovery *recovery, int32_t pid, uint64_t now)
{
	struct live_process *process = find_suspect(recovery, pid);
	if (process && now > recovery->lost_until)
		recover(recovery, process, now);
}

void recovery_begin(struct recovery *recovery, uint64_t now, uint64_t until)
{
	if (now > recovery->lost_until)
		recovery->lost_since = now;
	recovery->lost_until = MAX(recovery->lost_until, MAX(until, now));
	GHashTable *processes = recovery->tasks->processes;
	if (!recovery->tasks->provider->read_process ||
	    g_hash_table_size(processes) > MAX_PROCESSES_AT_ONCE)
		return;
	g_autoptr(GList) pids = g_list_sort(g_hash_table_get_keys(processes), tasks_compare_ids);
	for (const GList *pid = pids; pid; pid = pid->next)
		recovery_before_sample(recovery, GPOINTER_TO_INT(pid->data), now);
}

static bool has_thread(const struct inspection *inspection, int32_t tid)
{
	for (unsigned i = 0; i < inspection->tids->len; i++)
		if (g_array_index(inspection->tids, int32_t, i) == tid)
			return true;
	return false;
}

static void end_absent_threads(struct tasks *tasks, const struct live_process *process,
			       const struct inspection *inspection)
{
	// An exit may free other threads, and the process with the last of them.
	g_autoptr(GArray) absent = g_array_new(false, false, sizeof(int32_t));
	for (const GList *link = process->threads.head; link; link = link->next) {
		const struct live_thread *thread = link->data;
		if (!has_thread(inspection, thread->tid))
			g_array_append_vals(absent, &thread->tid, 1);
	}
	for (unsigned i = 0; i < absent->len; i++) {
		struct live_thread *thread = tasks_find(tasks, g_array_index(absent, int32_t, i));
		if (thread)
			tasks_exit(tasks, thread, inspection->time);
	}
}

static void apply(struct tasks *tasks, const struct inspection *inspection)
{
	struct live_process *process = tasks_find_process(tasks, inspection->pid);
	if (!process)
		return;
	if (inspection->executable) {
		if (!process->name || !runs_same_program(process, inspection)) {
			process = start_afresh(tasks, inspection->pid, inspection->name,
					       inspection->time);
			process->maps_its_program_next = false;
		}
		code_file_unref(process->executable);
		process->executable = code_file_ref(inspection->executable);
		range_map_unref(process->space);
		process->space = range_map_share(inspection->space);
		moved_code_share(&process->moved, &inspection->moved);
		process->doubt = (struct doubt){ .checked_at = inspection->time,
						 .inspected_at = inspection->time };
		if (inspection->jitdump)
			jit_code_use_dump(tasks_jit(tasks, process), inspection->jitdump);
	}
	end_absent_threads(tasks, process, inspection);
}

void recovery_advance(struct recovery *recovery, uint64_t time)
{
	const struct inspection *next;
	while ((next = g_queue_peek_head(&recovery->inspections)) && next->time <= time) {
		apply(recovery->tasks, next);
		inspection_free(g_queue_pop_head(&recovery->inspections));
	}
}
