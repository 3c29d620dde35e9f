// Unpacks a profile's files into the tree that debuggers expect: each file at its path, and links
// by build ID. docs/reference/archives.md shows the layout.
#pragma once

#include "archive/model/profile.h"
#include "base/feedback.h"

struct extraction_summary {
	unsigned nr_files;
	unsigned nr_damaged; // each has a note
};

/** @folder must be new or empty. Nothing is written outside it. */
bool profile_extract(const struct profile *profile, const char *folder,
		     struct extraction_summary *summary, struct feedback *feedback, GError **error);
