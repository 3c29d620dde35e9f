// Decodes machine code with capstone, in the sandbox.
#pragma once

#include "analyze/views/annotate/annotate.h"
#include "archive/code/decode.h"
#include "archive/symbols/object_contents.h"

#define UNDECODABLE "(undecodable)"

struct decode_range {
	uint64_t offset, size; // in the object
	uint64_t address;      // of the first byte
	bool first_only;       // decode one instruction
};

struct disassembled {
	uint64_t offset, address;
	uint32_t size;
	bool has_target;
	uint64_t target;	  // the address of a direct jump or call
	const char *bytes, *text; // clean
};

/**
 * Appends the instructions of @ranges to @instructions, with their texts kept in @strings. Ranges
 * are cut to the code that there is. Every byte of one is in an instruction, if only an UNDECODABLE
 * one.
 */
bool disassemble(const struct object_code *code, const GArray *ranges, enum assembly_syntax syntax,
		 GArray *instructions, GStringChunk *strings, struct feedback *feedback,
		 GError **error);
