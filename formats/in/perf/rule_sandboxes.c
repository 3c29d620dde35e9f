#include "formats/in/perf/rule_sandboxes.h"

#include "archive/elf/identity.h"
#include "base/error.h"
#include "base/os/file.h"
#include "base/os/sandbox.h"
#include "base/varint.h"
#include "capture/unwind/cfi.h"
#include "capture/unwind/text_pages.h"

#define MAX_RUNNING 16

struct request {
	// Architectures are static, so the sandbox has them at the same place.
	struct rule_query query;
	bool is_about_code;
	struct code_question question;
};

struct sandbox {
	void *file;
	enum link_role role;
	int fd;
	struct sandbox_server *server;
	struct request request;

	// Only in the sandbox's own copy.
	bool has_read;
	struct cfi *cfi;
	struct provider own_file;
	struct paged_text text;
};

struct rule_sandboxes {
	struct provider provider;
	struct feedback *feedback;
	GQueue running; // of struct sandbox, the most recently used first
	GHashTable
		*lost[2]; // the files whose binary, or debuginfo, is missing or ended its sandbox
	GHashTable *expressions;
};

struct rule_sandboxes *rule_sandboxes_new(const struct provider *provider,
					  struct feedback *feedback)
{
	struct rule_sandboxes *sandboxes = g_new(struct rule_sandboxes, 1);
	*sandboxes = (struct rule_sandboxes){
		.provider = *provider,
		.feedback = feedback,
		.lost = { g_hash_table_new(NULL, NULL), g_hash_table_new(NULL, NULL) },
		.expressions = unwind_expressions_new(),
	};
	return sandboxes;
}

static void sandbox_free(void *data)
{
	struct sandbox *sandbox = data;
	sandbox_server_free(sandbox->server);
	fd_clear(&sandbox->fd);
	g_free(sandbox);
}

void rule_sandboxes_free(struct rule_sandboxes *sandboxes)
{
	g_queue_clear_full(&sandboxes->running, sandbox_free);
	for (size_t i = 0; i < G_N_ELEMENTS(sandboxes->lost); i++)
		g_hash_table_unref(sandboxes->lost[i]);
	g_hash_table_unref(sandboxes->expressions);
	g_free(sandboxes);
}

static int open_own_file(void *user, void *file, enum link_role role)
{
	return ((const struct sandbox *)file)->fd;
}

static void answer_about_code(struct sandbox *sandbox, GByteArray *reply)
{
	if (!sandbox->text.pages) {
		const struct elf_identity *identity = elf_identity_read(sandbox->fd, NULL);
		if (!identity)
			return;
		sandbox->own_file.open_file = open_own_file;
		sandbox->text = (struct paged_text){ text_pages_new(&sandbox->own_file), sandbox,
						     identity->segments };
	}
	struct code code = { sandbox->request.query.architecture, paged_text_view, &sandbox->text };
	struct answer answer = { sandbox->request.question };
	answer_find(&answer, &code);
	answer_encode(&answer, reply);
	answer_clear(&answer);
}

/** Runs in the sandbox. The reply is empty if there is no rule. */
static bool answer(void *user, GByteArray *reply, GError **error)
{
	struct sandbox *sandbox = user;
	if (sandbox->request.is_about_code) {
		answer_about_code(sandbox, reply);
		return true;
	}
	if (!sandbox->has_read)
		sandbox->cfi = cfi_read(sandbox->fd, sandbox->role);
	sandbox->has_read = true;
	g_autofree struct unwind_rule *rule = cfi_rule(sandbox->cfi, &sandbox->request.query);
	if (rule) {
		varint_append(reply, sandbox->request.query.end);
		unwind_rule_encode(rule, reply);
	}
	return true;
}

static struct sandbox *start_sandbox(struct rule_sandboxes *sandboxes, void *file,
				     enum link_role role)
{
	int fd = sandboxes->provider.open_file(sandboxes->provider.user, file, role);
	if (fd < 0)
		return NULL;
	if (sandboxes->running.length == MAX_RUNNING)
		sandbox_free(g_queue_pop_tail(&sandboxes->running));
	struct sandbox *sandbox = g_new(struct sandbox, 1);
	*sandbox = (struct sandbox){ file, role, fd };
	struct sandbox_job job = { answer, sandbox, .request = &sandbox->request,
				   .request_size = sizeof(sandbox->request) };
	sandbox->server = sandbox_server_new(&job, sandboxes->feedback);
	return sandbox;
}

/** Takes the file's sandbox out of the queue, or returns NULL. */
static struct sandbox *take_running(struct rule_sandboxes *sandboxes, void *file,
				    enum link_role role)
{
	for (GList *link = sandboxes->running.head; link; link = link->next) {
		struct sandbox *sandbox = link->data;
		if (sandbox->file == file && sandbox->role == role) {
			g_queue_delete_link(&sandboxes->running, link);
			return sandbox;
		}
	}
	return NULL;
}

/** Returns NULL if the file is lost, and sets @error if that has just happened. */
static GBytes *ask(struct rule_sandboxes *sandboxes, void *file, enum link_role role,
		   const struct request *request, GError **error)
{
	GHashTable *lost = sandboxes->lost[role == ROLE_DEBUGINFO];
	if (g_hash_table_contains(lost, file))
		return NULL;
	struct sandbox *sandbox =
		take_running(sandboxes, file, role) ?: start_sandbox(sandboxes, file, role);
	if (sandbox)
		sandbox->request = *request;
	GBytes *reply = sandbox ? sandbox_server_ask(sandbox->server, error) : NULL;
	if (reply) {
		g_queue_push_head(&sandboxes->running, sandbox);
	} else {
		g_hash_table_add(lost, file);
		g_clear_pointer(&sandbox, sandbox_free);
	}
	return reply;
}

struct unwind_rule *rule_sandboxes_ask(struct rule_sandboxes *sandboxes, void *file,
				       enum link_role role, struct rule_query *query,
				       GError **error)
{
	g_autoptr(GBytes) reply = ask(sandboxes, file, role, &(struct request){ *query }, error);
	if (!reply || !g_bytes_get_size(reply))
		return NULL;
	struct cursor in = cursor_of_bytes(reply);
	query->end = cursor_varint(&in);
	struct unwind_rule *rule =
		unwind_rule_decode(&in, query->architecture, sandboxes->expressions);
	if (!rule) {
		g_hash_table_add(sandboxes->lost[role == ROLE_DEBUGINFO], file);
		fail(error, ERROR_INVALID, "the sandbox's result is malformed");
	}
	return rule;
}

GBytes *rule_sandboxes_ask_code(struct rule_sandboxes *sandboxes, void *file,
				const struct architecture *architecture,
				const struct code_question *question, GError **error)
{
	struct request request = { .query.architecture = architecture,
				   .is_about_code = true,
				   .question = *question };
	return ask(sandboxes, file, ROLE_BINARY, &request, error);
}
