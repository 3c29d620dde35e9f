// A session may be anyone's, so its paths open nothing. A source is read where it was compiled only
// if the profiled binary is still in its place here, and that copy's own debuginfo names the file.
#pragma once

#include <sys/types.h>

#include "analyze/analysis.h"

/** This machine's copy of one object, if it has one. */
struct witness *witness_new(const struct analysis *analysis, uint32_t object);
void witness_free(void *data);

/** Whether it names @path, a file of @owner, at a frame of the analysis or of @decoded (or NULL).
 */
bool witness_vouches(struct witness *witness, const struct profile *decoded, const char *path,
		     uid_t owner);
