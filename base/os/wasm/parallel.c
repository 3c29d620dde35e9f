// There is one thread. A pool's tasks run at once, and a thread's function when it is joined.
#include "base/os/parallel.h"

#include <glib.h>

#include "base/os/wasm/host.h"

void parallel_for(size_t nr_tasks, unsigned nr_threads, parallel_fn run, void *user)
{
	for (size_t task = 0; task < nr_tasks; task++)
		run(task, 0, user);
}

struct postponed {
	GThreadFunc run;
	void *user;
};

typeof(g_thread_try_new) postpone IN_PLACE_OF(g_thread_try_new);
GThread *postpone(const char *name, GThreadFunc run, void *user, GError **error)
{
	struct postponed postponed = { run, user };
	return g_memdup2(&postponed, sizeof(postponed));
}

typeof(g_thread_join) catch_up IN_PLACE_OF(g_thread_join);
void *catch_up(GThread *thread)
{
	g_autofree struct postponed *postponed = (void *)thread;
	return postponed->run(postponed->user);
}

GThreadPool *g_thread_pool_new(GFunc func, void *user_data, int max_threads, gboolean exclusive,
			       GError **error)
{
	GThreadPool pool = { func, user_data };
	return g_memdup2(&pool, sizeof(pool));
}

gboolean g_thread_pool_push(GThreadPool *pool, void *data, GError **error)
{
	pool->func(data, pool->user_data);
	return TRUE;
}

void g_thread_pool_free(GThreadPool *pool, gboolean immediate, gboolean wait)
{
	g_free(pool);
}
