// A language's runtime whose frames follow rules of its own. It recognizes files and claims
// addresses in them, and at such an address the unwinder hands its walk over.
#pragma once

#include "capture/unwind/trace.h"
#include "capture/unwind/walk.h"

struct runtime {
	/** Reads all that it needs from @fd. Returns NULL unless the file has such code. */
	void *(*open)(int fd);
	void (*close)(void *code);

	/** @code is what open() gave. */
	bool (*claims)(void *code, const struct architecture *architecture, uint64_t offset);

	/**
	 * Adds the walk's frame and its callers to @trace. Returns true to hand the walk back, at a
	 * frame that it has not added. Otherwise the stack has ended, and the trace's root says
	 * how.
	 */
	bool (*unwind)(struct walk *walk, struct trace *trace);

	/**
	 * Ends @trace, whose last frame is the runtime's and called the one before it. The rest of
	 * the stack is not in the copy, and the walk's chain has been followed up to that frame.
	 */
	void (*follow_chain)(struct walk *walk, struct trace *trace);
};
