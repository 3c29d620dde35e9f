// A copy of a thread's Python frames: a run of items, the innermost first, in the machine's byte
// order and not aligned. It has all that naming takes, so it holds whatever the process does later.
#pragma once

#include <stdint.h>

#define LIMIT_PYTHON_FRAMES 4096
#define LIMIT_PYTHON_COPY (256 * 1024) // bytes
#define LIMIT_PYTHON_NAME 512
#define LIMIT_PYTHON_PATH 2048
#define LIMIT_PYTHON_LINES (16 * 1024)

#define PYTHON_NR_SLOTS 64

enum python_item_flag {
	PYTHON_HAS_CODE = 1 << 0,     // its texts follow, and its slot has them from here on
	PYTHON_REPEATS = 1 << 1,      // the code that its slot has
	PYTHON_SAME_FILE = 1 << 2,    // as the last item that had code
	PYTHON_IS_ENTRY = 1 << 3,     // the outermost in one call of the interpreter's loop
	PYTHON_IS_OUTERMOST = 1 << 4, // without this, the copy was cut
	PYTHON_IS_BROKEN = 1 << 5,    // what should have been a frame is none, and the copy ends
};

struct python_text {
	uint16_t size;
	uint8_t width; // bytes a character; 0 if it could not be read
	uint8_t is_cut;
};

/** The name, the file's name and the start of the table of lines follow. */
struct python_item {
	uint8_t minor; // of the version whose layout was found to fit
	uint8_t flags, slot;
	uint8_t has_all_lines;
	int32_t offset; // of the instruction, in bytes; negative before the first
	int32_t first_line;
	uint32_t lines_size;
	struct python_text name, file;
} __attribute__((packed));
