#include "archive/objects/debuginfod.h"

#include <dlfcn.h>
#include <elfutils/debuginfod.h>
#include <errno.h>

#include "archive/objects/elf_identity.h"
#include "base/error.h"

#define LIBRARY "libdebuginfod.so.1"
#define FUNCTIONS(X)                                                                               \
	X(begin)                                                                                   \
	X(end)                                                                                     \
	X(find_executable)                                                                         \
	X(find_debuginfo) X(find_source) X(set_progressfn) X(set_user_data) X(get_user_data)

struct debuginfod {
	debuginfod_client *session;
	struct feedback *feedback;
	bool failed, unreachable;
};

static struct {
#define X(name) typeof(debuginfod_##name) *(name);
	FUNCTIONS(X)
#undef X
} library;

static bool load_library(GError **error)
{
	void *handle = dlopen(LIBRARY, RTLD_NOW);
	bool loaded = handle;
#define X(name) loaded = loaded && (library.name = dlsym(handle, "debuginfod_" #name));
	FUNCTIONS(X)
#undef X
	return loaded || fail(error, ERROR_UNSUPPORTED, "cannot use debuginfod: %s", dlerror());
}

static int show_progress(debuginfod_client *session, long done, long total)
{
	const struct debuginfod *client = library.get_user_data(session);
	if (done >= 0 && done < total)
		feedback_progress(client->feedback, "downloading", done, total);
	return 0;
}

struct debuginfod *debuginfod_new(const char *urls, struct feedback *feedback, GError **error)
{
	if (urls)
		g_setenv(DEBUGINFOD_URLS_ENV_VAR, urls, true);
	urls = g_getenv(DEBUGINFOD_URLS_ENV_VAR) ?: "";
	if (!urls[strspn(urls, " ")]) {
		fail(error, ERROR_USAGE,
		     "no debuginfod server: give --debuginfod=URL or set " DEBUGINFOD_URLS_ENV_VAR);
		return NULL;
	}
	if (!load_library(error))
		return NULL;
	debuginfod_client *session = library.begin();
	if (!session) {
		fail_errno(error, "cannot use debuginfod");
		return NULL;
	}
	struct debuginfod *client = g_new(struct debuginfod, 1);
	*client = (struct debuginfod){ session, feedback };
	library.set_user_data(session, client);
	library.set_progressfn(session, show_progress);
	return client;
}

void debuginfod_free(struct debuginfod *client)
{
	library.end(client->session);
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
	return finish(client, library.find_executable(client->session, (const void *)id, 0, NULL));
}

int debuginfod_open_debuginfo(struct debuginfod *client, const char *id)
{
	if (!can_ask(client, id))
		return -1;
	return finish(client, library.find_debuginfo(client->session, (const void *)id, 0, NULL));
}

int debuginfod_open_source(struct debuginfod *client, const char *id, const char *path)
{
	// The protocol knows absolute paths only.
	if (!can_ask(client, id) || !g_path_is_absolute(path))
		return -1;
	g_autofree char *canonical = g_canonicalize_filename(path, "/");
	return finish(client,
		      library.find_source(client->session, (const void *)id, 0, canonical, NULL));
}

gboolean debuginfod_failed(const struct debuginfod *client)
{
	return client && client->failed;
}
