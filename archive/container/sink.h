// Where the members of an archive are written to: a tar on a file or a pipe. One thread at a time.
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

struct member_sink;

/** What to do about a full disk. */
struct sink_room {
	bool (*make)(void *user, uint64_t size); // returns whether it has freed anything
	void *user;
};

/** Writes all of @data, or returns false with errno set. @room may be NULL. */
bool sink_write(int fd, const void *data, size_t size, const struct sink_room *room);

/** Takes @fd. @room, unless it is NULL, must outlive the sink. */
struct member_sink *member_sink_new(int fd, const struct sink_room *room);

/** An unfinished tar gets no end mark, so that other programs, too, see that it is cut. */
void member_sink_free(struct member_sink *sink);

// These return the errno of the first write that failed, or 0. A member has left the process then.
int member_sink_put(struct member_sink *sink, const char *name, GBytes *bytes);
int member_sink_finish(struct member_sink *sink);

/** The bytes written so far. */
uint64_t member_sink_size(const struct member_sink *sink);
