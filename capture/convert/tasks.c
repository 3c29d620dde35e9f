#include "capture/convert/tasks.h"

#include "base/hash.h"
#include "base/sorted.h"

// A thread runs on in the kernel after its exit record, most of all to free its memory.
#define EXIT_GRACE_NS 250000000
#define MAX_EXITED_THREADS 128

#define KEY(id) GINT_TO_POINTER(id)

static void *pin_process(const struct tasks *tasks, int32_t pid)
{
	const struct provider *provider = tasks->provider;
	return provider->pin_process && pid > 0 ? provider->pin_process(provider->user, pid) : NULL;
}

static void unpin_process(const struct tasks *tasks, void *handle)
{
	if (handle && tasks->provider->unpin_process)
		tasks->provider->unpin_process(tasks->provider->user, handle);
}

void tasks_init(struct tasks *tasks)
{
	tasks->threads = g_hash_table_new(hash_direct, NULL);
	tasks->processes = g_hash_table_new(hash_direct, NULL);
	tasks->births = g_hash_table_new(hash_direct, NULL);
	g_queue_init(&tasks->exited);
}

static void free_thread(struct tasks *tasks, struct live_thread *thread)
{
	g_hash_table_remove(tasks->threads, KEY(thread->tid));
	g_queue_unlink(&thread->process->threads, &thread->process_link);
	if (thread->has_exited)
		g_queue_unlink(&tasks->exited, &thread->exited_link);
	wait_clear(&thread->wait);
	g_free(thread->name);
	g_free(thread);
}

static void end_process(struct tasks *tasks, struct live_process *process)
{
	if (tasks->on_end)
		tasks->on_end(process, tasks->user);
	g_hash_table_remove(tasks->processes, KEY(process->pid));
	while (process->threads.head)
		free_thread(tasks, process->threads.head->data);
	jit_code_free(process->jit);
	runtime_host_free(process->host);
	range_map_unref(process->space);
	former_program_clear(&process->former);
	moved_code_clear(&process->moved);
	code_file_unref(process->executable);
	unpin_process(tasks, process->handle);
	g_free(process->name);
	g_free(process);
}

static void end_thread(struct tasks *tasks, struct live_thread *thread)
{
	if (thread->process->threads.length == 1)
		end_process(tasks, thread->process);
	else
		free_thread(tasks, thread);
}

int tasks_compare_ids(const void *a, const void *b)
{
	return COMPARE(GPOINTER_TO_INT(a), GPOINTER_TO_INT(b));
}

GList *tasks_sorted(GHashTable *by_id)
{
	GList *list = g_list_sort(g_hash_table_get_keys(by_id), tasks_compare_ids);
	for (GList *link = list; link; link = link->next)
		link->data = g_hash_table_lookup(by_id, link->data);
	return list;
}

void tasks_clear(struct tasks *tasks)
{
	tasks->on_end = NULL;
	g_autoptr(GList) processes = tasks_sorted(tasks->processes);
	for (GList *link = processes; link; link = link->next)
		end_process(tasks, link->data);
	g_hash_table_unref(tasks->threads);
	g_hash_table_unref(tasks->processes);
	g_hash_table_unref(tasks->births);
}

struct birth *tasks_expect(struct tasks *tasks, int32_t pid, uint64_t time, bool is_exec)
{
	struct birth *birth = g_new(struct birth, 1);
	*birth =
		(struct birth){ pid, time, pin_process(tasks, pid), .executable_time = UINT64_MAX };
	if (is_exec)
		g_hash_table_insert(tasks->births, KEY(pid), birth);
	return birth;
}

static void set_file(struct code_file **place, struct code_file *file)
{
	struct code_file *old = *place;
	*place = file ? code_file_ref(file) : NULL;
	code_file_unref(old);
}

void tasks_expect_file(struct tasks *tasks, const struct mapping *mapping, struct code_file *file)
{
	struct birth *birth = g_hash_table_lookup(tasks->births, KEY(mapping->pid));
	if (birth && mapping->kind == OBJECT_FILE && mapping->time >= birth->time &&
	    mapping->time < birth->executable_time) {
		set_file(&birth->executable, file);
		birth->executable_time = mapping->time;
	}
}

void tasks_drop_birth(struct tasks *tasks, struct birth *birth)
{
	if (!birth)
		return;
	if (g_hash_table_lookup(tasks->births, KEY(birth->pid)) == birth)
		g_hash_table_remove(tasks->births, KEY(birth->pid));
	unpin_process(tasks, birth->handle);
	code_file_unref(birth->executable);
	g_free(birth);
}

struct live_process *tasks_find_process(const struct tasks *tasks, int32_t pid)
{
	return g_hash_table_lookup(tasks->processes, KEY(pid));
}

struct live_thread *tasks_find(const struct tasks *tasks, int32_t tid)
{
	return g_hash_table_lookup(tasks->threads, KEY(tid));
}

struct live_thread *tasks_find_last_exited(const struct tasks *tasks, int32_t pid)
{
	for (const GList *link = tasks->exited.tail; link; link = link->prev)
		if (((struct live_thread *)link->data)->process->pid == pid)
			return link->data;
	return NULL;
}

/** Takes the place of any process with the same pid, and takes over @birth. */
static struct live_process *add_process(struct tasks *tasks, struct birth *birth)
{
	struct live_process *old = tasks_find_process(tasks, birth->pid);
	if (old)
		end_process(tasks, old);
	struct live_process *process = g_new(struct live_process, 1);
	*process = (struct live_process){
		.pid = birth->pid,
		.birth_time = birth->time,
		.handle = g_steal_pointer(&birth->handle),
		.space = range_map_new(&code_file_items),
		.doubt.checked_at = birth->time,
		.executable = g_steal_pointer(&birth->executable),
		.maps_its_program_next = true,
	};
	g_hash_table_insert(tasks->processes, KEY(process->pid), process);
	tasks_drop_birth(tasks, birth);
	return process;
}

/** Takes the place of any thread with the same tid. */
static struct live_thread *add_thread(struct tasks *tasks, struct live_process *process,
				      int32_t tid, const char *name, uint64_t time)
{
	struct live_thread *old = tasks_find(tasks, tid), *thread = g_new(struct live_thread, 1);
	*thread = (struct live_thread){
		.tid = tid,
		.process = process,
		.serial = process->nr_threads_added++,
		.name = g_strdup(name),
		.named_at = time,
		.process_link.data = thread,
		.exited_link.data = thread,
	};
	g_queue_push_tail_link(&process->threads, &thread->process_link);
	if (old)
		end_thread(tasks, old);
	g_hash_table_insert(tasks->threads, KEY(tid), thread);
	return thread;
}

static struct live_process *get_process(struct tasks *tasks, int32_t pid)
{
	struct live_process *process = tasks_find_process(tasks, pid);
	if (!process) {
		process = add_process(tasks, tasks_expect(tasks, pid, 0, false));
		process->name = pid ? NULL : g_strdup("swapper");
	}
	return process;
}

struct live_thread *tasks_get(struct tasks *tasks, int32_t pid, int32_t tid)
{
	struct live_thread *thread = tasks_find(tasks, tid);
	// A thread loses its pid in the last moments of its exit.
	if (thread && (thread->process->pid == pid || pid == NUMBER_UNKNOWN))
		return thread;
	struct live_process *process = get_process(tasks, pid);
	return add_thread(tasks, process, tid, process->name, 0);
}

static bool may_have_jit_code(const struct live_process *process)
{
	const struct range *range = range_map_next(process->space, 0);
	while (range && range->item && !((struct code_file *)range->item)->is_memfd)
		range = range_map_next(process->space, range->end);
	// The page of old system calls, far above, is nameless too.
	return process->jit || (range && range->start <= INT64_MAX);
}

void tasks_fork(struct tasks *tasks, const struct fork *fork, struct birth *birth)
{
	const struct live_thread *parent = tasks_find(tasks, fork->parent_tid);
	if (parent && (parent->process->pid != fork->parent_pid || !fork->inherits))
		parent = NULL;
	g_autofree char *name = parent ? g_strdup(parent->name) : NULL;
	struct live_process *process =
		birth ? add_process(tasks, birth) : get_process(tasks, fork->pid);
	if (birth) {
		process->parent_pid = fork->parent_pid;
		process->name = g_strdup(name);
		struct live_process *from = tasks_find_process(tasks, fork->parent_pid);
		if (from && from != process && fork->inherits) {
			range_map_unref(process->space);
			process->space = range_map_share(from->space);
			moved_code_share(&process->moved, &from->moved);
			if (may_have_jit_code(from))
				jit_code_inherit(tasks_jit(tasks, process), tasks_jit(tasks, from),
						 fork->time);
			former_program_inherit(&process->former, &from->former);
			process->doubt = from->doubt;
			process->doubt.inspected_at = 0;
			set_file(&process->executable, from->executable);
			process->maps_its_program_next = false;
		}
	}
	add_thread(tasks, process, fork->tid, name ?: process->name, fork->time);
}

void tasks_exec(struct tasks *tasks, struct birth *birth, const char *name)
{
	const struct live_process *old = tasks_find_process(tasks, birth->pid);
	int32_t parent_pid = old ? old->parent_pid : 0;
	uint32_t generation = old ? old->generation + 1 : 0;

	struct live_process *process = add_process(tasks, birth);
	process->parent_pid = parent_pid;
	process->generation = generation;
	process->name = g_strdup(name);
	add_thread(tasks, process, process->pid, name, process->birth_time);
}

void tasks_rename(struct live_thread *thread, const char *name, uint64_t time, bool process_too)
{
	if (g_strcmp0(thread->name, name)) {
		g_free(thread->name);
		thread->name = g_strdup(name);
		thread->named_at = time;
		thread->row.id = 0;
	}
	struct live_process *process = thread->process;
	if (!process->name || (process_too && thread->tid == process->pid)) {
		g_free(process->name);
		process->name = g_strdup(name);
		process->row.id = thread->row.id = 0;
	}
}

void tasks_exit(struct tasks *tasks, struct live_thread *thread, uint64_t time)
{
	if (thread->has_exited)
		return;
	thread->has_exited = true;
	thread->exit_time = time;
	thread->wait.is_open = false;
	g_queue_push_tail_link(&tasks->exited, &thread->exited_link);
	tasks_reap(tasks, time);
}

void tasks_reap(struct tasks *tasks, uint64_t time)
{
	struct live_thread *oldest;
	while ((oldest = g_queue_peek_head(&tasks->exited)) &&
	       (tasks->exited.length > MAX_EXITED_THREADS ||
		oldest->exit_time + EXIT_GRACE_NS < time))
		end_thread(tasks, oldest);
}

/** At the exec of a set-uid program the kernel writes an exit record, and then the mappings. */
static void undo_exit(struct tasks *tasks, struct live_thread *thread)
{
	if (thread && thread->has_exited) {
		thread->has_exited = false;
		g_queue_unlink(&tasks->exited, &thread->exited_link);
	}
}

void tasks_map(struct tasks *tasks, const struct mapping *mapping, struct code_file *file)
{
	struct live_process *process =
		tasks_find_process(tasks, mapping->pid)
			?: tasks_get(tasks, mapping->pid, mapping->pid)->process;
	if (mapping_is_jitdump(mapping->path)) {
		jit_code_use_dump(tasks_jit(tasks, process), mapping->path);
		return;
	}
	moved_code_map(&process->moved, &process->space, mapping, file);
	if (process->maps_its_program_next && mapping->kind == OBJECT_FILE) {
		process->maps_its_program_next = false;
		if (process->birth_time)
			undo_exit(tasks, tasks_find(tasks, process->pid));
		if (process->executable && process->executable != file)
			process->row.id = 0;
		set_file(&process->executable, file);
	}
}

struct jit_code *tasks_jit(const struct tasks *tasks, struct live_process *process)
{
	if (!process->jit)
		process->jit = jit_code_new(tasks->jit_context, process->handle, process->pid,
					    process->birth_time);
	return process->jit;
}

static uint32_t process_row(const struct tasks *tasks, struct live_process *process)
{
	const struct output *output = tasks->output;
	if (output_recall(output, process->row))
		return process->row.id;
	struct process row = {
		.start_time = MIN(process->birth_time, INT64_MAX),
		.source = output->source,
		.pid = MAX(process->pid, NUMBER_UNKNOWN),
		.parent_pid = MAX(process->parent_pid, 0),
		.generation = process->generation,
		.name = profile_add_string(output->profile, process->name),
		.executable =
			process->executable ? code_file_object(process->executable, output) : 0,
	};
	const struct provider *provider = tasks->provider;
	if (process->handle && provider->describe_process)
		provider->describe_process(provider->user, process->handle, output->profile, &row);
	return output_remember(output, &process->row, profile_add_process(output->profile, &row));
}

uint32_t tasks_thread_row(const struct tasks *tasks, struct live_thread *thread)
{
	const struct output *output = tasks->output;
	if (output_recall(output, thread->row))
		return thread->row.id;
	struct thread row = {
		.named_since = output_time(output, thread->named_at),
		.process = process_row(tasks, thread->process),
		.tid = MAX(thread->tid, NUMBER_UNKNOWN),
		.name = profile_add_string(output->profile, thread->name),
	};
	if (thread->tid == thread->process->pid)
		row.namespace_tid = profile_process(output->profile, row.process)->namespace_pid;
	return output_remember(output, &thread->row, profile_add_thread(output->profile, &row));
}

void tasks_settle_jit(const struct tasks *tasks, uint64_t time, bool is_final)
{
	g_autoptr(GList) processes = tasks_sorted(tasks->processes);
	for (const GList *link = processes; link; link = link->next) {
		const struct live_process *process = link->data;
		if (process->jit)
			jit_code_settle(process->jit, time, is_final);
	}
}
