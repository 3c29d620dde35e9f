#include "cli/top/job.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/os/file.h"

static void forget(struct job *job)
{
	fd_clear(&job->result);
	fd_clear(&job->messages);
	job->pid = 0;
}

pid_t job_fork(struct job *job)
{
	job->result = fd_open_memory();
	job->messages = fd_open_memory();
	pid_t pid = job->pid = job->result < 0 || job->messages < 0 ? -1 : fork();
	if (pid < 0)
		forget(job);
	else
		setpgid(pid, 0); // out of the reach of the terminal's keys
	if (pid)
		return pid;
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	dup2(job->result, STDOUT_FILENO);
	dup2(job->messages, STDERR_FILENO);
	// The handlers of ncurses would write to the terminal.
	static const int handled[] = { SIGINT, SIGTERM, SIGTSTP, SIGWINCH };
	for (size_t i = 0; i < G_N_ELEMENTS(handled); i++)
		(void)signal(handled[i], SIG_DFL);
	sigset_t none;
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	return 0;
}

static GBytes *content_of(int fd)
{
	g_autoptr(GMappedFile) file = g_mapped_file_new_from_fd(fd, false, NULL);
	return file ? g_mapped_file_get_bytes(file) : g_bytes_new(NULL, 0);
}

bool job_collect(struct job *job, bool waits, int *status, GBytes **result, GBytes **messages)
{
	if (!job->pid || TEMP_FAILURE_RETRY(waitpid(job->pid, status, waits ? 0 : WNOHANG)) <= 0)
		return false;
	*result = content_of(job->result);
	*messages = content_of(job->messages);
	forget(job);
	return true;
}

void job_cancel(struct job *job)
{
	if (!job->pid)
		return;
	kill(-job->pid, SIGKILL);
	TEMP_FAILURE_RETRY(waitpid(job->pid, NULL, 0));
	forget(job);
}
