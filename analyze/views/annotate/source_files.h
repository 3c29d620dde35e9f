// Finds the source files of an annotation, and judges whether each is what was compiled.
#pragma once

#include "analyze/views/annotate/annotate.h"

struct source_files;

/** Adds what it finds to @files, which it makes free its elements. @decoded may be NULL. */
struct source_files *source_files_new(const struct analysis *analysis,
				      const struct profile *decoded,
				      const struct annotation_options *options, GPtrArray *files);
void source_files_free(struct source_files *sources);

/** The file that @object's debuginfo calls @path, or NULL if that is empty. */
struct source_file *source_files_get(struct source_files *sources, uint32_t object,
				     const char *path);

/** Flags @file as a mismatch if it has no code at line @number. */
void source_file_expect_line(struct source_file *file, uint32_t number);

/** Flags @file as a mismatch if it defines the function @name elsewhere than at line @number. */
void source_file_expect_function(struct source_file *file, const char *name, uint32_t number);
