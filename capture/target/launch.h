// Starts a command and holds it just before exec, so that events can be attached to it first.
#pragma once

#include <glib.h>
#include <signal.h>
#include <stdbool.h>
#include <sys/types.h>
#include <sys/wait.h>

struct launch {
	pid_t pid; // 0 before the start and once it has been waited for

	// Private.
	int gate;
	const char *name;
};

/**
 * Forks. The command gets the caller's present signal mask, dispositions and limits, so call this
 * before changing those. With @output_to_stderr its standard output is our standard error.
 */
bool launch_hold(struct launch *launch, char *const *argv, bool output_to_stderr, GError **error);

/** Lets it exec, and fails if it could not. The caller then waits for launch->pid. */
bool launch_release(struct launch *launch, GError **error);

/** Ends a command that was never released. A zeroed launch is allowed. */
void launch_clear(struct launch *launch);
typedef struct launch Launch;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Launch, launch_clear)

/**
 * Blocks the signals that end a run, and SIGCHLD, and gives them in @taken. From here on a write
 * that fails is an error to report, after which the command is still waited for.
 */
void launch_take_signals(sigset_t *taken, sigset_t *old_mask);

/** Passes a signal with the si_code @origin on to @command, unless that is 0. */
void launch_pass_signal(pid_t command, int number, int origin);

/** The exit status that a shell gives for what waitpid() said. */
static inline int launch_exit_status(int wait_status)
{
	return WIFSIGNALED(wait_status) ? 128 + WTERMSIG(wait_status) : WEXITSTATUS(wait_status);
}
