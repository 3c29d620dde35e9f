// The host runs the command, which shares its terminal, and takes the signals.
#include "capture/remote/transport.h"

#include <poll.h>

#include "base/error.h"
#include "base/os/file.h"
#include "base/os/wasm/host.h"

bool transport_open(struct transport *transport, char **command, GError **error)
{
	int fds[] = { -1, -1, -1 };
	int failure = host_link_open(command, fds);
	*transport = (struct transport){ .to = fds[0], .from = fds[1], .signals = fds[2] };
	return !failure ||
	       fail(error, ERROR_NOT_FOUND, "cannot run %s: %s", command[0], g_strerror(-failure));
}

void transport_end_login(struct transport *transport)
{
	host_link_logged_in();
}

bool transport_wait(struct transport *transport, int fd, short events, GError **error)
{
	struct pollfd watched[] = { { transport->signals, POLLIN }, { fd, events } };
	poll(watched, G_N_ELEMENTS(watched), -1);
	return !watched[0].revents ||
	       fail(error, ERROR_SYSTEM, "interrupted before the recording began");
}

bool transport_start_beating(struct transport *transport, int interval, GError **error)
{
	static const uint8_t beat[] = { MESSAGE_BEAT, 0, 0, 0, 0 };
	host_link_repeat(beat, sizeof(beat), interval);
	return true;
}

void transport_stop_beating(struct transport *transport)
{
	host_link_repeat(NULL, 0, 0);
}

void transport_close(struct transport *transport)
{
	fd_clear(&transport->to);
	fd_clear(&transport->from);
	fd_clear(&transport->signals);
	inbox_clear(&transport->inbox);
	host_link_close();
}
