#include "formats/in/perf/rule_workers.h"

#include "base/error.h"
#include "base/os/file.h"
#include "base/os/sandbox.h"
#include "base/varint.h"
#include "capture/unwind/cfi.h"

#define MAX_RUNNING 16

struct worker {
	void *file;
	enum link_role role;
	int fd;
	struct sandbox_server *server;
	struct rule_query
		query; // architectures are static, so the worker has them at the same place

	// Only in the worker's own copy.
	bool has_read;
	struct cfi *cfi;
};

struct rule_workers {
	struct provider provider;
	struct feedback *feedback;
	GQueue running;	     // of struct worker, the most recently used first
	GHashTable *lost[2]; // the files whose binary, or debuginfo, is missing or ended its worker
	GHashTable *expressions;
};

struct rule_workers *rule_workers_new(const struct provider *provider, struct feedback *feedback)
{
	struct rule_workers *workers = g_new(struct rule_workers, 1);
	*workers = (struct rule_workers){
		.provider = *provider,
		.feedback = feedback,
		.lost = { g_hash_table_new(NULL, NULL), g_hash_table_new(NULL, NULL) },
		.expressions = unwind_expressions_new(),
	};
	return workers;
}

static void worker_free(void *data)
{
	struct worker *worker = data;
	sandbox_server_free(worker->server);
	fd_clear(&worker->fd);
	g_free(worker);
}

void rule_workers_free(struct rule_workers *workers)
{
	g_queue_clear_full(&workers->running, worker_free);
	for (size_t i = 0; i < G_N_ELEMENTS(workers->lost); i++)
		g_hash_table_unref(workers->lost[i]);
	g_hash_table_unref(workers->expressions);
	g_free(workers);
}

/** Runs in the worker. The reply is empty if there is no rule. */
static bool answer(void *user, GByteArray *reply, GError **error)
{
	struct worker *worker = user;
	if (!worker->has_read)
		worker->cfi = cfi_read(worker->fd, worker->role);
	worker->has_read = true;
	g_autofree struct unwind_rule *rule = cfi_rule(worker->cfi, &worker->query);
	if (rule) {
		varint_append(reply, worker->query.end);
		unwind_rule_encode(rule, reply);
	}
	return true;
}

static struct worker *start_worker(struct rule_workers *workers, void *file, enum link_role role)
{
	int fd = workers->provider.open_file(workers->provider.user, file, role);
	if (fd < 0)
		return NULL;
	if (workers->running.length == MAX_RUNNING)
		worker_free(g_queue_pop_tail(&workers->running));
	struct worker *worker = g_new(struct worker, 1);
	*worker = (struct worker){ file, role, fd };
	struct sandbox_job job = { answer, worker, .request = &worker->query,
				   .request_size = sizeof(worker->query) };
	worker->server = sandbox_server_new(&job, workers->feedback);
	return worker;
}

/** Takes the file's worker out of the queue, or returns NULL. */
static struct worker *take_running(struct rule_workers *workers, void *file, enum link_role role)
{
	for (GList *link = workers->running.head; link; link = link->next) {
		struct worker *worker = link->data;
		if (worker->file == file && worker->role == role) {
			g_queue_delete_link(&workers->running, link);
			return worker;
		}
	}
	return NULL;
}

static bool ask(struct rule_workers *workers, struct worker *worker, struct rule_query *query,
		struct unwind_rule **rule, GError **error)
{
	worker->query = *query;
	g_autoptr(GBytes) reply = sandbox_server_ask(worker->server, error);
	if (!reply || !g_bytes_get_size(reply))
		return reply;
	struct cursor in = cursor_over(g_bytes_get_data(reply, NULL), g_bytes_get_size(reply));
	query->end = cursor_varint(&in);
	*rule = unwind_rule_decode(&in, query->architecture, workers->expressions);
	return *rule || fail(error, ERROR_INVALID, "the worker's result is malformed");
}

struct unwind_rule *rule_workers_ask(struct rule_workers *workers, void *file, enum link_role role,
				     struct rule_query *query, GError **error)
{
	GHashTable *lost = workers->lost[role == ROLE_DEBUGINFO];
	if (g_hash_table_contains(lost, file))
		return NULL;
	struct unwind_rule *rule = NULL;
	struct worker *worker =
		take_running(workers, file, role) ?: start_worker(workers, file, role);
	if (worker && ask(workers, worker, query, &rule, error)) {
		g_queue_push_head(&workers->running, worker);
	} else {
		g_hash_table_add(lost, file);
		g_clear_pointer(&worker, worker_free);
	}
	return rule;
}
