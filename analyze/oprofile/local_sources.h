// What opannotate may do with this machine's source files. A session may be anyone's, so its paths
// open nothing. A file is read where it was compiled only if the profiled binary is still in its
// place here, and that copy's own debuginfo names the file.
#pragma once

#include "analyze/views/annotate/annotate.h"

struct op_local_sources;

struct op_local_sources *op_local_sources_new(const struct analysis *analysis);
void op_local_sources_free(struct op_local_sources *sources);
typedef struct op_local_sources OpLocalSources;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(OpLocalSources, op_local_sources_free)

/** For annotation_options.vouches, with a struct op_local_sources for @user. */
bool op_local_sources_vouch(uint32_t object, const char *path, bool *is_stale, void *user);

/** From the best to the worst. */
enum op_source_fit {
	FIT_GOOD,	// nothing speaks against its lines
	FIT_NEWER_COPY, // it lies elsewhere, so its time tells nothing
	FIT_MISSING,
	FIT_MODIFIED, // the file that was compiled has been written or replaced since
	FIT_MISMATCH, // its checksum or its text is not what the debuginfo describes
};

/** Whether the lines of @file, which may be NULL, are those that @object was built from. */
enum op_source_fit op_source_fit(const struct analysis *analysis, const struct source_file *file,
				 uint32_t object);
