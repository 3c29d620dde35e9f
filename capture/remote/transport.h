// The user's command that leads to a shell on the box, such as ssh. It runs in a process group of
// its own, so that Ctrl-C does not end it, and is lent the terminal if it asks for a password.
#pragma once

#include <signal.h>

#include "capture/remote/message.h"

struct transport {
	int to, from; // its standard input and output
	struct inbox inbox;
	int signals; // a signalfd of those that end a recording, which are blocked meanwhile

	// Private.
	pid_t pid;
	int terminal; // while it is lent
	sigset_t old_mask;
	int beat_interval;
	GThread *beater;
	GAsyncQueue *stop_beating;
};

/** The words of the command for --ssh @host or else --via @via, which the caller frees. */
char **transport_command(const char *host, const char *via, GError **error);

/** Call transport_close() whether or not this fails. */
bool transport_open(struct transport *transport, char **command, GError **error);

/** For the time before the recording: waits for @events on @fd, and fails on a signal. */
bool transport_wait(struct transport *transport, int fd, short events, GError **error);

/** Takes the terminal back, once the box has answered. */
void transport_end_login(struct transport *transport);

/**
 * Sends MESSAGE_BEAT every @interval milliseconds, whatever the caller is doing. From here on,
 * nothing waits for a command that has stopped reading.
 */
bool transport_start_beating(struct transport *transport, int interval, GError **error);
void transport_stop_beating(struct transport *transport);

/** Ends the command if closing its input and output does not. */
void transport_close(struct transport *transport);
