// Finds the static opar-record for a box among this installation's files.
#pragma once

#include <glib.h>

/** @machine is what `uname -m` says there. Returns the program's bytes, or NULL. */
GBytes *recorders_find(const char *machine, GError **error);
