// A server whose handlers share one lock with a thread that saves their counts. See
// docs/guide/a-lock-convoy.md.
#define _GNU_SOURCE
#include <pthread.h>
#include <unistd.h>

#define KEPT __attribute__((noinline))

static pthread_mutex_t stats_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t jobs_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t job_added = PTHREAD_COND_INITIALIZER;
static volatile unsigned long nr_requests, nr_saves;

KEPT static void count_request(void)
{
	pthread_mutex_lock(&stats_lock);
	nr_requests++;
	pthread_mutex_unlock(&stats_lock);
}

KEPT static void *handle_requests(void *unused)
{
	for (;; usleep(1000)) {
		for (volatile int i = 0; i < 100000; i++)
			continue;
		count_request();
	}
	return NULL;
}

KEPT static void *await_jobs(void *unused)
{
	pthread_mutex_lock(&jobs_lock);
	for (;;)
		pthread_cond_wait(&job_added, &jobs_lock);
	return NULL;
}

KEPT static void save_stats(void)
{
	pthread_mutex_lock(&stats_lock);
	usleep(40000); // a slow disk
	pthread_mutex_unlock(&stats_lock);
	nr_saves++;
}

int main(void)
{
	for (int i = 0; i < 10; i++) {
		pthread_t thread;
		pthread_create(&thread, NULL, i < 2 ? handle_requests : await_jobs, NULL);
		pthread_setname_np(thread, i < 2 ? "handler" : "pool");
	}
	for (int i = 0; i < 20; i++, usleep(10000))
		save_stats();
}
