// A file that is written beside its place and takes it only when whole. A signal that ends the
// program removes it. Only one may be open at a time.
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

/** A zeroed one is not open. */
struct draft {
	char *path;
};

/** Returns a descriptor, which the caller closes, or -1 with errno set. */
int draft_open(struct draft *draft, const char *place, mode_t mode);

/** Returns false with errno set. */
bool draft_rename(struct draft *draft, const char *place);

/** Removes the file unless it has been renamed. */
void draft_clear(struct draft *draft);
typedef struct draft Draft;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Draft, draft_clear)
