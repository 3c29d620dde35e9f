#include "capture/target/launch.h"

#include <errno.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.h"
#include "base/os/file.h"

// The child sends one byte through the gate when it is ready, and gets one that means go. What
// comes back then is exec's errno, or else the end of the file.
G_NORETURN static void run_child(int gate, char *const *argv, bool output_to_stderr)
{
	// Under Yama only ancestors may trace, and the timer sampler's tracer is a sibling.
	prctl(PR_SET_PTRACER, getppid());
	char go;
	send(gate, "", 1, MSG_NOSIGNAL);
	if (TEMP_FAILURE_RETRY(read(gate, &go, 1)) == 1) {
		prctl(PR_SET_PTRACER, 0UL);
		if (output_to_stderr)
			dup2(STDERR_FILENO, STDOUT_FILENO);
		execvp(argv[0], argv);
		int cause = errno;
		send(gate, &cause, sizeof(cause), MSG_NOSIGNAL);
	}
	_exit(127);
}

static bool fail_to_run(const char *name, int cause, GError **error)
{
	if (cause == ENOENT)
		return fail(
			error, ERROR_NOT_FOUND,
			"cannot run %s: command not found; check its name, PATH and any #! line",
			name);
	errno = cause;
	return fail_errno(error, "cannot run %s", name);
}

bool launch_hold(struct launch *launch, char *const *argv, bool output_to_stderr, GError **error)
{
	// A mistyped name is caught here, before the caller has replaced any output file.
	g_autofree char *program = g_find_program_in_path(argv[0]);
	if (!program)
		return fail_to_run(argv[0],
				   strchr(argv[0], '/') && !access(argv[0], F_OK) ? EACCES : ENOENT,
				   error);
	int ends[2];
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
		return fail_errno(error, "cannot start %s", argv[0]);
	AUTO_CLOSE int ours = ends[0];
	AUTO_CLOSE int theirs = ends[1];
	pid_t pid = fork();
	if (pid < 0)
		return fail_errno(error, "cannot start %s", argv[0]);
	if (!pid) {
		close(ours);
		run_child(theirs, argv, output_to_stderr);
	}
	fd_clear(&theirs);
	char ready;
	(void)!TEMP_FAILURE_RETRY(read(ours, &ready, 1));
	*launch = (struct launch){ .pid = pid, .gate = fd_steal(&ours), .name = argv[0] };
	return true;
}

bool launch_release(struct launch *launch, GError **error)
{
	int cause = 0;
	send(launch->gate, "", 1, MSG_NOSIGNAL);
	if (TEMP_FAILURE_RETRY(read(launch->gate, &cause, sizeof(cause))) <= 0) {
		fd_clear(&launch->gate);
		return true;
	}
	launch_clear(launch);
	return fail_to_run(launch->name, cause, error);
}

void launch_clear(struct launch *launch)
{
	if (!launch->pid || launch->gate < 0)
		return;
	// Another child may have inherited the gate, so closing it would not be enough.
	shutdown(launch->gate, SHUT_RDWR);
	fd_clear(&launch->gate);
	TEMP_FAILURE_RETRY(waitpid(launch->pid, NULL, 0));
	launch->pid = 0;
}

void launch_take_signals(sigset_t *taken, sigset_t *old_mask)
{
	(void)signal(SIGPIPE, SIG_IGN);
	(void)signal(SIGXFSZ, SIG_IGN);
	(void)signal(SIGCHLD, SIG_DFL); // ignored, it would discard the command's status
	sigemptyset(taken);
	sigaddset(taken, SIGINT);
	sigaddset(taken, SIGTERM);
	sigaddset(taken, SIGCHLD);
	// A blocked signal is delivered even if ignored, which would undo nohup.
	struct sigaction hangup;
	if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN)
		sigaddset(taken, SIGHUP);
	sigprocmask(SIG_BLOCK, taken, old_mask);
}

void launch_pass_signal(pid_t command, int number, int origin)
{
	// What the terminal sends has reached the command already. So has what is queued: that is
	// how the relay of a remote recording stands in for a terminal.
	if (command && origin != SI_KERNEL && origin != SI_QUEUE)
		kill(command, number);
}
