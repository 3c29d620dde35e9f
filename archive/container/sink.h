// Where the members of an archive are written to: a tar on a file or a pipe. One thread at a time.
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/** What to do about a full disk. */
struct sink_room {
	bool (*make)(void *user, uint64_t size); // returns whether it has freed anything
	void *user;
};

/** Writes all of @data, or returns false with errno set. @room may be NULL. */
bool sink_write(int fd, const void *data, size_t size, const struct sink_room *room);

struct member_sink {
	uint64_t size; // so far
	int failure;   // the errno of the first write that failed, after which none is tried

	// Private.
	int fd;
	struct archive *tar;
	const struct sink_room *room;
};

/** Takes @fd. @room, unless it is NULL, must outlive the sink. */
void member_sink_init(struct member_sink *sink, int fd, const struct sink_room *room);

/** An unfinished tar gets no end mark, so that other programs, too, see that it is cut. */
void member_sink_clear(struct member_sink *sink);

/** Nothing of the member is held back. */
void member_sink_put(struct member_sink *sink, const char *name, GBytes *bytes);
void member_sink_finish(struct member_sink *sink);
