#include "base/os/thread.h"

#include "base/error.h"

static void *fail_to_start(GError **error)
{
	return fail_null(error, ERROR_SYSTEM,
			 "cannot start a thread: there are too many, or memory is short; "
			 "raise `ulimit -u` or the cgroup's pids.max");
}

GThread *thread_start(const char *name, GThreadFunc run, void *user, GError **error)
{
	return g_thread_try_new(name, run, user, NULL) ?: fail_to_start(error);
}

GThreadPool *thread_start_queue(GFunc run, GError **error)
{
	// GLib may return a pool even so, whose tasks would wait for ever.
	g_autoptr(GError) failure = NULL;
	GThreadPool *pool = g_thread_pool_new(run, NULL, 1, true, &failure);
	if (!failure)
		return pool;
	if (pool)
		g_thread_pool_free(pool, true, false);
	return fail_to_start(error);
}
