#include "capture/record/worker/answers.h"

#include "base/os/file.h"
#include "capture/record/worker/files/former_text.h"
#include "capture/record/worker/waiting.h"
#include "capture/target/clock.h"
#include "capture/target/maps.h"
#include "capture/target/tasks.h"

/** Asked for once and only if there are samples, so that every segment gets the same row. */
struct process_facts {
	pid_t pid;
	bool is_asked;
	int64_t start_time;
	uint32_t namespace_pid;
	char *name, *cgroup, *arguments;
};

static void *pin_file(void *user, const struct mapping *mapping)
{
	const struct answers *answers = user;
	return file_catalog_pin(answers->catalog, mapping);
}

static void unpin_file(void *user, void *file)
{
	const struct answers *answers = user;
	file_catalog_unpin(answers->catalog, file);
}

static uint64_t file_start(void *user, void *file)
{
	return ((const struct mapped_file *)file)->start;
}

static uint32_t add_object(void *user, void *file, struct profile *profile)
{
	const struct answers *answers = user;
	filer_add_file(answers->filer, answers->volume, file);
	return mapped_file_add_object(file, profile);
}

static int open_file(void *user, void *pinned, enum link_role role)
{
	const struct answers *answers = user;
	const struct mapped_file *file = pinned;
	if (role == ROLE_DEBUGINFO)
		return filer_open_debuginfo(answers->filer, file);
	return mapped_file_is_intact(file) ? mapped_file_open(file) : -1;
}

static void *pin_process(void *user, int32_t pid)
{
	const struct answers *answers = user;
	scripts_forget_process(answers->scripts, pid);
	struct process_facts *facts = g_new0(struct process_facts, 1);
	facts->pid = pid;
	return facts;
}

static void unpin_process(void *user, void *process)
{
	const struct answers *answers = user;
	struct process_facts *facts = process;
	scripts_forget_process(answers->scripts, facts->pid);
	g_free(facts->name);
	g_free(facts->cgroup);
	g_free(facts->arguments);
	g_free(facts);
}

static void ask_for_facts(struct requests *requests, struct process_facts *facts)
{
	g_autofree struct reply *reply = NULL;
	requests_ask(requests, &(struct request){ REQUEST_DESCRIBE, facts->pid }, NULL, &reply);
	const char *cgroup = reply->text + strlen(reply->text) + 1;
	facts->is_asked = true;
	facts->start_time = reply->start_time;
	facts->namespace_pid = reply->namespace_pid;
	facts->name = g_strdup(reply->text);
	facts->cgroup = g_strdup(cgroup);
	facts->arguments = g_strdup(cgroup + strlen(cgroup) + 1);
}

static void describe_process(void *user, void *process, struct profile *profile,
			     struct process *row)
{
	const struct answers *answers = user;
	struct process_facts *facts = process;
	if (!facts->is_asked)
		ask_for_facts(answers->requests, facts);
	row->start_time = facts->start_time;
	row->namespace_pid = facts->namespace_pid;
	row->cgroup = profile_add_string(profile, facts->cgroup);
	// Under another name, it had gone on to a further exec before it was looked at.
	if (g_str_equal(facts->name, profile_string(profile, row->name)))
		row->arguments = profile_add_string(profile, facts->arguments);
}

static int open_jit_file(void *user, void *process, int32_t pid, const char *path)
{
	const struct answers *answers = user;
	return requests_ask(answers->requests, &(struct request){ REQUEST_OPEN_JIT, pid }, path,
			    NULL);
}

static int open_source(void *user, int32_t pid, const char *path)
{
	const struct answers *answers = user;
	return requests_ask(answers->requests, &(struct request){ REQUEST_OPEN_NAMED, pid }, path,
			    NULL);
}

static void add_script(void *user, const struct script_use *use, struct profile *profile)
{
	struct answers *answers = user;
	struct provider provider = answers_provider(answers);
	scripts_add(answers->scripts, &provider, use, profile);
}

static void refresh_kernel(void *user)
{
	struct answers *answers = user;
	kernel_watch_refresh(&answers->kernel);
}

static void tell(void *user, const char *text)
{
	const struct answers *answers = user;
	feedback_note(answers->feedback, "%s", text);
}

static uint64_t now(void *user)
{
	return clock_now();
}

static size_t read_memory(void *user, int32_t pid, uint64_t address, void *bytes, size_t size)
{
	const struct answers *answers = user;
	struct request request = { REQUEST_READ_MEMORY, pid, .start = address, .size = size };
	g_autofree struct reply *reply = NULL;
	requests_ask(answers->requests, &request, NULL, &reply);
	memcpy(bytes, reply->text, MIN(size, reply->size));
	return MIN(size, reply->size);
}

static void hurry(void *user, bool begins)
{
	const struct answers *answers = user;
	answers->common->nr_hurried += begins ? 1 : -1;
}

static int open_memory(void *user, int32_t pid)
{
	const struct answers *answers = user;
	return requests_ask(answers->requests, &(struct request){ REQUEST_OPEN_MEMORY, pid }, NULL,
			    NULL);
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

static void read_mappings(const struct answers *answers, pid_t pid, struct process_state *state)
{
	struct requests *requests = answers->requests;
	state->mappings = g_array_new(false, false, sizeof(struct mapping));
	int64_t now = clock_now();
	g_autoptr(GBytes) maps =
		requests_read(requests, &(struct request){ REQUEST_OPEN_MAPS, pid }, NULL);
	if (!maps)
		return;
	state->text = g_strdup(g_bytes_get_data(maps, NULL));
	g_autoptr(GArray) lines = maps_read(state->text, pid);
	// Whatever was written to the file before now is what the process runs.
	for (unsigned i = 0; i < lines->len; i++)
		g_array_index(lines, struct maps_line, i).mapping.time = now;
	g_autoptr(GArray) mappings = former_text_add(answers->catalog, lines);
	unsigned first = find_executable(requests, mappings);
	for (unsigned i = 0; i < mappings->len; i++) {
		struct mapping *mapping =
			&g_array_index(mappings, struct mapping, (first + i) % mappings->len);
		g_array_append_vals(state->mappings, mapping, 1);
	}
}

/** As tasks_read_threads(), but with the supervisor's sight where it will lend that. */
static GArray *read_threads(struct requests *requests, pid_t pid)
{
	struct request request = { REQUEST_OPEN_THREADS, pid };
	return requests_read_array(requests, &request, sizeof(struct thread_stat))
		       ?: tasks_read_threads(pid);
}

static void read_process(void *user, int32_t pid, struct process_state *state)
{
	const struct answers *answers = user;
	read_mappings(answers, pid, state);
	state->tids = g_array_new(false, false, sizeof(pid_t));
	g_autoptr(GArray) threads = read_threads(answers->requests, pid);
	for (unsigned i = 0; i < threads->len; i++) {
		const struct thread_stat *thread = &g_array_index(threads, struct thread_stat, i);
		g_array_append_vals(state->tids, &thread->tid, 1);
		if (thread->tid == pid)
			state->name = g_strdup(thread->stat.name);
	}
}

void answers_adopt_process(struct answers *answers, pid_t pid)
{
	g_autoptr(GArray) threads = read_threads(answers->requests, pid); // the main one first
	for (unsigned i = 0; i < threads->len; i++) {
		const struct thread_stat *thread = &g_array_index(threads, struct thread_stat, i);
		converter_add_thread(answers->converter, pid, thread->tid, thread->stat.parent,
				     thread->stat.name);
	}
	g_auto(ProcessState) state = { 0 };
	read_mappings(answers, pid, &state);
	for (unsigned i = 0; i < state.mappings->len; i++)
		converter_add_mapping(answers->converter,
				      &g_array_index(state.mappings, struct mapping, i));
}

void answers_adopt_waits(struct answers *answers, pid_t pid)
{
	g_autoptr(GArray) threads = read_threads(answers->requests, pid);
	for (unsigned i = 0; i < threads->len; i++) {
		const struct thread_stat *thread = &g_array_index(threads, struct thread_stat, i);
		if (strchr("SDTt", thread->stat.state))
			waiting_read_thread(answers, &(struct open_wait){ pid, thread->tid });
	}
}

struct provider answers_provider(struct answers *answers)
{
	return (struct provider){ .user = answers,
				  .pin_file = pin_file,
				  .unpin_file = unpin_file,
				  .add_object = add_object,
				  .open_file = open_file,
				  .file_start = file_start,
				  .read_memory = read_memory,
				  .open_memory = open_memory,
				  .hurry = hurry,
				  .pin_process = pin_process,
				  .unpin_process = unpin_process,
				  .describe_process = describe_process,
				  .open_jit_file = open_jit_file,
				  .open_source = open_source,
				  .add_script = add_script,
				  .refresh_kernel = refresh_kernel,
				  .tell = tell,
				  .now = now,
				  .read_process = read_process,
				  .read_waiting_thread = waiting_read_thread,
				  .read_quota = waiting_read_quota };
}
