#include "capture/remote/transport.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.h"
#include "base/os/file.h"
#include "base/os/thread.h"
#include "capture/target/launch.h"

#define TICK 100	 // milliseconds
#define TICKS_TO_EXIT 20 // before each stronger means is used

static void prepare_child(void *old_mask)
{
	setpgid(0, 0);
	(void)signal(SIGXFSZ, SIG_DFL);
	sigprocmask(SIG_SETMASK, old_mask, NULL);
}

bool transport_open(struct transport *transport, char **command, GError **error)
{
	*transport = (struct transport){ .to = -1, .from = -1, .terminal = -1 };
	sigset_t taken;
	launch_take_signals(&taken, &transport->old_mask);
	sigdelset(&taken, SIGCHLD);
	transport->signals = signalfd(-1, &taken, SFD_CLOEXEC | SFD_NONBLOCK);
	if (transport->signals < 0)
		return fail_errno(error, "cannot handle signals");
	g_autoptr(GError) cause = NULL;
	return g_spawn_async_with_pipes(NULL, command, NULL,
					G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD |
						G_SPAWN_LEAVE_DESCRIPTORS_OPEN |
						G_SPAWN_CLOEXEC_PIPES,
					prepare_child, &transport->old_mask, &transport->pid,
					&transport->to, &transport->from, NULL, &cause) ||
	       fail(error, ERROR_NOT_FOUND, "%s", cause->message);
}

void transport_end_login(struct transport *transport)
{
	if (transport->terminal < 0)
		return;
	sigset_t stop, old;
	sigemptyset(&stop);
	sigaddset(&stop, SIGTTOU);
	sigprocmask(SIG_BLOCK, &stop, &old);
	tcsetpgrp(transport->terminal, getpgrp());
	sigprocmask(SIG_SETMASK, &old, NULL);
	fd_clear(&transport->terminal);
}

// The kernel stops a group that uses the terminal from the background.
static bool share_terminal(struct transport *transport, GError **error)
{
	siginfo_t child = { 0 };
	waitid(P_PID, transport->pid, &child, WSTOPPED | WNOHANG);
	if (child.si_pid && child.si_status == SIGTSTP) {
		transport_end_login(transport);
		kill(0, SIGTSTP); // Ctrl-Z was meant for our whole job
	} else if (child.si_pid && child.si_status != SIGSTOP && transport->terminal < 0) {
		// If we are in the background ourselves, this stops us until `fg`.
		transport->terminal = open("/dev/tty", O_RDWR | O_CLOEXEC);
		if (tcsetpgrp(transport->terminal, transport->pid))
			return fail_errno(error, "logging in needs the terminal");
	}
	// Again and again, since the ssh of a jump host may stop itself after its parent.
	if (child.si_pid || transport->terminal >= 0)
		kill(-transport->pid, SIGCONT);
	return true;
}

bool transport_wait(struct transport *transport, int fd, short events, GError **error)
{
	struct pollfd watched[] = { { transport->signals, POLLIN }, { fd, events } };
	while (poll(watched, G_N_ELEMENTS(watched), TICK) <= 0)
		if (!share_terminal(transport, error))
			return false;
	if (!watched[0].revents)
		return true;
	kill(-transport->pid, SIGTERM);
	return fail(error, ERROR_SYSTEM, "interrupted before the recording began");
}

// On a thread, since writing the archive or the command's output may block for long.
static void *beat(void *user)
{
	struct transport *transport = user;
	guint64 interval = (guint64)transport->beat_interval * 1000;
	while (!g_async_queue_timeout_pop(transport->stop_beating, interval))
		message_send(transport->to, MESSAGE_BEAT, NULL, 0);
	return NULL;
}

bool transport_start_beating(struct transport *transport, int interval, GError **error)
{
	fcntl(transport->to, F_SETFL, O_NONBLOCK);
	transport->beat_interval = interval;
	transport->stop_beating = g_async_queue_new();
	transport->beater = thread_start("opar-beat", beat, transport, error);
	if (!transport->beater)
		g_async_queue_unref(transport->stop_beating);
	return transport->beater;
}

void transport_stop_beating(struct transport *transport)
{
	g_async_queue_push(transport->stop_beating, transport);
	g_thread_join(transport->beater);
	g_async_queue_unref(transport->stop_beating);
}

static bool exits_soon(pid_t child)
{
	for (int i = 0; i < 10 * TICKS_TO_EXIT; i++) {
		if (waitpid(child, NULL, WNOHANG))
			return true;
		poll(NULL, 0, TICK / 10);
	}
	return false;
}

void transport_close(struct transport *transport)
{
	static const int means[] = { SIGTERM, SIGKILL };
	fd_clear(&transport->to);
	fd_clear(&transport->from);
	for (size_t i = 0; transport->pid && !exits_soon(transport->pid) && i < G_N_ELEMENTS(means);
	     i++)
		kill(-transport->pid, means[i]);
	transport_end_login(transport);
	inbox_clear(&transport->inbox);
	// Those that have come meanwhile would end the program before it has said what happened.
	for (struct signalfd_siginfo info; read(transport->signals, &info, sizeof(info)) > 0;)
		continue;
	fd_clear(&transport->signals);
	sigprocmask(SIG_SETMASK, &transport->old_mask, NULL);
}
