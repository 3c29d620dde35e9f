// A folder or a tarball, read by path. A tarball is never unpacked under its members' names.
// Paths are relative, with no slash at either end; "" is the top.
#pragma once

#include "archive/container/input.h"
#include "base/feedback.h"

#define LIMIT_SESSION_FILES 2000000 // in a tarball, or below one session

struct tree;

/** Whether @input begins like a tarball. */
bool tree_is_tarball(const struct input *input);

/** A cut tarball gives its whole members and a note. */
struct tree *tree_new(const struct input *input, struct feedback *feedback, GError **error);
void tree_free(struct tree *tree);
typedef struct tree Tree;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Tree, tree_free)

bool tree_is_cut(const struct tree *tree);

/** Returns the names in @folder, sorted, with a slash after each folder's. It may be empty. */
GPtrArray *tree_list(const struct tree *tree, const char *folder);

/** Lets files below @folder be opened, wherever links have put that. */
void tree_admit(struct tree *tree, const char *folder);

/**
 * Returns a descriptor of a regular file that has the file's mtime, or -1 with errno set. A link
 * that leads out of the tree is not followed, since it may be a stranger's.
 */
int tree_open(const struct tree *tree, const char *path);

/** Opens a file as an input that stays readable after the tree is gone. */
struct input *tree_open_input(const struct tree *tree, const char *path, GError **error);

/** Returns all of a file that tree_list() gave, or NULL. */
GBytes *tree_read(const struct tree *tree, const char *path, uint64_t limit, GError **error);

/** Returns what to call @path in messages. */
char *tree_name(const struct tree *tree, const char *path);

/** Returns @folder/@name without empty or "." parts. */
char *tree_join(const char *folder, const char *name);
