// What the two ends of a remote recording say to each other, over one stream in each direction.
// First there are lines, while a shell is at the far end, and then frames: a byte for the kind, the
// size in four bytes with the least first, and that many bytes. Numbers in frames are decimal text.
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/version.h"

/** The relay's first line. Both ends must be of one release. */
#define RELAY_GREETING "ready " OPAR_VERSION

#define MESSAGE_MOST_SIZE (256 * 1024) // twice the longest argument that Linux passes

enum message_kind {
	MESSAGE_BEAT, // from either end, to show that it is still there

	// To the box.
	MESSAGE_ARGUMENT,  // one of the recorder's
	MESSAGE_START,	   // with the milliseconds of silence after which to give up
	MESSAGE_SIGNAL,	   // its number, for the recorder to pass on
	MESSAGE_KEYSTROKE, // likewise, for the command's whole process group, as from a terminal

	// From it.
	MESSAGE_ARCHIVE,
	MESSAGE_OUTPUT,	 // the command's standard output
	MESSAGE_ERRORS,	 // its standard error, and the recorder's
	MESSAGE_SAMPLES, // the archive so far may displace another
	MESSAGE_COUNTS,	 // it is finished, with so many samples and binaries
	MESSAGE_EXIT,	 // the recorder's status, as waitpid() gives it
	NR_MESSAGE_KINDS,
};

struct message {
	enum message_kind kind;
	const char *data; // valid until the inbox is filled again
	uint32_t size;
};

/** One of less than PIPE_BUF bytes is never mixed with another thread's. Sets errno. */
bool message_send(int fd, enum message_kind kind, const void *data, size_t size);
bool message_send_number(int fd, enum message_kind kind, uint64_t number);

/** Whether @message is just @count numbers, with a space between them. */
bool message_numbers(const struct message *message, uint64_t *numbers, unsigned count);

/** How many milliseconds may pass between beats, for an end that gives up after @timeout. */
int message_beat_interval(int timeout);

/** The bytes that have arrived and are not yet taken. Starts zeroed. */
struct inbox {
	bool is_garbled; // what comes next is no frame

	// Private.
	GByteArray *bytes;
	size_t taken;
};

void inbox_add(struct inbox *inbox, const void *data, size_t size);

/** Reads once. Returns false at the end of the stream. */
bool inbox_fill(struct inbox *inbox, int fd);

bool inbox_take_message(struct inbox *inbox, struct message *message);

/** Returns a line without its end, which the caller frees, or NULL. A very long one is split. */
char *inbox_take_line(struct inbox *inbox);

void inbox_clear(struct inbox *inbox);
typedef struct inbox Inbox;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Inbox, inbox_clear)
