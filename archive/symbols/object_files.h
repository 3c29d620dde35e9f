// Chooses among the files that a profile links to one object, and maps offsets to their addresses.
#pragma once

#include "archive/elf/image.h"
#include "archive/model/object_facts.h"
#include "base/feedback.h"

struct object_files {
	const struct profile *profile;
	const struct object *object;
	const struct object_facts *facts;
	struct feedback *notes; // their texts continue "PATH: "
	unsigned nr_threads;

	// Each may be NULL, and they may be the same file.
	struct elf_image *code;	 // has the instructions
	struct elf_image *names; // is the richest in names
	bool some_unread;	 // which may be a passing fault

	GArray *candidates; // private
};

/** Whether the profile has any file that could name the object's code. */
bool object_has_files(const struct object_facts *facts);

/** Reads the files into memory, without parsing them. It may have to open the archive. */
void object_files_read(struct object_files *files);

/** Sets the second part of @files. A file that is damaged or of another build costs a note. */
void object_files_choose(struct object_files *files);
void object_files_clear(struct object_files *files);

/** Parses the files of one role. The array belongs to the caller, the images to @files. */
GPtrArray *object_files_load(struct object_files *files, enum link_role role);

/** The dwz file that files->names refers to, or NULL. */
struct elf_image *object_files_load_dwz(struct object_files *files);

/** Whether object_files_segments() has to guess, for want of the binary and its recorded layout. */
bool object_files_lack_layout(const struct object_files *files);

/**
 * Returns the struct load_segment rows that map the object's offsets to addresses, modulo 2^64.
 * @kernel_start is the address of _stext, or 0.
 */
GArray *object_files_segments(const struct object_files *files, uint64_t kernel_start);
