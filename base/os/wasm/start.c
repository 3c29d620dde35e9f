// How the module starts and ends, and what it tells its host of on the way.
#include <errno.h>
#include <glib.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/feedback.h"
#include "base/os/browser.h"
#include "base/os/draft.h"
#include "base/os/ticker.h"
#include "base/os/wasm/host.h"

int main(int argc, char **argv);
void run_constructors(void) __asm__("__wasm_call_ctors");
void run_exit_handlers(void) __asm__("__funcs_on_exit");

// GLib ends the program when malloc() refuses a size, which it does without trying from 2 GiB on.
static void take_fatal_message(const char *domain, GLogLevelFlags level, const char *text,
			       void *unused)
{
	if (strstr(text, "allocat") || strstr(text, "overflow"))
		host_out_of_memory();
	g_log_default_handler(domain, level, text, NULL);
}

FOR_HOST("prepare") void prepare(void);
void prepare(void)
{
	run_constructors();
	g_log_set_handler("GLib", G_LOG_LEVEL_ERROR | G_LOG_FLAG_FATAL, take_fatal_message, NULL);
}

FOR_HOST("start") void start(int argc, char **argv);
void start(int argc, char **argv)
{
	program_invocation_name = program_invocation_short_name = argv[0];
	exit(main(argc, argv));
}

void exit(int status)
{
	run_exit_handlers();
	fflush(NULL);
	host_exit(status);
}

void abort(void)
{
	__builtin_trap();
}

_Noreturn void fail_assertion(const char *condition, const char *file, int line,
			      const char *function) __asm__("__assert_fail");
void fail_assertion(const char *condition, const char *file, int line, const char *function)
{
	abort();
}

static void (*ticker)(void);

// The host keeps the pace.
void ticker_start(void (*tick)(void), unsigned microseconds)
{
	ticker = tick;
}

FOR_HOST("tick") void run_ticker(void);
void run_ticker(void)
{
	int cause = errno;
	if (ticker)
		ticker();
	errno = cause;
}

// Nothing else calls it before the module is linked.
FOR_HOST("keep_tick") void keep_tick(void);
void keep_tick(void)
{
	host_tick();
}

bool browser_open(const char *path)
{
	return host_open_browser(path);
}

typeof(draft_remove_on_signal) have_host_remove IN_PLACE_OF(draft_remove_on_signal);
void have_host_remove(const struct draft *draft)
{
	host_remove_at_end(draft->path);
}

typeof(feedback_progress) share_progress IN_PLACE_OF(feedback_progress);
typeof(feedback_progress) own_progress ORIGINAL(feedback_progress);
void share_progress(struct feedback *feedback, const char *task, uint64_t done, uint64_t total)
{
	if (feedback)
		host_progress(task, (double)done, (double)total);
	own_progress(feedback, task, done, total);
}

void share_activity(const char *activity) IN_PLACE_OF(progress_set_activity);
void own_activity(const char *activity) ORIGINAL(progress_set_activity);
void share_activity(const char *activity)
{
	if (activity)
		host_progress(activity, 0, 0);
	own_activity(activity);
}
