// The questions that unwinding asks of instructions, and answers that can come from another
// process.
#pragma once

#include "capture/unwind/code/calls.h"
#include "capture/unwind/code/guess.h"

// Lower kinds are guesses: twice the method, and one more after a call.
enum {
	QUESTION_CALL_SITE = 2 * NR_GUESS_METHODS,
	QUESTION_REACH,
	QUESTION_ENTRY_CODE_SIZE,
};

struct code_question {
	uint64_t address, kind;
};

/** Apart from its question, a zeroed one says that nothing is known. */
struct answer {
	struct code_question question;
	uint32_t cost; // instructions that were read
	union {
		struct guess guess;
		struct call_site site;
		struct reach *reach;
		uint64_t entry_code_size;
	};
};

void answer_find(struct answer *answer, const struct code *code);
void answer_clear(struct answer *answer);
size_t answer_memory(const struct answer *answer);

void answer_encode(const struct answer *answer, GByteArray *out);

/** @in is not trusted. Whatever it holds, @answer is safe to use. */
void answer_decode(struct answer *answer, struct cursor in,
		   const struct architecture *architecture);
