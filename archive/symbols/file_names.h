// Names offsets from the stored files: the cache first, and sandboxes for the rest.
#pragma once

#include "archive/symbols/symbolize.h"
#include "archive/symbols/tail_steps.h"

/** The questions of one call of symbolize(). Objects with the same files are resolved as one. */
struct file_names;

struct file_names *file_names_new(struct profile *profile, const struct symbolize_options *options,
				  struct feedback *feedback);
void file_names_free(struct file_names *names);
typedef struct file_names FileNames;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FileNames, file_names_free)

bool file_names_has_code(const struct file_names *names, uint32_t object);
bool file_names_has_debug_file(const struct file_names *names, uint32_t object);

/** The offsets in its answer can be named without having been asked about. */
void file_names_ask_tail(struct file_names *names, uint32_t object, struct tail_question question);

/** Resolves all that was asked. */
void file_names_resolve(struct file_names *names);

/** Asks about @frames too, resolves all, and fills @answers with what the files say of each. */
void file_names_of_frames(struct file_names *names, const uint32_t *frames, size_t nr_frames,
			  struct frame_name *answers);

/** The @count steps that answer @question. They last as long as @names. */
const struct tail_step *file_names_tail(const struct file_names *names, uint32_t object,
					struct tail_question question, size_t *count);

/** Adds the rows of an answer to the profile, and returns their ids. */
struct frame_name file_names_answer(struct file_names *names, uint32_t object, uint64_t offset);
