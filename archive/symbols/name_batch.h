// The names of some offsets of one object, as bytes: a sandbox's reply, and the content of the
// cache.
//
// A sandbox collects them in a profile of its own. Its frames are the answers, its remarks are
// notes for the user, and no row has an object. The bytes are in this build's layout.
#pragma once

#include "archive/symbols/symbolize.h"
#include "archive/symbols/tail_steps.h"

/** As the source of a remark, says that the batch is not to be cached. */
#define REMARK_PASSING_FAULT 1

/** Appends the rows of @names, and any @steps (of struct tail_step), to @out as one batch. */
void name_batch_write(const struct profile *names, const GArray *steps, GByteArray *out);

/** The batches of one object. Rows reach a profile only when an answer needs them. */
struct name_set;

struct name_set *name_set_new(void);
void name_set_free(struct name_set *set);
typedef struct name_set NameSet;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(NameSet, name_set_free)

/** Adds a run of batches, checking every id. If any is malformed, adds none and returns false. */
bool name_set_add(struct name_set *set, GBytes *batches);

bool name_set_has_passing_fault(const struct name_set *set);

bool name_set_has(const struct name_set *set, uint64_t offset);

/** As tail_steps_find(). */
const struct tail_step *name_set_tail(const struct name_set *set, struct tail_question question,
				      size_t *count);

/** Adds the rows that name @offset to @profile, as those of @object, and returns their ids. */
struct frame_name name_set_import(struct name_set *set, uint64_t offset, struct profile *profile,
				  uint32_t object);

/** Passes on the notes about @object, and adds its load segments @with_segments. */
void name_set_describe(const struct name_set *set, struct profile *profile, uint32_t object,
		       bool with_segments, struct feedback *feedback);
