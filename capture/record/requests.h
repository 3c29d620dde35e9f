// The worker's side of its requests to the supervisor. Safe to use from several threads.
#pragma once

#include "archive/locate/file_opener.h"
#include "capture/record/protocol.h"

struct requests;

struct requests *requests_new(int channel);
void requests_free(struct requests *requests);

/**
 * Returns the descriptor that came with the reply, or -1 with errno set. @path, which may be NULL,
 * completes @request. The caller frees *@reply, whose text ends with three NULs; @reply may be
 * NULL.
 */
int requests_ask(struct requests *requests, struct request *request, const char *path,
		 struct reply **reply);

/** Returns all of the file that is asked for, followed by a NUL that is not counted; or NULL. */
GBytes *requests_read(struct requests *requests, struct request *request, const char *path);

/** Likewise for a file of structs of @size bytes. */
GArray *requests_read_array(struct requests *requests, struct request *request, size_t size);

/** Opens a file of the kernel's, or one that the user named. */
const struct file_opener *requests_system_opener(struct requests *requests);

/** Reads such a file, as requests_read() does. */
GBytes *requests_read_system(struct requests *requests, const char *path);

/** A claim on one of the supervisor's views, in which the names that a target chose are opened. */
struct held_view {
	struct file_opener opener;
	bool is_guess;

	// Private.
	struct requests *requests;
	uint32_t id;
	unsigned nr_users;
};

struct held_view *held_view_new(struct requests *requests, uint32_t id, bool is_guess);

/** These two allow NULL. */
struct held_view *held_view_ref(struct held_view *view);
void held_view_unref(struct held_view *view);
