// A sandbox is another instance of the module with a copy of our memory, much as fork() would make.
// The host gives it no calls but those that read what is already open. Jobs run one at a time.
#include "base/os/sandbox.h"

#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/os/wasm/host.h"
#include "base/os/wasm/mappings.h"

#define SLOWNESS 3 // how many times as long as native code a job may take

/** What the job has left, in the sandbox's copy. */
static struct outcome {
	const void *bytes;
	size_t size;
	int failed, error_code;
} outcome;

struct sandbox_server {
	struct sandbox_job job;
	int sandbox; // negative while there is none
};

unsigned sandbox_nr_cpus(void)
{
	return 1;
}

FOR_HOST("sandbox_enter") void sandbox_enter(const struct sandbox_job *job, bool is_first);
void sandbox_enter(const struct sandbox_job *job, bool is_first)
{
	static GByteArray *reply;
	reply = is_first ? g_byte_array_new() : g_byte_array_set_size(reply, 0);
	if (is_first && job->prepare)
		job->prepare(job->user);
	host_sandbox_confine();
	GError *error = NULL;
	if (job->run(job->user, reply, &error) && reply->len > SANDBOX_MAX_REPLY)
		fail(&error, ERROR_LIMIT, "the sandbox's result is past the limit of %u GiB",
		     (unsigned)(SANDBOX_MAX_REPLY / GIB));
	outcome = error ? (struct outcome){ error->message, strlen(error->message), true,
					    error->domain == OPAR_ERROR ? error->code
									: ERROR_INVALID }
			: (struct outcome){ reply->data, reply->len };
}

// The stack is lowest, then come the data and the heap. Many servers live at once, and none needs
// the caller's mapped files, which may be most of its memory.
static int start(const struct sandbox_job *job)
{
	const GArray *mapped = job->request ? mappings_list() : NULL;
	size_t nr_gaps = mapped ? mapped->len : 0;
	g_autofree struct host_span *spans = g_new(struct host_span, nr_gaps + 1);
	const char *from = __builtin_frame_address(0);
	for (size_t i = 0; i < nr_gaps; i++) {
		const struct host_span *gap = &g_array_index(mapped, struct host_span, i);
		spans[i] = (struct host_span){ from, (uintptr_t)gap->start - (uintptr_t)from };
		from = (const char *)gap->start + gap->size;
	}
	spans[nr_gaps] = (struct host_span){ from, (uintptr_t)sbrk(0) - (uintptr_t)from };
	return host_sandbox_start(spans, nr_gaps + 1);
}

static void stop(struct sandbox_server *server)
{
	if (server->sandbox >= 0)
		host_sandbox_end(server->sandbox);
	server->sandbox = -1;
}

static GBytes *take_reply(int sandbox, GError **error)
{
	struct outcome theirs;
	host_sandbox_read(sandbox, &theirs, &outcome, sizeof(theirs));
	g_autofree char *bytes =
		theirs.size <= SANDBOX_MAX_REPLY ? g_malloc(theirs.size + 1) : NULL;
	if (!bytes || !host_sandbox_read(sandbox, bytes, theirs.bytes, theirs.size))
		fail(error, ERROR_INVALID, "the sandbox ended without a result");
	else if (theirs.failed)
		fail(error, theirs.error_code, "%.*s", (int)theirs.size, bytes);
	else
		return g_bytes_new_take(g_steal_pointer(&bytes), theirs.size);
	return NULL;
}

GBytes *sandbox_server_ask(struct sandbox_server *server, GError **error)
{
	const struct sandbox_job *job = &server->job;
	unsigned seconds = SLOWNESS * (job->seconds ?: SANDBOX_DEFAULT_SECONDS);
	bool is_first = server->sandbox < 0;
	if (is_first)
		server->sandbox = start(job);
	else
		host_sandbox_write(server->sandbox, job->request, job->request, job->request_size);
	enum host_ending ending =
		server->sandbox < 0 ? HOST_OUT_OF_MEMORY
				    : host_sandbox_call(server->sandbox, job, is_first, seconds);
	if (ending == HOST_RETURNED)
		return take_reply(server->sandbox, error);
	stop(server);
	if (ending == HOST_OVERDUE)
		fail(error, ERROR_LIMIT, "the sandbox ran past its limit of %u s", seconds);
	else if (ending == HOST_OUT_OF_MEMORY)
		fail(error, ERROR_LIMIT,
		     "the sandbox ran out of memory, of which WebAssembly has at most 4 GiB");
	else
		fail(error, ERROR_INVALID, "the sandbox crashed");
	return NULL;
}

struct sandbox_server *sandbox_server_new(const struct sandbox_job *job, struct feedback *feedback)
{
	struct sandbox_server server = { *job, -1 };
	return g_memdup2(&server, sizeof(server));
}

void sandbox_server_free(struct sandbox_server *server)
{
	stop(server);
	g_free(server);
}

GBytes *sandbox_run(const struct sandbox_job *job, struct feedback *feedback, GError **error)
{
	struct sandbox_server *server = sandbox_server_new(job, feedback);
	GBytes *reply = sandbox_server_ask(server, error);
	sandbox_server_free(server);
	return reply;
}

void sandbox_run_all(const struct sandbox_job *jobs, size_t nr_jobs, unsigned at_once,
		     sandbox_done_fn done, void *user, struct feedback *feedback)
{
	for (size_t i = 0; i < nr_jobs; i++) {
		GError *error = NULL;
		GBytes *reply = sandbox_run(&jobs[i], feedback, &error);
		done(i, reply, error, user);
	}
}
