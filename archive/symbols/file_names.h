// Names offsets from the stored files: the cache first, and sandboxes for the rest.
#pragma once

#include "archive/symbols/symbolize.h"

/** The questions of one call of symbolize(). Objects with the same files are resolved as one. */
struct file_names;

struct file_names *file_names_new(struct profile *profile, const struct symbolize_options *options,
				  struct feedback *feedback);
void file_names_free(struct file_names *names);
typedef struct file_names FileNames;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FileNames, file_names_free)

void file_names_ask(struct file_names *names, uint32_t object, uint64_t offset);

/** Resolves all that was asked. */
void file_names_resolve(struct file_names *names);

/** Adds the rows of an answer to the profile, and returns their ids. */
struct frame_name file_names_answer(struct file_names *names, uint32_t object, uint64_t offset);
