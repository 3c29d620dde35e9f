// Taking hold of the threads that are there at the start. The kernel adds those that they create.
#include <errno.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.h"
#include "base/text.h"
#include "capture/kernel/features.h"
#include "capture/samplers/timer/timer.h"
#include "capture/samplers/timer/tracer.h"
#include "capture/target/tasks.h"

#define OPTIONS                                                                                    \
	(PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | PTRACE_O_TRACEEXEC |     \
	 PTRACE_O_TRACEEXIT | PTRACE_O_TRACESYSGOOD)

static char *explain_refusal(const char *status, bool is_command)
{
	pid_t other = tracer_in_status(status);
	if (other)
		return g_strdup_printf("process %d traces it already", other);
	if (text_number_after(status, "\nUid:", 10) != geteuid())
		return g_strdup("it is another user's. Run as that user, or with CAP_SYS_PTRACE");
	int scope = (int)kernel_features()->ptrace_scope;
	if (scope > 2)
		return g_strdup("kernel.yama.ptrace_scope is 3, which forbids ptrace to everyone");
	if (scope > is_command)
		return g_strdup_printf(
			"kernel.yama.ptrace_scope is %d. Run with CAP_SYS_PTRACE, or "
			"lower it: sysctl kernel.yama.ptrace_scope=%d",
			scope, is_command);
	return g_strdup("it is protected, or a seccomp profile or security module forbids ptrace. "
			"A container may need CAP_SYS_PTRACE");
}

static bool may_trace_child(void)
{
	pid_t parent = getpid(), child = fork();
	if (!child) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		if (getppid() == parent)
			pause();
		_exit(EXIT_SUCCESS);
	}
	if (child < 0)
		return false;
	bool is_traced = trace_request(PTRACE_SEIZE, child, 0);
	kill(child, SIGKILL);
	TEMP_FAILURE_RETRY(waitpid(child, NULL, 0));
	return is_traced;
}

bool timer_may_trace(pid_t pid, GError **error)
{
	g_autofree char *status = task_read(pid ?: getpid(), "status", NULL);
	// Reading its memory takes the same right as tracing it.
	char byte;
	bool is_barred = pid && (tracer_in_status(status) ||
				 (!task_read_memory(pid, 0, &byte, 1) && errno == EPERM));
	if (!is_barred && may_trace_child())
		return true;
	g_autofree char *why = explain_refusal(status, !pid);
	return fail(error, ERROR_DENIED, "the timer sampler cannot trace %s: %s",
		    pid ? "the process" : "a command", why);
}

static bool attach_thread(struct tracer *tracer, pid_t pid, pid_t tid, GError **error)
{
	if (!trace_request(PTRACE_SEIZE, tid, OPTIONS)) {
		g_autofree char *status = task_read(tid, "status", NULL);
		if (!status || strstr(status, "\nState:\tZ") || strstr(status, "\nState:\tX"))
			return true;
		if (tracer_in_status(status) != getpid()) {
			g_autofree char *why = explain_refusal(status, tracer->setup->awaits_exec);
			return fail(error, ERROR_DENIED,
				    "the timer sampler cannot trace process %d: %s", pid, why);
		}
	}
	tracees_add(&tracer->tracees, pid, tid);
	return true;
}

static bool attach_process(struct tracer *tracer, pid_t pid, GError **error)
{
	// A thread that is not yet traced may start another meanwhile.
	for (unsigned known = UINT_MAX; known != g_hash_table_size(tracer->tracees.threads);) {
		known = g_hash_table_size(tracer->tracees.threads);
		g_autoptr(GArray) threads = tasks_list_threads(pid);
		for (unsigned i = 0; i < threads->len; i++) {
			pid_t tid = g_array_index(threads, pid_t, i);
			if (!tracees_find(&tracer->tracees, tid) &&
			    !attach_thread(tracer, pid, tid, error))
				return false;
		}
	}
	return true;
}

bool attach_all(struct tracer *tracer, GError **error)
{
	const GArray *processes = tracer->setup->processes;
	for (unsigned i = 0; i < processes->len; i++)
		if (!attach_process(tracer, g_array_index(processes, pid_t, i), error))
			return false;
	return true;
}
