#include "capture/remote/client.h"

#include <poll.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "archive/container/reader.h"
#include "base/error.h"
#include "base/os/file.h"
#include "base/os/path.h"
#include "capture/record/supervisor/shelf.h"
#include "capture/remote/bootstrap.h"
#include "capture/target/clock.h"

#define PATIENCE (3 * SECOND) // of silence, after which a second signal gives up on the box

struct client {
	const struct record_options *options;
	struct record_result *result;
	struct transport transport;
	struct shelf shelf;
	int archive, timeout;
	int64_t heard; // when the box last said anything
	unsigned nr_signals;
};

static bool fail_garbled(GError **error)
{
	return fail(error, ERROR_INVALID,
		    "the connection is garbled: something else on the box writes to it");
}

static bool take_message(struct client *client, const struct message *message, GError **error)
{
	struct record_result *result = client->result;
	const char *output = client->options->output;
	uint64_t numbers[2];
	switch (message->kind) {
	case MESSAGE_BEAT:
		return true;
	case MESSAGE_ARCHIVE:
		result->bytes += message->size;
		return fd_write_all(client->archive, message->data, message->size) ||
		       fail_errno(error, "cannot write %s", output);
	case MESSAGE_OUTPUT:
	case MESSAGE_ERRORS:
		fd_write_all(message->kind == MESSAGE_ERRORS || path_is_standard_output(output)
				     ? STDERR_FILENO
				     : STDOUT_FILENO,
			     message->data, message->size);
		return true;
	case MESSAGE_SAMPLES:
		shelf_note_samples(&client->shelf, true);
		return true;
	case MESSAGE_COUNTS:
		if (!message_numbers(message, numbers, 2))
			return fail_garbled(error);
		result->nr_samples = numbers[0];
		result->nr_files = numbers[1];
		result->nr_archives = 1;
		return true;
	case MESSAGE_EXIT:
		if (!message_numbers(message, numbers, 1))
			return fail_garbled(error);
		result->wait_status = (int)(numbers[0] & UINT16_MAX);
		return !WIFSIGNALED(result->wait_status) ||
		       fail(error, ERROR_SYSTEM, "the recorder on the box was ended by signal %d",
			    WTERMSIG(result->wait_status));
	default:
		return fail_garbled(error);
	}
}

static bool pass_signals(struct client *client, GError **error)
{
	struct signalfd_siginfo info;
	while (read(client->transport.signals, &info, sizeof(info)) == sizeof(info)) {
		if (client->nr_signals++ && clock_now() - client->heard > PATIENCE)
			return fail(error, ERROR_SYSTEM, "the box does not answer");
		message_send_number(client->transport.to,
				    info.ssi_code == SI_KERNEL ? MESSAGE_KEYSTROKE : MESSAGE_SIGNAL,
				    info.ssi_signo);
	}
	return true;
}

static bool listen_until_exit(struct client *client, GError **error)
{
	struct transport *transport = &client->transport;
	struct pollfd watched[] = { { transport->from, POLLIN }, { transport->signals, POLLIN } };
	for (client->heard = clock_now(); client->result->wait_status < 0;) {
		struct message message;
		if (inbox_take_message(&transport->inbox, &message)) {
			if (!take_message(client, &message, error))
				return false;
			client->heard = clock_now();
			continue;
		}
		if (transport->inbox.is_garbled)
			return fail_garbled(error);
		poll(watched, G_N_ELEMENTS(watched), message_beat_interval(client->timeout));
		if (watched[0].revents && !inbox_fill(&transport->inbox, transport->from))
			return fail(error, ERROR_SYSTEM, "the connection was lost");
		if (watched[0].revents)
			client->heard = clock_now();
		else if (clock_now() - client->heard > client->timeout * MILLISECOND)
			return fail(error, ERROR_SYSTEM,
				    "the box has been silent for %g s; see --link-timeout",
				    client->timeout / 1e3);
		if (!pass_signals(client, error))
			return false;
	}
	return true;
}

static bool converse(struct client *client, const struct remote_options *remote, GError **error)
{
	// If the other end is gone, listening finds that out.
	int to = client->transport.to;
	for (char **argument = remote->arguments; *argument; argument++)
		message_send(to, MESSAGE_ARGUMENT, *argument, strlen(*argument));
	message_send_number(to, MESSAGE_START, client->timeout);
	remote->on_start(client->options);

	if (!transport_start_beating(&client->transport, message_beat_interval(client->timeout),
				     error))
		return false;
	bool ended = listen_until_exit(client, error);
	transport_stop_beating(&client->transport);
	return ended;
}

// The box tells of samples only once they may displace a file, and may not have got that far.
static bool cut_archive_has_samples(const struct client *client)
{
	g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", client->archive);
	if (!g_file_test(path, G_FILE_TEST_IS_REGULAR))
		return false;
	g_autoptr(Input) input = input_open(path, NULL);
	g_autoptr(Profile) profile = profile_new();
	return input && container_load(profile, input, NULL, NULL, NULL) && profile->samples.len;
}

static bool put_away(struct client *client, struct feedback *feedback, GError **error)
{
	struct shelf *shelf = &client->shelf;
	struct record_result *result = client->result;
	if (result->nr_archives)
		shelf_retire(shelf);
	else if (!shelf->holds_samples && cut_archive_has_samples(client))
		shelf_note_samples(shelf, false);
	result->holds_samples = shelf->holds_samples;
	result->is_discarded = shelf->is_discarded;
	return shelf_close(shelf, result->nr_archives || shelf->holds_samples, feedback, error);
}

bool remote_record(const struct remote_options *remote, const struct record_options *options,
		   struct feedback *feedback, struct record_result *result, GError **error)
{
	*result = (struct record_result){ .wait_status = -1 };
	if (options->rotate_time || options->rotate_size)
		return fail(error, ERROR_USAGE,
			    "--rotate needs files on the box; run opar-record there instead");
	g_auto(GStrv) command = transport_command(remote->host, remote->via, error);
	if (!command)
		return false;
	struct client client = { options, result, .shelf.options = options,
				 .timeout = (int)MIN(remote->timeout / MILLISECOND, INT_MAX) };
	const char *path;
	AUTO_CLOSE int archive = client.archive = shelf_create(&client.shelf, &path, error);
	if (archive < 0)
		return false;

	g_autoptr(GError) failure = NULL;
	bool recorded = transport_open(&client.transport, command, &failure) &&
			bootstrap(&client.transport, remote->sudo, &failure) &&
			converse(&client, remote, &failure);
	recorded &= put_away(&client, feedback, recorded ? &failure : NULL);
	transport_close(&client.transport);
	return recorded || fail(error, failure->code, "%s%s", failure->message,
				result->holds_samples ? "; what had arrived is readable" : "");
}
