// Threads whose start may fail, as it does at a limit on tasks.
#pragma once

#include <glib.h>

GThread *thread_start(const char *name, GThreadFunc run, void *user, GError **error);

/** A pool of one thread, which runs already: what is pushed is done in order, and cannot fail. */
GThreadPool *thread_start_queue(GFunc run, GError **error);
