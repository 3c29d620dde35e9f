// The instructions of a process that is being unwound.
#pragma once

#include "archive/code/decode.h"
#include "capture/unwind/architecture.h"

/** Machine code, wherever it is kept. */
struct code {
	const struct architecture *architecture;

	/**
	 * The bytes from @address on: MAX_INSTRUCTION_SIZE or more, unless the code ends sooner.
	 * They last until the next call.
	 */
	struct cursor (*view)(void *user, uint64_t address);
	void *user;
};

static inline bool code_decode(const struct code *code, uint64_t address, struct instruction *out)
{
	struct cursor in = code->view(code->user, address);
	return code->architecture->link == NO_REGISTER
		       ? x86_decode(in, address, code->architecture->word_size == 8, out)
		       : arm64_decode(in, address, out);
}
