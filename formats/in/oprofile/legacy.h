// Reads one session of OProfile's own making.
#pragma once

#include "archive/locate/file_index.h"
#include "formats/in/oprofile/sample_file.h"
#include "formats/in/oprofile/sample_path.h"
#include "formats/in/oprofile/session.h"
#include "formats/in/oprofile/tree.h"

struct legacy {
	struct profile *profile;
	const struct session_options *options;
	struct feedback *feedback;
	const struct tree *tree;
	const char *folder;		// the session's, in the tree
	const struct tree *root;	// of options->root, or NULL
	const struct file_index *index; // of options->import.debug_dirs
	bool use_local_files;

	uint32_t source;
	GHashTable *images; // see images_find()
	GHashTable *mtimes; // a path to the uint64_t that its first sample file gives
	enum {
		TIMES_UNKNOWN,
		TIMES_KEPT,
		TIMES_LOST
	} times; // of the archived binaries
	GPtrArray *remarks;
	GHashTable *places;    // by object
	uint32_t first_object; // those before it are of other sessions too
};

bool legacy_read(struct legacy *session, GError **error);

/** Warns now, and stores the warning for whoever reads the archive. */
void legacy_remark(struct legacy *session, const char *format, ...) G_GNUC_PRINTF(2, 3);

/** What the keys of some sample files lie in. */
struct image {
	uint32_t object;
	uint64_t mtime;
	uint64_t key_base; // is added to a key to give an offset
	bool has_names;
	bool has_other_builds; // under the same path

	// Private.
	// Only the symbols in use become rows.
	struct kallsyms *kallsyms;
	uint64_t kernel_start;
	const struct symbol_list *jit_symbols;
	struct symbol_list
		*own_jit_symbols; // in the image of the .jo file; its regions borrow them
};

GHashTable *images_new(void);

/**
 * Returns the image called @name by @path. The first time, looks for its binary or its symbols.
 * @header is that of a file whose samples or callers lie in the image, or NULL.
 */
struct image *images_find(struct legacy *session, const struct sample_path *path,
			  const struct image_name *name, const struct sample_file *header);

/** The image that an arc from @caller enters. It has no names if it could be of several builds. */
const struct image *images_find_callee(struct legacy *session, const struct sample_path *path,
				       const struct image *caller);

/** The object of an application, which gets no binary unless it is an image too. */
uint32_t images_application(struct legacy *session, const struct sample_path *path);

/** If not, the depth asked for lets one frame stand for all of @image. */
bool image_keeps_addresses(const struct legacy *session, const struct image *image);

/** Returns the frame for a key of @image, adding the symbol that holds it if only we know it. */
uint32_t image_frame(struct legacy *session, const struct image *image, uint64_t key,
		     enum frame_kind kind);

/**
 * Returns the stack of a sampled key, faster than through image_frame(). It must be the first call
 * of either for that offset in the image's object.
 */
uint32_t image_add_leaf(struct legacy *session, const struct image *image, uint64_t key);

/** Whether the profile had that frame at the last call of image_frame(). */
bool image_has_frame(const struct legacy *session, const struct image *image, uint64_t key,
		     enum frame_kind kind);

/** Opens the archived copy of the absolute @path, setting *@name if that is given. Or gives -1. */
int binaries_open_copy(const struct legacy *session, const char *path, char **name);

/** Gives @object its binary and debuginfo, or else a verdict that says why there is none. */
bool binaries_attach(struct legacy *session, uint32_t object, uint64_t mtime);
