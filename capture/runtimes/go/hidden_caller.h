// A chain of frame pointers skips the caller of a function that has no frame record, such as
// systemstack on x86-64 before Go 1.21. The code still tells which function that was.
#pragma once

#include "capture/runtimes/go/program.h"
#include "capture/unwind/trace.h"

/**
 * Finds the function that called @callee and returns to @outer, if it is certain. @inner, which
 * may have no program, is what @callee called. Where the function has several calls that fit,
 * @caller is its start.
 */
bool go_find_hidden_caller(const struct walk *walk, const struct go_frame *inner,
			   const struct go_frame *callee, const struct go_frame *outer,
			   struct trace_entry *caller);
