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
#include "base/os/thread.h"
#include "capture/remote/message.h"
#include "capture/target/clock.h"

#define FIRST_TIMEOUT 60000	      // milliseconds, until the other end has named one
#define TIME_TO_HANG_UP (10 * SECOND) // in which the recorder is to tidy up and exit
#define PATIENCE (2 * SECOND) // after a signal, until another abandons what is still to be sent
#define TICK 20		      // milliseconds

enum stream {
	STREAM_ARCHIVE,
	STREAM_OUTPUT,
	STREAM_ERRORS,
	STREAM_REPORTS, // whole messages. It ends with the recorder, as no command inherits it.
	NR_STREAMS,
};

// What the connection has not yet taken waits here. Otherwise a slow one would hold up the recorder
// whenever that stores a large file, and samples would be lost.
static const struct {
	enum message_kind kind;
	int most_waiting;
} carried[STREAM_REPORTS] = {
	[STREAM_ARCHIVE] = { MESSAGE_ARCHIVE, 64 * MIB },
	[STREAM_OUTPUT] = { MESSAGE_OUTPUT, MIB },
	[STREAM_ERRORS] = { MESSAGE_ERRORS, MIB },
};

struct parcel {
	enum stream stream; // NR_STREAMS after the last
	int size;
	char data[];
};

struct relay {
	struct inbox inbox;
	int timeout;
	int pipes[NR_STREAMS][2];
	int nothing; // an empty pipe, since a box may lack /dev/null
	char archive_path[32];
	GAsyncQueue *parcels;
	_Atomic int waiting[NR_STREAMS]; // bytes among them
	pid_t recorder;
	int status;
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
	G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&relay->reaping);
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
static bool reap(struct relay *relay)
{
	G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&relay->reaping);
	if (relay->recorder && waitpid(relay->recorder, &relay->status, WNOHANG))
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
	// Its writes must fail, since there may be no room for more of them.
	for (enum stream stream = 0; stream < STREAM_REPORTS; stream++)
		dup2(relay->nothing, relay->pipes[stream][0]);
	for (int64_t end = clock_now() + TIME_TO_HANG_UP; !reap(relay) && clock_now() < end;)
		poll(NULL, 0, TICK);
	signal_recorder(relay, SIGKILL, false);
	_exit(1);
}

static void *obey(void *user)
{
	struct relay *relay = user;
	int64_t first = 0;
	for (struct message message; receive(relay, &message);) {
		uint64_t number;
		if ((message.kind != MESSAGE_SIGNAL && message.kind != MESSAGE_KEYSTROKE) ||
		    !message_numbers(&message, &number, 1))
			continue;
		first = first ?: clock_now();
		if (reap(relay) && clock_now() - first > PATIENCE)
			break;
		signal_recorder(relay, (int)number, message.kind == MESSAGE_KEYSTROKE);
	}
	hang_up(relay);
}

static bool send_parcel(struct relay *relay, const struct parcel *parcel)
{
	if (!parcel)
		return message_send(STDOUT_FILENO, MESSAGE_BEAT, NULL, 0);
	relay->waiting[parcel->stream] -= parcel->size;
	return parcel->stream == STREAM_REPORTS
		       ? fd_write_all(STDOUT_FILENO, parcel->data, parcel->size)
		       : message_send(STDOUT_FILENO, carried[parcel->stream].kind, parcel->data,
				      parcel->size);
}

static void *send_parcels(void *user)
{
	struct relay *relay = user;
	guint64 interval = (guint64)message_beat_interval(relay->timeout) * 1000;
	for (;;) {
		g_autofree struct parcel *parcel =
			g_async_queue_timeout_pop(relay->parcels, interval);
		if (parcel && parcel->stream == NR_STREAMS)
			return NULL;
		if (!send_parcel(relay, parcel))
			hang_up(relay);
	}
}

/** Takes what is in the pipe now, and so does not wait for a daemon that holds it open. */
static struct parcel *take_parcel(struct relay *relay, enum stream stream)
{
	int fd = relay->pipes[stream][0], size = 0;
	if (ioctl(fd, FIONREAD, &size) || !size)
		return NULL;
	size = MIN(size, MESSAGE_MOST_SIZE);
	g_autofree struct parcel *parcel = g_malloc(sizeof(*parcel) + size);
	parcel->stream = stream;
	parcel->size = (int)read(fd, parcel->data, size);
	if (parcel->size <= 0)
		return NULL;
	relay->waiting[stream] += parcel->size;
	return g_steal_pointer(&parcel);
}

// A command may have enlarged its pipe, so that one parcel does not empty it.
static void empty_pipe(struct relay *relay, enum stream stream)
{
	int left = 0;
	ioctl(relay->pipes[stream][0], FIONREAD, &left);
	for (struct parcel *parcel; left > 0 && (parcel = take_parcel(relay, stream));) {
		left -= parcel->size;
		g_async_queue_push(relay->parcels, parcel);
	}
}

static void gather_parcels(struct relay *relay)
{
	bool has_ended[NR_STREAMS] = { 0 };
	while (!has_ended[STREAM_REPORTS]) {
		struct pollfd watched[NR_STREAMS];
		int timeout = -1;
		for (enum stream stream = 0; stream < NR_STREAMS; stream++) {
			bool is_full = stream < STREAM_REPORTS &&
				       relay->waiting[stream] >= carried[stream].most_waiting;
			int fd = is_full || has_ended[stream] ? -1 : relay->pipes[stream][0];
			watched[stream] = (struct pollfd){ fd, POLLIN };
			timeout = is_full ? TICK : timeout;
		}
		poll(watched, NR_STREAMS, timeout);
		// A report is taken first and sent last, so that it follows what it is about.
		bool has_news = watched[STREAM_REPORTS].revents;
		struct parcel *reports = has_news ? take_parcel(relay, STREAM_REPORTS) : NULL;
		for (enum stream stream = 0; stream < NR_STREAMS; stream++) {
			if (stream < STREAM_REPORTS && (has_news || watched[stream].revents))
				empty_pipe(relay, stream);
			has_ended[stream] |= watched[stream].revents == POLLHUP;
		}
		if (reports)
			g_async_queue_push(relay->parcels, reports);
	}
	struct parcel *last = g_new(struct parcel, 1);
	last->stream = NR_STREAMS;
	g_async_queue_push(relay->parcels, last);
}

/** After the greeting, the other end understands only messages. Returns false. */
static bool tell_of_failure(const GError *error)
{
	g_autofree char *text = g_strdup_printf("opar: %s\n", error->message);
	message_send(STDOUT_FILENO, MESSAGE_ERRORS, text, strlen(text));
	message_send_number(STDOUT_FILENO, MESSAGE_EXIT, W_EXITCODE(EXIT_FAILURE, 0));
	return false;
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
	if (!start_recorder(&relay, arguments, run)) {
		fail_errno(error, "cannot start the recorder");
		return tell_of_failure(*error);
	}
	relay.parcels = g_async_queue_new();
	g_autoptr(GThread) listener = thread_start("opar-record", obey, &relay, error);
	GThread *sender =
		listener ? thread_start("opar-record", send_parcels, &relay, error) : NULL;
	if (!sender) {
		signal_recorder(&relay, SIGKILL, false);
		return tell_of_failure(*error);
	}
	gather_parcels(&relay);
	g_thread_join(sender);
	while (!reap(&relay))
		poll(NULL, 0, 1);
	// After a hang-up this fails, and the thread that has begun that must see it through.
	if (!message_send_number(STDOUT_FILENO, MESSAGE_EXIT, relay.status))
		hang_up(&relay);
	return true;
}
