// What the readers of .eh_frame share. The layout is that of the Linux Standard Base, "Exception
// Frames".
#pragma once

#include "base/cursor.h"

/** A common information entry. */
struct eh_common {
	uint64_t code_factor, data_factor, return_register;
	uint8_t address_encoding;
	bool has_augmentation;
	bool is_special; // as a signal's frame is
	struct cursor program;
};

/** Reads a signed LEB128 number, as its two's complement. */
uint64_t eh_read_signed(struct cursor *in);

/** Reads a number in the form that @encoding gives, and adds no base to it. */
uint64_t eh_read_number(struct cursor *in, uint8_t encoding, unsigned word_size);

/** @in is at the entry's length. */
bool eh_read_common(struct cursor in, unsigned word_size, struct eh_common *common);
