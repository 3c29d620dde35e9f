#include "capture/record/worker/adopt.h"

#include "base/os/file.h"
#include "capture/record/worker/maps.h"
#include "capture/target/clock.h"
#include "capture/target/tasks.h"

static void adopt_thread(struct converter *converter, pid_t pid, pid_t tid)
{
	struct task_stat stat;
	if (task_read_stat(tid, &stat))
		converter_add_thread(converter, pid, tid, stat.parent, stat.name);
}

static void collect(const struct mapping *mapping, void *mappings)
{
	g_array_append_vals(mappings, mapping, 1);
}

/** The converter takes the first file for the executable, which need not be the lowest. */
static unsigned find_executable(struct requests *requests, const GArray *mappings)
{
	for (unsigned i = 0; i < mappings->len; i++) {
		const struct mapping *mapping = &g_array_index(mappings, struct mapping, i);
		if (mapping->kind != OBJECT_FILE)
			continue;
		struct request request = { REQUEST_OPEN_MAPPED, mapping->pid, .route = ROUTE_EXE };
		AUTO_CLOSE int fd = requests_ask(requests, &request, mapping->path, NULL);
		if (fd >= 0)
			return i;
	}
	return 0;
}

static void read_mappings(struct requests *requests, pid_t pid, struct process_state *state)
{
	state->mappings = g_array_new(false, false, sizeof(struct mapping));
	int64_t now = clock_now();
	g_autoptr(GBytes) maps = read_and_close(
		requests_ask(requests, &(struct request){ REQUEST_OPEN_MAPS, pid }, NULL, NULL));
	if (!maps)
		return;
	state->text = g_strdup(g_bytes_get_data(maps, NULL));
	g_autoptr(GArray) mappings = g_array_new(false, false, sizeof(struct mapping));
	maps_for_each(state->text, pid, collect, mappings);
	unsigned first = find_executable(requests, mappings);
	for (unsigned i = 0; i < mappings->len; i++) {
		struct mapping *mapping =
			&g_array_index(mappings, struct mapping, (first + i) % mappings->len);
		// Whatever was written to the file before now is what the process runs.
		mapping->time = now;
		g_array_append_vals(state->mappings, mapping, 1);
	}
}

void adopt_read_process(struct requests *requests, pid_t pid, struct process_state *state)
{
	read_mappings(requests, pid, state);
	state->tids = tasks_list_threads(pid);
	struct task_stat stat;
	state->name = task_read_stat(pid, &stat) ? g_strdup(stat.name) : NULL;
}

void adopt_process(struct converter *converter, struct requests *requests, pid_t pid)
{
	adopt_thread(converter, pid, pid);
	g_autoptr(GArray) threads = tasks_list_threads(pid);
	for (unsigned i = 0; i < threads->len; i++)
		if (g_array_index(threads, pid_t, i) != pid)
			adopt_thread(converter, pid, g_array_index(threads, pid_t, i));
	g_auto(ProcessState) state = { 0 };
	read_mappings(requests, pid, &state);
	for (unsigned i = 0; i < state.mappings->len; i++)
		converter_add_mapping(converter, &g_array_index(state.mappings, struct mapping, i));
}

void adopt_waiting_thread(struct converter *converter, struct requests *requests, pid_t pid,
			  pid_t tid)
{
	struct task_stat stat;
	if (!task_read_stat(tid, &stat) || !strchr("SDTt", stat.state))
		return;
	g_autofree struct reply *reply = NULL;
	requests_ask(requests, &(struct request){ REQUEST_WAITING_STACK, pid, tid }, NULL, &reply);
	converter_add_waiting_thread(converter, pid, tid, reply->pc, reply->sp, reply->text,
				     reply->size);
}

void adopt_waiting_threads(struct converter *converter, struct requests *requests, pid_t pid)
{
	g_autoptr(GArray) threads = tasks_list_threads(pid);
	for (unsigned i = 0; i < threads->len; i++)
		adopt_waiting_thread(converter, requests, pid, g_array_index(threads, pid_t, i));
}
