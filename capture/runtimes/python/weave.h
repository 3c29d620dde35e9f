// Puts Python's frames among the native ones. Each run of them stands as the caller of the call of
// the interpreter's loop that runs it, so that what is inlined into the loop is that code's work.
#pragma once

#include "capture/runtimes/python/interpreter.h"
#include "capture/runtimes/python/stack.h"

/** An interpreter, as a process has it mapped. */
struct python_loop {
	const struct python_interpreter *interpreter;
	uint64_t bias;
};

/** How many calls of the loop @trace has. */
uint32_t python_count_calls(const struct python_loop *loop, const struct trace *trace);

void python_weave(const struct python_loop *loop, const struct python_stack *stack,
		  struct trace *trace);
