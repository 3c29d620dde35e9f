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

#define MAX_ATTEMPTS 8 // forks for a job whose worker starts with a lock held
#define PATIENCE 10    // seconds on the clock for each second of a job's CPU time
#define READ_SIZE (64 * KIB)

/** What a worker writes before its reply, or before the text of its error. */
struct envelope {
	uint32_t size;
	uint16_t unconfined; // the errno that prevented confinement
	uint8_t failed, error_code;
};

struct worker {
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
	struct worker *workers;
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
		fail(&error, ERROR_LIMIT, "the worker's result is past the limit of %u GiB",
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

static G_NORETURN void worker_main(const struct sandbox_job *job, pid_t parent, int fd)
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

static bool worker_fork(struct worker *worker, GError **error)
{
	int ends[2];
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
		return fail_errno(error, "cannot start a worker");
	AUTO_CLOSE int ours = ends[0];
	AUTO_CLOSE int theirs = ends[1];
	pid_t parent = getpid(), pid = fork();
	if (pid < 0)
		return fail_errno(error, "cannot start a worker");
	if (pid == 0)
		worker_main(&worker->job, parent, theirs);
	worker->pid = pid;
	worker->fd = fd_steal(&ours);
	worker->attempts++;
	return true;
}

static void worker_await(struct pool *pool, struct worker *worker)
{
	worker->received = g_byte_array_new();
	worker->silent_seconds = 0;
	pool->busy++;
}

/** Returns how it ended. */
static int worker_stop(struct worker *worker)
{
	int status = 0;
	kill(worker->pid, SIGKILL);
	TEMP_FAILURE_RETRY(waitpid(worker->pid, &status, 0));
	worker->pid = 0;
	fd_clear(&worker->fd);
	return status;
}

static void worker_start(struct pool *pool, struct worker *worker)
{
	GError *error = NULL;
	if (worker_fork(worker, &error))
		worker_await(pool, worker);
	else
		pool->done(worker->index, NULL, error, pool->user);
}

static bool worker_is_overdue(const struct worker *worker)
{
	return worker->silent_seconds / PATIENCE >= worker->job.seconds;
}

static GError *explain_death(const struct worker *worker, int status)
{
	GError *error = NULL;
	int signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
	if (signal == SIGXCPU || worker_is_overdue(worker))
		fail(&error, ERROR_LIMIT, "the worker ran past its limit of %u s",
		     worker->job.seconds);
	else if (signal == SIGKILL)
		fail(&error, ERROR_SYSTEM, "the worker was killed");
	else if (signal == SIGABRT || signal == SIGTRAP)
		fail(&error, ERROR_INVALID, "the worker crashed or ran out of memory (%s)",
		     g_strsignal(signal));
	else if (signal)
		fail(&error, ERROR_INVALID, "the worker crashed (%s)", g_strsignal(signal));
	else
		fail(&error, ERROR_INVALID, "the worker ended without a result");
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

static void worker_end(struct pool *pool, struct worker *worker)
{
	g_autoptr(GBytes) all = g_byte_array_free_to_bytes(worker->received);
	size_t size = g_bytes_get_size(all);
	const struct envelope *envelope = g_bytes_get_data(all, NULL);
	bool is_whole = size >= sizeof(*envelope) && size - sizeof(*envelope) == envelope->size;
	int status = is_whole && worker->job.request ? 0 : worker_stop(worker);
	pool->busy--;
	if (is_whole)
		deliver(pool, worker->index, envelope, all);
	else if (WIFSIGNALED(status) && WTERMSIG(status) == SIGSYS &&
		 worker->attempts < MAX_ATTEMPTS)
		worker_start(pool, worker);
	else
		pool->done(worker->index, NULL, explain_death(worker, status), pool->user);
}

static void worker_receive(struct pool *pool, struct worker *worker)
{
	GByteArray *received = worker->received;
	size_t before = received->len;
	g_byte_array_set_size(received, before + READ_SIZE);
	ssize_t got = TEMP_FAILURE_RETRY(read(worker->fd, received->data + before, READ_SIZE));
	g_byte_array_set_size(received, before + MAX(got, 0));
	// The end of the stream is not waited for: another thread's fork may hold it open.
	const struct envelope *envelope = (const void *)received->data;
	if (got <= 0 ||
	    (received->len >= sizeof(*envelope) &&
	     received->len - sizeof(*envelope) >= MIN(envelope->size, SANDBOX_MAX_REPLY)))
		worker_end(pool, worker);
}

static void pool_wait(struct pool *pool)
{
	g_autofree struct pollfd *fds = g_new0(struct pollfd, pool->size);
	for (unsigned i = 0; i < pool->size; i++)
		fds[i] = (struct pollfd){ pool->workers[i].pid ? pool->workers[i].fd : -1, POLLIN };
	int ready = poll(fds, pool->size, 1000);
	for (unsigned i = 0; i < pool->size; i++) {
		struct worker *worker = &pool->workers[i];
		if (!worker->pid)
			continue;
		worker->silent_seconds += ready == 0;
		if (fds[i].revents)
			worker_receive(pool, worker);
		else if (worker_is_overdue(worker))
			worker_end(pool, worker);
	}
}

static struct worker worker_for(struct sandbox_job job, size_t index)
{
	job.seconds = job.seconds ?: SANDBOX_DEFAULT_SECONDS;
	job.memory = job.memory ?: SANDBOX_DEFAULT_MEMORY;
	return (struct worker){ job, index };
}

void sandbox_run_all(const struct sandbox_job *jobs, size_t nr_jobs, unsigned at_once,
		     sandbox_done_fn done, void *user, struct feedback *feedback)
{
	unsigned size = MIN(at_once ?: sandbox_nr_cpus(), nr_jobs);
	g_autofree struct worker *workers = g_new0(struct worker, size);
	struct pool pool = { workers, size, 0, done, user, feedback };
	for (size_t next = 0; next < nr_jobs || pool.busy;) {
		for (unsigned i = 0; i < size && next < nr_jobs; i++) {
			if (workers[i].pid)
				continue;
			workers[i] = worker_for(jobs[next], next);
			worker_start(&pool, &workers[i]);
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
	struct worker worker;
	struct feedback *feedback;
};

struct sandbox_server *sandbox_server_new(const struct sandbox_job *job, struct feedback *feedback)
{
	struct sandbox_server server = { worker_for(*job, 0), feedback };
	return g_memdup2(&server, sizeof(server));
}

void sandbox_server_free(struct sandbox_server *server)
{
	if (server->worker.pid)
		worker_stop(&server->worker);
	g_free(server);
}

GBytes *sandbox_server_ask(struct sandbox_server *server, GError **error)
{
	struct worker *worker = &server->worker;
	struct outcome outcome = { .error = error };
	struct pool pool = { worker, 1, 0, keep_outcome, &outcome, server->feedback };
	if (worker->pid) {
		// If this fails, the worker has died or will not answer, and waiting finds out
		// which.
		send(worker->fd, worker->job.request, worker->job.request_size,
		     MSG_NOSIGNAL | MSG_DONTWAIT);
		worker_await(&pool, worker);
	} else {
		// The fork takes the request along.
		worker->attempts = 0;
		worker_start(&pool, worker);
	}
	while (pool.busy)
		pool_wait(&pool);
	return outcome.reply;
}
