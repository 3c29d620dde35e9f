// A function that ends by a jump to another leaves no frame. This puts it back into the stacks.
#pragma once

#include "archive/symbols/file_names.h"

/** The distinct pairs of caller and callee in a profile's stacks, and what ran between them. */
struct tail_calls;

/** Puts its questions to @files. */
struct tail_calls *tail_calls_new(struct profile *profile, struct file_names *files);
void tail_calls_free(struct tail_calls *calls);
typedef struct tail_calls TailCalls;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TailCalls, tail_calls_free)

/**
 * Once those are resolved, adds the frames that were left out to the profile, and their struct
 * frame_name to @names, which has one for each frame. @further takes the questions that lead into
 * other objects.
 */
void tail_calls_add_frames(struct tail_calls *calls, struct file_names *further, GArray *names);

/** Puts those frames into the stacks, whose ids change. Doing it all again changes nothing. */
void tail_calls_restore(const struct tail_calls *calls);
