// The machine code in an object's stored files.
// The files are parsed in the sandbox, and chosen as symbolize() chooses them.
#pragma once

#include "archive/model/profile.h"
#include "base/feedback.h"

/** Machine code, in which an object's offset N is at bytes[N - first_offset], modulo 2^64. */
struct object_code {
	GBytes *bytes; // the caller's to release
	uint64_t first_offset;
	uint32_t machine; // ELF e_machine
	bool is_64_bit, big_endian;
};

/** Gets the code of a file, a vdso, a kernel or a module. ERROR_NOT_FOUND if none is stored. */
bool object_read_code(const struct profile *profile, uint32_t object, struct feedback *feedback,
		      struct object_code *code, GError **error);
