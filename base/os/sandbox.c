#include "base/os/sandbox.h"

#include <errno.h>
#include <poll.h>
#include <sched.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.h"
#include "base/os/file.h"
#include "base/os/sandbox_confine.h"

#define MAX_ATTEMPTS 8 // forks for a job whose sandbox starts with a lock held
#define PATIENCE 10    // seconds on the clock for each second of a job's CPU time
#define READ_SIZE (64 * KIB)

/** What a sandbox writes before its reply, or before the text of its error. */
struct envelope {
	uint32_t size;
	uint16_t unconfined; // the errno that prevented confinement
	uint8_t failed, error_code;
};

struct sandbox {
	struct sandbox_job job;
	size_t index;
	pid_t pid; // 0 in a free slot
	int fd;
	GByteArray *received;
	// Counted in timeouts of poll(), so that time spent suspended is not held against it.
	unsigned silent_seconds;
	unsigned attempts;
};

struct pool {
	struct sandbox *sandboxes;
	unsigned size, busy;
	sandbox_done_fn done;
	void *user;
	struct feedback *feedback;
};

unsigned sandbox_nr_cpus(void)
{
	cpu_set_t cpus;
	if (sched_getaffinity(0, sizeof(cpus), &cpus) == 0)
		return CPU_COUNT(&cpus);
	return g_get_num_processors();
}

static bool respond(const struct sandbox_job *job, int unconfined, int fd)
{
	struct envelope envelope = { .unconfined = unconfined };
	g_autoptr(GByteArray) reply = g_byte_array_new();
	g_autoptr(GError) error = NULL;
	if (job->run(job->user, reply, &error) && reply->len > SANDBOX_MAX_REPLY)
		fail(&error, ERROR_LIMIT, "the sandbox's result is past the limit of %u GiB",
		     (unsigned)(SANDBOX_MAX_REPLY / GIB));
	const void *bytes = error ? (void *)error->message : reply->data;
	envelope.size = error ? strlen(error->message) : reply->len;
	envelope.failed = error != NULL;
	envelope.error_code = error && error->domain == OPAR_ERROR ? error->code : ERROR_INVALID;
	// A short reply goes in one write, so that the caller is woken only once.
	if (!error && reply->len < READ_SIZE) {
		g_byte_array_prepend(reply, (const void *)&envelope, sizeof(envelope));
		return fd_write_all(fd, reply->data, reply->len);
	}
	return fd_write_all(fd, &envelope, sizeof(envelope)) &&
	       fd_write_all(fd, bytes, envelope.size);
}

static G_NORETURN void sandbox_main(const struct sandbox_job *job, pid_t parent, int fd)
{
	sandbox_limit(job, parent);
	if (job->prepare)
		job->prepare(job->user);
	int unconfined = sandbox_confine(job, fd);
	while (respond(job, unconfined, fd) && job->request &&
	       read(fd, job->request, job->request_size) == (ssize_t)job->request_size)
		continue;
	_exit(0);
}

static bool sandbox_fork(struct sandbox *sandbox, GError **error)
{
	int ends[2];
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
		return fail_errno(error, "cannot start a sandbox");
	AUTO_CLOSE int ours = ends[0];
	AUTO_CLOSE int theirs = ends[1];
	pid_t parent = getpid(), pid = fork();
	if (pid < 0)
		return fail_errno(error, "cannot start a sandbox");
	if (pid == 0)
		sandbox_main(&sandbox->job, parent, theirs);
	sandbox->pid = pid;
	sandbox->fd = fd_steal(&ours);
	sandbox->attempts++;
	return true;
}

static void sandbox_await(struct pool *pool, struct sandbox *sandbox)
{
	sandbox->received = g_byte_array_new();
	sandbox->silent_seconds = 0;
	pool->busy++;
}

/** Returns how it ended. */
static int sandbox_stop(struct sandbox *sandbox)
{
	int status = 0;
	kill(sandbox->pid, SIGKILL);
	TEMP_FAILURE_RETRY(waitpid(sandbox->pid, &status, 0));
	sandbox->pid = 0;
	fd_clear(&sandbox->fd);
	return status;
}

static void sandbox_start(struct pool *pool, struct sandbox *sandbox)
{
	GError *error = NULL;
	if (sandbox_fork(sandbox, &error))
		sandbox_await(pool, sandbox);
	else
		pool->done(sandbox->index, NULL, error, pool->user);
}

static bool sandbox_is_overdue(const struct sandbox *sandbox)
{
	return sandbox->silent_seconds / PATIENCE >= sandbox->job.seconds;
}

static GError *explain_death(const struct sandbox *sandbox, int status)
{
	GError *error = NULL;
	int signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
	if (signal == SIGXCPU || sandbox_is_overdue(sandbox))
		fail(&error, ERROR_LIMIT, "the sandbox ran past its limit of %u s",
		     sandbox->job.seconds);
	else if (signal == SIGKILL)
		fail(&error, ERROR_SYSTEM, "the sandbox was killed");
	else if (signal == SIGABRT || signal == SIGTRAP)
		fail(&error, ERROR_INVALID, "the sandbox crashed or ran out of memory (%s)",
		     g_strsignal(signal));
	else if (signal)
		fail(&error, ERROR_INVALID, "the sandbox crashed (%s)", g_strsignal(signal));
	else
		fail(&error, ERROR_INVALID, "the sandbox ended without a result");
	return error;
}

static void deliver(struct pool *pool, size_t index, const struct envelope *envelope, GBytes *all)
{
	if (envelope->unconfined)
		feedback_note(
			pool->feedback,
			"files are parsed without a sandbox, because seccomp is not available: %s",
			g_strerror(envelope->unconfined));
	g_autoptr(GBytes) body = g_bytes_new_from_bytes(all, sizeof(*envelope), envelope->size);
	GError *error = NULL;
	if (envelope->failed)
		fail(&error, envelope->error_code, "%.*s", (int)envelope->size,
		     (const char *)g_bytes_get_data(body, NULL));
	pool->done(index, error ? NULL : g_steal_pointer(&body), error, pool->user);
}

static void sandbox_end(struct pool *pool, struct sandbox *sandbox)
{
	g_autoptr(GBytes) all = g_byte_array_free_to_bytes(sandbox->received);
	size_t size = g_bytes_get_size(all);
	const struct envelope *envelope = g_bytes_get_data(all, NULL);
	bool is_whole = size >= sizeof(*envelope) && size - sizeof(*envelope) == envelope->size;
	int status = is_whole && sandbox->job.request ? 0 : sandbox_stop(sandbox);
	pool->busy--;
	if (is_whole)
		deliver(pool, sandbox->index, envelope, all);
	else if (WIFSIGNALED(status) && WTERMSIG(status) == SIGSYS &&
		 sandbox->attempts < MAX_ATTEMPTS)
		sandbox_start(pool, sandbox);
	else
		pool->done(sandbox->index, NULL, explain_death(sandbox, status), pool->user);
}

static void sandbox_receive(struct pool *pool, struct sandbox *sandbox)
{
	GByteArray *received = sandbox->received;
	size_t before = received->len;
	g_byte_array_set_size(received, before + READ_SIZE);
	ssize_t got = TEMP_FAILURE_RETRY(read(sandbox->fd, received->data + before, READ_SIZE));
	g_byte_array_set_size(received, before + MAX(got, 0));
	// The end of the stream is not waited for: another thread's fork may hold it open.
	const struct envelope *envelope = (const void *)received->data;
	if (got <= 0 ||
	    (received->len >= sizeof(*envelope) &&
	     received->len - sizeof(*envelope) >= MIN(envelope->size, SANDBOX_MAX_REPLY)))
		sandbox_end(pool, sandbox);
}

static void pool_wait(struct pool *pool)
{
	g_autofree struct pollfd *fds = g_new0(struct pollfd, pool->size);
	for (unsigned i = 0; i < pool->size; i++)
		fds[i] = (struct pollfd){ pool->sandboxes[i].pid ? pool->sandboxes[i].fd : -1,
					  POLLIN };
	int ready = poll(fds, pool->size, 1000);
	for (unsigned i = 0; i < pool->size; i++) {
		struct sandbox *sandbox = &pool->sandboxes[i];
		if (!sandbox->pid)
			continue;
		sandbox->silent_seconds += ready == 0;
		if (fds[i].revents)
			sandbox_receive(pool, sandbox);
		else if (sandbox_is_overdue(sandbox))
			sandbox_end(pool, sandbox);
	}
}

static struct sandbox sandbox_for(struct sandbox_job job, size_t index)
{
	job.seconds = job.seconds ?: SANDBOX_DEFAULT_SECONDS;
	job.memory = job.memory ?: SANDBOX_DEFAULT_MEMORY;
	return (struct sandbox){ job, index };
}

void sandbox_run_all(const struct sandbox_job *jobs, size_t nr_jobs, unsigned at_once,
		     sandbox_done_fn done, void *user, struct feedback *feedback)
{
	unsigned size = MIN(at_once ?: sandbox_nr_cpus(), nr_jobs);
	g_autofree struct sandbox *sandboxes = g_new0(struct sandbox, size);
	struct pool pool = { sandboxes, size, 0, done, user, feedback };
	for (size_t next = 0; next < nr_jobs || pool.busy;) {
		for (unsigned i = 0; i < size && next < nr_jobs; i++) {
			if (sandboxes[i].pid)
				continue;
			sandboxes[i] = sandbox_for(jobs[next], next);
			// At a limit on tasks, it waits for the place of one that runs.
			if (!pool.busy)
				sandbox_start(&pool, &sandboxes[i]);
			else if (sandbox_fork(&sandboxes[i], NULL))
				sandbox_await(&pool, &sandboxes[i]);
			else
				break;
			next++;
		}
		if (pool.busy)
			pool_wait(&pool);
	}
}

struct outcome {
	GBytes *reply;
	GError **error;
};

static void keep_outcome(size_t index, GBytes *reply, GError *error, void *user)
{
	struct outcome *outcome = user;
	outcome->reply = reply;
	if (error)
		g_propagate_error(outcome->error, error);
}

GBytes *sandbox_run(const struct sandbox_job *job, struct feedback *feedback, GError **error)
{
	struct outcome outcome = { .error = error };
	sandbox_run_all(job, 1, 1, keep_outcome, &outcome, feedback);
	return outcome.reply;
}

struct sandbox_server {
	struct sandbox sandbox;
	struct feedback *feedback;
};

struct sandbox_server *sandbox_server_new(const struct sandbox_job *job, struct feedback *feedback)
{
	struct sandbox_server server = { sandbox_for(*job, 0), feedback };
	return g_memdup2(&server, sizeof(server));
}

void sandbox_server_free(struct sandbox_server *server)
{
	if (server->sandbox.pid)
		sandbox_stop(&server->sandbox);
	g_free(server);
}

GBytes *sandbox_server_ask(struct sandbox_server *server, GError **error)
{
	struct sandbox *sandbox = &server->sandbox;
	struct outcome outcome = { .error = error };
	struct pool pool = { sandbox, 1, 0, keep_outcome, &outcome, server->feedback };
	if (sandbox->pid) {
		// If this fails, the sandbox has died or will not answer, and waiting finds out
		// which.
		send(sandbox->fd, sandbox->job.request, sandbox->job.request_size,
		     MSG_NOSIGNAL | MSG_DONTWAIT);
		sandbox_await(&pool, sandbox);
	} else {
		// The fork takes the request along.
		sandbox->attempts = 0;
		sandbox_start(&pool, sandbox);
	}
	while (pool.busy)
		pool_wait(&pool);
	return outcome.reply;
}
