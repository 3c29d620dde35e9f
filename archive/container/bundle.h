// Archives that came inside a tarball or a zip file: plain, compressed or unpacked, in any folder
// and beside any other files. Nothing is unpacked under its own name.
#pragma once

#include "archive/container/member_list.h"

/** One archive in a bundle. */
struct bundled {
	char *path;
	struct input *input;	     // a scratch copy, or NULL if it could not be had
	struct member_list *members; // their places in that copy, if the archive was unpacked
	GError *error;		     // why there is no input
	bool is_piece;		     // of a store, whose files lie beside it
};

struct bundle {
	GPtrArray *archives;	   // of struct bundled
	struct input *spool;	   // of all unpacked members, or NULL
	struct member_list *files; // the places in that of the stored files among them
	char *fault;		   // why the bundle could not be read to its end, or NULL
};

/** Whether @input begins as a tar or a zip file does. */
bool bundle_recognize(const struct input *input);

/** Earlier archives that opar had set aside, such as NAME.old, count only if there is no other. */
bool bundle_read(struct bundle *bundle, const struct input *input, GError **error);

void bundle_clear(struct bundle *bundle);
typedef struct bundle Bundle;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Bundle, bundle_clear)
