// The file that holds CPython: a program, or libpython.
#pragma once

#include "capture/runtimes/python/layout.h"
#include "capture/unwind/runtime_file.h"

#define MAX_LOOP_PARTS 4

struct python_interpreter {
	const struct python_layout *layout; // NULL if its frames cannot be read
	char *description;		    // then what it is, such as "Python 3.15"

	// Private. The function that runs bytecode, and the parts that the compiler has moved away.
	struct code_range loop[MAX_LOOP_PARTS];
	unsigned nr_parts;
};

/** Returns NULL unless @file is one. */
void *python_interpreter_read(struct runtime_file *file);
void python_interpreter_free(void *interpreter);

/** @address is as the file was linked. */
static inline bool python_is_in_loop(const struct python_interpreter *interpreter, uint64_t address)
{
	for (unsigned i = 0; i < interpreter->nr_parts; i++)
		if (interpreter->loop[i].start <= address && address < interpreter->loop[i].end)
			return true;
	return false;
}
