// Questions about what ran between a caller's frame and its callee's, and their answers.
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/** Set in a name's digest, and in no offset that is asked about. Alone, it stands for any name. */
#define TAIL_BY_NAME ((uint64_t)1 << 63)
#define TAIL_ELSEWHERE UINT64_MAX

struct tail_question {
	uint64_t from; // the offset of a return address, or the digest of an exported name
	uint64_t to;   // the callee's offset in the same object, or TAIL_ELSEWHERE
};

enum tail_kind {
	TAIL_NOTHING,
	TAIL_JUMP,     // the value is the offset just after the jump by which a function left
	TAIL_FUNCTION, // it is the offset of a function that left by one of several
	TAIL_IMPORT,   // it is the digest of the name by which the object was left
	TAIL_EXPORT,   // the steps up to the next of these hold if it was entered by that name
};

/** The answer for each callee from @to to @last is a run of these, outermost first. */
struct tail_step {
	struct tail_question question;
	uint64_t last, value;
	uint32_t index, kind;
};

/** Stands for @symbol, up to any "@", in whichever object. */
uint64_t name_digest(const char *symbol);

int tail_questions_compare(const void *a, const void *b);
int tail_steps_compare(const void *a, const void *b);

/** The @count of the sorted @steps that answer @question, or NULL. */
const struct tail_step *tail_steps_find(const GArray *steps, struct tail_question question,
					size_t *count);
