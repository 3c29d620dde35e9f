// What unwinding needs to know about a processor, as data. Registers have their DWARF numbers.
#pragma once

#include "archive/code/decode.h"

#define MAX_REGISTERS 33

struct architecture {
	uint16_t machine; // ELF e_machine
	uint8_t word_size;
	uint8_t nr_registers;
	uint8_t pc, sp, fp;
	uint8_t link;		// where a call leaves its return address; NO_REGISTER: the stack
	uint8_t first_argument; // of a system call
	bool signs_return_addresses; // in their upper bits
	uint8_t nr_sampled;
	uint8_t sampled[MAX_REGISTERS]; // by bit of sample_regs_user
	uint8_t sp_bit;

	uint64_t preserved; // a bit for each register that a call leaves as it was, without sp

	// For a return from signal handlers that has no unwinding rules: in a vdso, or in musl.
	const char *sigreturn_code; // or NULL
	uint8_t sigreturn_size;
	uint16_t sigreturn_registers;	// how far above the stack pointer they were saved
	const uint8_t *sigreturn_order; // by place; NULL if that is by number
};

/** The architecture of a 64- or 32-bit process under a kernel of @uname, or NULL. */
const struct architecture *architecture_find(const char *uname, bool is_32_bit);

/** The sample_regs_user that unwinding wants. */
uint64_t architecture_register_mask(const struct architecture *architecture);
