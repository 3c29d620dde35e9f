#include "capture/record/worker/answers.h"

#include <fcntl.h>

#include "capture/record/worker/adopt.h"
#include "capture/target/clock.h"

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
	return catalog_pin(answers->catalog, mapping);
}

static void unpin_file(void *user, void *file)
{
	const struct answers *answers = user;
	catalog_unpin(answers->catalog, file);
}

static uint32_t add_object(void *user, void *file, struct profile *profile)
{
	const struct answers *answers = user;
	store_add_file(answers->store, answers->volume, file);
	return mapped_file_add_object(file, profile);
}

static int open_file(void *user, void *pinned, enum link_role role)
{
	const struct answers *answers = user;
	const struct mapped_file *file = pinned;
	if (role == ROLE_DEBUGINFO)
		return store_open_debuginfo(answers->store, file);
	return mapped_file_is_intact(file) ? fcntl(file->fd, F_DUPFD_CLOEXEC, 0) : -1;
}

static void *pin_process(void *user, int32_t pid)
{
	struct process_facts *facts = g_new0(struct process_facts, 1);
	facts->pid = pid;
	return facts;
}

static void unpin_process(void *user, void *process)
{
	struct process_facts *facts = process;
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

static void refresh_kernel(void *user)
{
	struct answers *answers = user;
	kernel_watch_refresh(&answers->kernel);
}

static uint64_t now(void *user)
{
	return clock_now();
}

static void read_process(void *user, int32_t pid, struct process_state *state)
{
	const struct answers *answers = user;
	adopt_read_process(answers->requests, pid, state);
}

static void read_waiting_thread(void *user, int32_t pid, int32_t tid)
{
	const struct answers *answers = user;
	adopt_waiting_thread(answers->converter, answers->requests, pid, tid);
}

struct provider answers_provider(struct answers *answers)
{
	return (struct provider){ .user = answers,
				  .pin_file = pin_file,
				  .unpin_file = unpin_file,
				  .add_object = add_object,
				  .open_file = open_file,
				  .pin_process = pin_process,
				  .unpin_process = unpin_process,
				  .describe_process = describe_process,
				  .open_jit_file = open_jit_file,
				  .refresh_kernel = refresh_kernel,
				  .now = now,
				  .read_process = read_process,
				  .read_waiting_thread = read_waiting_thread };
}
