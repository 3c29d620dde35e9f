// Finds the processes that have a name, by looking in /proc, which takes no privilege and watches
// nobody else. Newborn ones are looked at often, since most take their name at once; the rest in
// turn.
#pragma once

#include "capture/target/target.h"

struct named_process {
	pid_t pid;
	int64_t since; // it did not have the name before this time
};

struct name_search;

/** @name must last. */
struct name_search *name_search_new(const char *name, GError **error);
void name_search_free(struct name_search *search);

/** Looks at every process. Returns those that have the name, as pid_t, and else sets a @hint. */
GArray *name_search_all(struct name_search *search, char **hint);

/** Does a small, bounded piece of looking. Returns a struct named_process for each that is new. */
GArray *name_search_step(struct name_search *search, int64_t now);
