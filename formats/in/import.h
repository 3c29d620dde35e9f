// The files that opar reads: its own archives, and what other profilers write. Each format is one
// file or folder, and one entry in IMPORT_FORMATS.
#pragma once

#include "archive/container/input.h"
#include "archive/container/reader.h"
#include "archive/model/profile.h"
#include "base/dates.h"
#include "base/feedback.h"

/** Where the count of a SystemTap backtrace stands. */
enum count_place {
	COUNT_PLACE_UNKNOWN,
	COUNT_BEFORE,
	COUNT_AFTER,
};

/** The lists are NULL-terminated, or NULL. */
struct import_options {
	char **debug_dirs;   // folders or tarballs in which to look for binaries and debuginfo
	const char *program; // the program of a format that does not name it, such as gmon.out
	const char *symbols; // an `nm` or kallsyms listing, where the program itself is not at hand
	bool no_local_files; // do not look on this machine for the files that the input names
	bool keep_apart; // inputs that say the same of themselves are still sources of their own
	struct date_range window; // of a store, only the pieces that touch it are read

	// For text that can be read in two ways. With 0, the file must tell.
	enum count_place count_place;
	unsigned nr_counts; // at the end of each folded stack: 1 or 2
};

struct importer;

struct import_format {
	const char *name;
	const char *summary;	 // for --help
	bool has_own_file_rules; // it finds binaries itself, so its importer gets no finder
	bool has_side_files;	 // it also looks in the named places for files other than ELF

	/** Judges by content: input->head, or what a folder holds. */
	bool (*recognize)(const struct input *input);

	/**
	 * Adds the input to the profile, which is empty. A cut input gives what is whole, a note
	 * and profile->incomplete. An error names the place and the cause; the caller adds the file
	 * and the format. The input is gone by the time that blobs are read.
	 */
	bool (*read)(struct importer *importer, GError **error);
};

// Tried in this order, so the formats with the weakest signatures are last.
// clang-format off
#define IMPORT_FORMATS(X) \
	X(perf) X(gmon) X(sysprof) X(oprofile) X(valgrind_xml) X(gcov) X(massif) \
	X(callgrind) X(pprof) X(systemtap) X(folded)
// clang-format on

#define X(name) extern const struct import_format import_##name;
IMPORT_FORMATS(X)
#undef X

/** NULL-terminated. */
const struct import_format *const *import_formats(void);

/**
 * Adds @input to @profile: an archive, a store, or a file of any format above. A foreign file that
 * fails adds nothing. @options may be NULL. @summary, unless NULL, is filled for an archive.
 */
bool import_input(struct profile *profile, const struct input *input,
		  const struct import_options *options, struct container_summary *summary,
		  struct feedback *feedback, GError **error);

/** The same for an input that @format has recognized. */
bool import_as(struct profile *profile, const struct import_format *format,
	       const struct input *input, const struct import_options *options,
	       struct feedback *feedback, GError **error);
