// Reads a stretch of a file's code from end to end, on x86 and arm64.
#pragma once

#include "archive/code/decode.h"
#include "archive/elf/image.h"

/** Set the first three fields. */
struct sweep {
	const struct elf_image *binary;
	uint64_t next, end; // it stops short of the end at an instruction that it does not know

	uint64_t address; // of the present instruction
	struct instruction instruction;
	const uint8_t *bytes;
	bool falls_through; // the code so far, padding aside, runs on into what follows it
};

static inline bool sweep_next(struct sweep *sweep)
{
	if (sweep->next >= sweep->end)
		return false;
	unsigned machine = sweep->binary->identity->machine;
	struct cursor in = elf_image_bytes_at(sweep->binary, sweep->next);
	struct instruction *instruction = &sweep->instruction;
	if (machine == EM_AARCH64
		    ? !arm64_decode(in, sweep->next, instruction)
		    : (machine != EM_X86_64 && machine != EM_386) ||
			      !x86_decode(in, sweep->next, machine == EM_X86_64, instruction))
		return false;
	sweep->bytes = in.at;
	sweep->address = sweep->next;
	sweep->next += instruction->size;
	// A call that ends a function is one that does not return.
	if (!instruction->is_padding && (instruction->size != 2 || in.at[0] || in.at[1]))
		sweep->falls_through =
			instruction_goes_on(instruction) && !instruction_is_call(instruction);
	return true;
}
