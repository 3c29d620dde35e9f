#include "archive/locate/debuginfod.h"

#include <elfutils/debuginfod.h>
#include <errno.h>

#include "archive/elf/identity.h"
#include "base/error.h"
#include "base/os/library.h"

// clang-format off
#define FUNCTIONS(X) \
	X(debuginfod_begin) X(debuginfod_end) X(debuginfod_set_progressfn) \
	X(debuginfod_set_user_data) X(debuginfod_get_user_data) \
	X(debuginfod_find_executable) X(debuginfod_find_debuginfo) X(debuginfod_find_source)
// clang-format on

static struct {
	FUNCTIONS(LIBRARY_POINTER)
} library;

struct debuginfod {
	debuginfod_client *session;
	struct feedback *feedback;
	bool failed, unreachable;
};

static int show_progress(debuginfod_client *session, long done, long total)
{
	const struct debuginfod *client = library.debuginfod_get_user_data(session);
	if (done >= 0 && done < total)
		feedback_progress(client->feedback, "downloading", done, total);
	return 0;
}

struct debuginfod *debuginfod_new(const char *urls, struct feedback *feedback, GError **error)
{
	if (urls)
		g_setenv(DEBUGINFOD_URLS_ENV_VAR, urls, true);
	urls = g_getenv(DEBUGINFOD_URLS_ENV_VAR) ?: "";
	if (!urls[strspn(urls, " ")])
		return fail_null(error, ERROR_USAGE,
				 "no debuginfod server: give --debuginfod=URL or "
				 "set " DEBUGINFOD_URLS_ENV_VAR);
	if (!library_load("libdebuginfod.so.1", FUNCTIONS(LIBRARY_NAME), &library, error))
		return NULL;
	debuginfod_client *session = library.debuginfod_begin();
	if (!session)
		return fail_errno_null(error, "cannot use debuginfod");
	struct debuginfod *client = g_new(struct debuginfod, 1);
	*client = (struct debuginfod){ session, feedback };
	library.debuginfod_set_user_data(session, client);
	library.debuginfod_set_progressfn(session, show_progress);
	return client;
}

void debuginfod_free(struct debuginfod *client)
{
	library.debuginfod_end(client->session);
	g_free(client);
}

// The ID comes from an archive, and becomes part of a URL and of a path in the library's cache.
static bool can_ask(const struct debuginfod *client, const char *id)
{
	g_autofree char *path = build_id_path("", id, "");
	return client && !client->unreachable && path && strlen(id) <= 128;
}

static int finish(struct debuginfod *client, int result)
{
	feedback_progress(client->feedback, "downloading", 1, 1);
	if (result >= 0 || result == -ENOENT)
		return MAX(result, -1);
	feedback_note(client->feedback, "a request to debuginfod failed: %s", g_strerror(-result));
	client->failed = true;
	// Each further request would wait as long again.
	client->unreachable =
		result == -ETIME || result == -EHOSTUNREACH || result == -ECONNREFUSED;
	return -1;
}

int debuginfod_open_binary(struct debuginfod *client, const char *id)
{
	if (!can_ask(client, id))
		return -1;
	return finish(client, library.debuginfod_find_executable(client->session, (const void *)id,
								 0, NULL));
}

int debuginfod_open_debuginfo(struct debuginfod *client, const char *id)
{
	if (!can_ask(client, id))
		return -1;
	return finish(client, library.debuginfod_find_debuginfo(client->session, (const void *)id,
								0, NULL));
}

int debuginfod_open_source(struct debuginfod *client, const char *id, const char *path)
{
	// The protocol knows absolute paths only.
	if (!can_ask(client, id) || !g_path_is_absolute(path))
		return -1;
	g_autofree char *canonical = g_canonicalize_filename(path, "/");
	return finish(client, library.debuginfod_find_source(client->session, (const void *)id, 0,
							     canonical, NULL));
}

gboolean debuginfod_failed(const struct debuginfod *client)
{
	return client && client->failed;
}
