// The names of the files in places that the user named. No file is opened, so the recorder can do
// this with its privileges and leave all reading for later.
#pragma once

#include <glib.h>

#include "base/feedback.h"

struct listed_file {
	char *name;	   // absolute
	const char *path;  // the end of name below its folder, or NULL if the file is the place
	const char *place; // as the user gave it
};

/** Returns an array of struct listed_file, or NULL. @places is NULL-terminated, or NULL. */
GArray *file_listing_new(char *const *places, struct feedback *feedback, GError **error);
