// Where each version of CPython keeps what a stack is made of, in a 64-bit build with the GIL.
#pragma once

#include <stdint.h>

// The same in every version.
#define PYTHON_OBJECT_TYPE 8
#define PYTHON_OBJECT_LENGTH 16 // of a str or a bytes
#define PYTHON_TYPE_SIZE 32	// tp_basicsize
#define PYTHON_BYTES_DATA 32
#define PYTHON_STRING_STATE 32
#define PYTHON_STRING_WIDTH(state) ((state) >> 2 & 7)
#define PYTHON_STRING_IS_COMPACT (1 << 5)
#define PYTHON_STRING_IS_ASCII (1 << 6)
#define PYTHON_THREAD_OLDER 8

/** Offsets, unless they say otherwise. */
struct python_layout {
	uint8_t minor; // of the version
	uint8_t thread_id;
	uint8_t thread_frame, cframe_frame; // 3.11 and 3.12 reach the frame through a _PyCFrame
	uint8_t frame_previous, frame_code, frame_instruction;
	uint8_t frame_entry,
		least_entry; // a byte, and its values where the interpreter was entered
	uint8_t code_size;   // from 3.11 on, the instructions follow
	uint8_t code_name, code_file, code_first_line, code_lines;
	uint8_t ascii_size, compact_size; // of the headers of strings
	uint16_t frame_size;		  // up to 3.10, where frames are objects
};

static const struct python_layout python_layouts[] = {
#include "capture/runtimes/python/layouts.inc"
};

#define NR_PYTHON_LAYOUTS (sizeof(python_layouts) / sizeof(*python_layouts))
