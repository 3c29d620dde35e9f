// Puts archives under their names. No file that is being written is displaced, and the file that
// had the name is kept as NAME.old, or as NAME.old.2 and so on where that one must not be lost.
#pragma once

#include "archive/model/profile.h"
#include "base/feedback.h"
#include "base/os/draft.h"

/** What becomes of the file that has the name. */
enum container_save_mode {
	CONTAINER_KEEP_OLD,	 // it is kept, at the cost of an older archive that was
	CONTAINER_KEEP_ORIGINAL, // it is kept, at no other file's cost
	CONTAINER_REPLACE,	 // it is lost, and passes on its mode and owner
};

/** Whether @path is a descriptor, a device or a named pipe, which are written as they are. */
bool container_path_is_stream(const char *path);

/** Returns a descriptor, or -1. A terminal is refused. */
int container_open_stream(const char *path, GError **error);

/** Opens a draft of mode 0600 for @path. Returns a descriptor, or -1. */
int container_open_draft(struct draft *draft, const char *path, GError **error);

/** Fails if another process is writing at the draft's place, and keeps others from it. */
bool container_reserve(struct draft *draft, GError **error);

/** Gives the draft its name. *@kept, unless NULL, is set to where the earlier file is, if any. */
bool container_take_place(struct draft *draft, enum container_save_mode mode, char **kept,
			  GError **error);

/** Whether @path begins as an archive and lacks an end. It compares a few bytes, and no more. */
bool container_is_cut(const char *path);

/** A save in two steps, so that the name is held while its content is made. Starts zeroed. */
struct container_file {
	char *kept; // after the save: where the earlier file is, or NULL

	// Private.
	char *path;
	struct draft draft;
	int fd;
};

/** "-" is standard output. */
bool container_file_open(struct container_file *file, const char *path, GError **error);

/** A file appears complete or not at all, so it may be one that @profile was loaded from. */
bool container_file_save(struct container_file *file, const struct profile *profile,
			 enum container_save_mode mode, struct feedback *feedback, GError **error);

void container_file_clear(struct container_file *file);
typedef struct container_file ContainerFile;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ContainerFile, container_file_clear)

/** Both steps at once. */
bool container_save(const struct profile *profile, const char *path, enum container_save_mode mode,
		    struct feedback *feedback, GError **error);
