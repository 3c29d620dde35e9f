#include "base/os/ticker.h"

#include <glib.h>
#include <pthread.h>
#include <signal.h>

struct ticker {
	void (*tick)(void);
	unsigned microseconds;
};

static void *keep_ticking(void *user)
{
	const struct ticker *ticker = user;
	for (;;) {
		g_usleep(ticker->microseconds);
		ticker->tick();
	}
	return NULL;
}

void ticker_start(void (*tick)(void), unsigned microseconds)
{
	static struct ticker ticker;
	ticker = (struct ticker){ tick, microseconds };
	sigset_t all, old;
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &old);
	pthread_t thread;
	if (pthread_create(&thread, NULL, keep_ticking, &ticker) == 0)
		pthread_detach(thread);
	pthread_sigmask(SIG_SETMASK, &old, NULL);
}
