#include "base/os/parallel.h"

#include <glib.h>
#include <pthread.h>
#include <stdatomic.h>

struct crew {
	parallel_fn run;
	void *user;
	size_t nr_tasks;
	atomic_size_t next_task;
	atomic_uint next_thread;
};

static void *work(void *user)
{
	struct crew *crew = user;
	unsigned thread = crew->next_thread++;
	for (size_t task; (task = crew->next_task++) < crew->nr_tasks;)
		crew->run(task, thread, crew->user);
	return NULL;
}

void parallel_for(size_t nr_tasks, unsigned nr_threads, parallel_fn run, void *user)
{
	struct crew crew = { run, user, nr_tasks };
	pthread_t helpers[PARALLEL_MAX_THREADS - 1];
	unsigned started = 0;
	while (started + 1 < MIN(nr_tasks, nr_threads) && started < G_N_ELEMENTS(helpers) &&
	       pthread_create(&helpers[started], NULL, work, &crew) == 0)
		started++;
	work(&crew);
	while (started)
		pthread_join(helpers[--started], NULL);
}
