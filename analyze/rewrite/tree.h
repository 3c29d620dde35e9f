// Writes files with names from a stranger below one folder. No name leads out of it: ".." stops at
// the top, links are never followed, and nothing that exists is replaced.
#pragma once

#include "archive/model/profile.h"

/** Opens the folder @path, making it if need be, and fails unless it is empty. Returns -1 then. */
int tree_create(const char *path, GError **error);

/** Returns @name as an absolute path without dots, the folder being its root. */
char *tree_path(const char *name);

/** Creates a file at the tree_path() @path and returns its descriptor, or -1 with errno set. */
int tree_create_file(int tree, const char *path, unsigned mode);

/** Makes @path a relative link to @target, both from tree_path(). Sets errno on failure. */
bool tree_link(int tree, const char *path, const char *target);

void tree_remove_file(int tree, const char *path);

/** Whether @cause, an errno, says that the name is taken or unusable, as opposed to the disk. */
bool tree_name_is_at_fault(int cause);
