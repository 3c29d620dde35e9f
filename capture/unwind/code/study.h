// What has been learnt from the instructions of one file or one JIT function. Following them takes
// microseconds, so each answer is kept.
#pragma once

#include "base/limits.h"
#include "capture/unwind/code/calls.h"
#include "capture/unwind/code/guess.h"

#define LIMIT_STUDY_MEMORY (16 * MIB) // then it starts afresh

#define LIMIT_STUDY_CREDIT 4000000 // instructions that it may read before it has to earn more
#define LIMIT_STUDY_INCOME 500	   // what it earns with each question

struct study;

struct study *study_new(struct code code);
void study_free(struct study *study); // @study may be NULL

/** For other searches, which are charged too. */
const struct code *study_code(const struct study *study);

// Each answer lasts until the next question. A guess or a reach is NULL while the study has used up
// its credit, so that no file can make every address slow.
const struct guess *study_guess(struct study *study, enum guess_method method, uint64_t address,
				bool is_after_call);
const struct call_site *study_call_site(struct study *study, uint64_t return_address);
const struct reach *study_reach(struct study *study, uint64_t start);
