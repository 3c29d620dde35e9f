#include "capture/remote/relay.h"

#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.h"
#include "base/os/file.h"
#include "capture/remote/channel.h"

#define FIRST_TIMEOUT 60000 // milliseconds, until the other end has named one
#define TIME_TO_HANG_UP 10  // seconds in which the recorder is to tidy up and exit

enum stream {
	STREAM_ARCHIVE,
	STREAM_OUTPUT,
	STREAM_ERRORS,
	STREAM_REPORTS, // whole messages. It ends with the recorder, as no command inherits it.
	NR_STREAMS,
};

struct relay {
	struct inbox inbox;
	int timeout;
	int pipes[NR_STREAMS][2];
	int nothing; // an empty pipe, since a box may lack /dev/null
	char archive_path[32];
	pid_t recorder;
	GMutex reaping; // so that no signal goes to a number that has been given anew
};

static bool receive(struct relay *relay, struct message *message)
{
	while (!inbox_take_message(&relay->inbox, message))
		if (relay->inbox.is_garbled ||
		    TEMP_FAILURE_RETRY(poll(&(struct pollfd){ STDIN_FILENO, POLLIN }, 1,
					    relay->timeout)) <= 0 ||
		    !inbox_fill(&relay->inbox, STDIN_FILENO))
			return false;
	return true;
}

static bool receive_arguments(struct relay *relay, GPtrArray *arguments)
{
	struct message message;
	uint64_t timeout;
	do {
		if (!receive(relay, &message))
			return false;
		if (message.kind == MESSAGE_ARGUMENT)
			g_ptr_array_add(arguments, g_strndup(message.data, message.size));
	} while (message.kind != MESSAGE_START);
	g_ptr_array_add(arguments, NULL);
	if (arguments->len < 2 || !message_numbers(&message, &timeout, 1))
		return false;
	relay->timeout = (int)MIN(timeout, INT_MAX);
	return true;
}

static bool report_samples(void *user, GError **error)
{
	const struct relay *relay = user;
	message_send(relay->pipes[STREAM_REPORTS][1], MESSAGE_SAMPLES, NULL, 0);
	return true;
}

void relay_take_output(struct relay *relay, struct record_options *options)
{
	snprintf(relay->archive_path, sizeof(relay->archive_path), "/proc/self/fd/%d",
		 relay->pipes[STREAM_ARCHIVE][1]);
	options->output = relay->archive_path;
	options->on_samples = report_samples;
	options->user = relay;
}

void relay_report(struct relay *relay, const struct record_result *result)
{
	g_autofree char *text =
		g_strdup_printf("%" PRIu64 " %u", result->nr_samples, result->nr_files);
	message_send(relay->pipes[STREAM_REPORTS][1], MESSAGE_COUNTS, text, strlen(text));
}

G_NORETURN static void run_recorder(struct relay *relay, GPtrArray *arguments, relay_record_fn run)
{
	setpgid(0, 0);
	// Whatever started the shell may have left these ignored, and the command would inherit
	// that.
	static const int signals[] = { SIGINT, SIGTERM, SIGHUP, SIGPIPE };
	for (size_t i = 0; i < G_N_ELEMENTS(signals); i++)
		(void)signal(signals[i], SIG_DFL);
	prctl(PR_SET_PDEATHSIG, SIGHUP);
	for (enum stream stream = 0; stream < NR_STREAMS; stream++)
		close(relay->pipes[stream][0]);
	if (dup2(relay->nothing, STDIN_FILENO) < 0 ||
	    dup2(relay->pipes[STREAM_OUTPUT][1], STDOUT_FILENO) < 0 ||
	    dup2(relay->pipes[STREAM_ERRORS][1], STDERR_FILENO) < 0)
		_exit(1);
	_exit(run((int)arguments->len - 1, (char **)arguments->pdata, relay));
}

static bool start_recorder(struct relay *relay, GPtrArray *arguments, relay_record_fn run)
{
	int ends[2];
	if (pipe2(ends, O_CLOEXEC))
		return false;
	relay->nothing = ends[0];
	close(ends[1]);
	for (enum stream stream = 0; stream < NR_STREAMS; stream++)
		if (pipe2(relay->pipes[stream], O_CLOEXEC))
			return false;
	relay->recorder = fork();
	if (!relay->recorder)
		run_recorder(relay, arguments, run);
	for (enum stream stream = 0; stream < NR_STREAMS; stream++)
		close(relay->pipes[stream][1]);
	return relay->recorder > 0;
}

static void signal_recorder(struct relay *relay, int number, bool as_terminal)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&relay->reaping);
	if (relay->recorder && !as_terminal) {
		kill(relay->recorder, number);
	} else if (relay->recorder) {
		// It leaves the group to its command, which must have the signal only once.
		setpgid(relay->recorder, getpgrp());
		sigqueue(relay->recorder, number, (union sigval){ 0 });
		kill(-relay->recorder, number);
	}
}

/** Returns whether the recorder has exited. */
static bool reap(struct relay *relay, int *status)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&relay->reaping);
	if (relay->recorder && waitpid(relay->recorder, status, WNOHANG))
		relay->recorder = 0;
	return !relay->recorder;
}

// As when a terminal is closed. A command that ignores that runs on, but its recorder does not.
G_NORETURN static void hang_up(struct relay *relay)
{
	static GMutex once;
	g_mutex_lock(&once);
	dup2(relay->nothing, STDOUT_FILENO);
	signal_recorder(relay, SIGHUP, true);
	// Its writes must fail, since the other thread may be stuck and take no more of them.
	for (enum stream stream = 0; stream < STREAM_REPORTS; stream++)
		dup2(relay->nothing, relay->pipes[stream][0]);
	for (int i = 0; i < 10 * TIME_TO_HANG_UP && !reap(relay, NULL); i++)
		g_usleep(G_USEC_PER_SEC / 10);
	signal_recorder(relay, SIGKILL, false);
	_exit(1);
}

static void *obey(void *user)
{
	struct relay *relay = user;
	uint64_t number;
	for (struct message message; receive(relay, &message);)
		if ((message.kind == MESSAGE_SIGNAL || message.kind == MESSAGE_KEYSTROKE) &&
		    message_numbers(&message, &number, 1))
			signal_recorder(relay, (int)number, message.kind == MESSAGE_KEYSTROKE);
	hang_up(relay);
}

/** Passes on what is in the pipe now, and so does not wait for a daemon that holds it open. */
static bool pass_on(struct relay *relay, enum stream stream)
{
	static const enum message_kind kinds[] = { [STREAM_ARCHIVE] = MESSAGE_ARCHIVE,
						   [STREAM_OUTPUT] = MESSAGE_OUTPUT,
						   [STREAM_ERRORS] = MESSAGE_ERRORS };
	char data[64 * 1024];
	int fd = relay->pipes[stream][0], left = 0;
	ioctl(fd, FIONREAD, &left);
	for (ssize_t size; left > 0; left -= (int)size) {
		size = read(fd, data, MIN((size_t)left, sizeof(data)));
		if (size <= 0 || !message_send(STDOUT_FILENO, kinds[stream], data, size))
			return false;
	}
	return true;
}

static bool pass_on_until_end(struct relay *relay)
{
	struct pollfd watched[NR_STREAMS];
	for (enum stream stream = 0; stream < NR_STREAMS; stream++)
		watched[stream] = (struct pollfd){ relay->pipes[stream][0], POLLIN };
	for (ssize_t size = -1; size;) {
		if (!poll(watched, NR_STREAMS, message_beat_interval(relay->timeout)) &&
		    !message_send(STDOUT_FILENO, MESSAGE_BEAT, NULL, 0))
			return false;
		// A report is read first and sent last, so that it follows the bytes that it is
		// about.
		char reports[PIPE_BUF];
		if (watched[STREAM_REPORTS].revents)
			size = read(watched[STREAM_REPORTS].fd, reports, sizeof(reports));
		for (enum stream stream = 0; stream < STREAM_REPORTS; stream++) {
			if (!pass_on(relay, stream))
				return false;
			if (watched[stream].revents & POLLHUP)
				watched[stream].fd = -1;
		}
		if (watched[STREAM_REPORTS].revents && size > 0 &&
		    !fd_write_all(STDOUT_FILENO, reports, size))
			return false;
	}
	return true;
}

bool relay_serve(const char *mark, relay_record_fn run, GError **error)
{
	static struct relay relay = { .timeout = FIRST_TIMEOUT }; // its thread is never joined
	close(RELAY_PROGRAM_FD);
	prctl(PR_SET_NAME, "opar-record");
	(void)signal(SIGPIPE, SIG_IGN);
	(void)signal(SIGCHLD, SIG_DFL);
	dprintf(STDOUT_FILENO, "\n%s " RELAY_GREETING "\n", mark);
	g_autoptr(GPtrArray) arguments = g_ptr_array_new_with_free_func(g_free);
	if (!receive_arguments(&relay, arguments))
		return fail(error, ERROR_INVALID, RELAY_OPTION " is for `opar record --ssh` alone");
	if (!start_recorder(&relay, arguments, run))
		return fail_errno(error, "cannot start the recorder");
	g_thread_unref(g_thread_new("opar-record", obey, &relay));
	if (!pass_on_until_end(&relay))
		hang_up(&relay);
	int status = 0;
	while (!reap(&relay, &status))
		g_usleep(1000);
	message_send_number(STDOUT_FILENO, MESSAGE_EXIT, status);
	return true;
}
