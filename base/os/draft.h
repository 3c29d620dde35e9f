// A file that is written beside its place and takes it later. It is locked for as long as it is
// open, under either name, and no draft takes the place of a file that is locked.
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

/** A zeroed one is not open. */
struct draft {
	char *place;
	char *path; // NULL once it is in its place, or has been left

	// Private.
	int lock, reserved;
};

/** Chooses the file's name, but does not make it. */
void draft_name(struct draft *draft, const char *place);

/**
 * Has a signal that ends the program remove the file. It holds for one draft at a time, and comes
 * before draft_open(), so that no signal falls between the two.
 */
void draft_remove_on_signal(const struct draft *draft);

// The following set errno when they fail: to EBUSY if another process is writing at the place.

/** Makes the file that was named. Returns a descriptor, which the caller closes, or -1. */
int draft_open(struct draft *draft, mode_t mode);

/** Keeps other drafts from the file that is at the place, if there is one. */
bool draft_reserve(struct draft *draft);

/** Whether the file at the place is still the one that was reserved. */
bool draft_is_reserved(const struct draft *draft);

/** Takes the place if nothing is there. Otherwise errno is EEXIST. */
bool draft_fill(struct draft *draft);

/** Takes the place. What is there is renamed to @keep_as, or is lost if that is NULL. */
bool draft_replace(struct draft *draft, const char *keep_as);

/** Lets the file stay where it is. */
void draft_leave(struct draft *draft);

/** Removes the file unless it is in its place or has been left. */
void draft_clear(struct draft *draft);

/** Keeps drafts from the file @fd for as long as that is open. */
bool draft_lock(int fd);

/** Whether a draft is at @path, or has reserved it. */
bool draft_is_at(const char *path);
