// What has been learnt from the instructions of one file or one JIT function. Following them takes
// microseconds, so each answer is kept.
#pragma once

#include "base/limits.h"
#include "capture/unwind/code/answer.h"

#define LIMIT_STUDY_MEMORY (16 * MIB) // then it starts afresh

#define LIMIT_STUDY_CREDIT 4000000 // instructions that it may read before it has to earn more
#define LIMIT_STUDY_INCOME 500	   // what it earns with each question

struct study;

struct study *study_new(struct code code);
void study_free(struct study *study); // @study may be NULL

/** For other searches, which are charged too. */
const struct code *study_code(const struct study *study);

/** Returns what answer_encode() gave in another process, or NULL. */
typedef GBytes *study_asker(void *user, const struct architecture *architecture,
			    const struct code_question *question);

/** Leaves the questions to @ask, for code that must not be decoded in this process. */
void study_delegate(struct study *study, study_asker *ask, void *user);

// Each answer lasts until the next question. A guess or a reach is NULL while the study has used up
// its credit, so that no file can make every address slow.
const struct guess *study_guess(struct study *study, enum guess_method method, uint64_t address,
				bool is_after_call);
const struct call_site *study_call_site(struct study *study, uint64_t return_address);
const struct reach *study_reach(struct study *study, uint64_t start);
uint64_t study_entry_code_size(struct study *study, uint64_t entry);
