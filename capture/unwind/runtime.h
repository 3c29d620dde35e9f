// A language's runtime whose frames follow rules of its own. It recognizes files, and may keep
// state for each process that maps one. At an address that it claims the unwinder hands its walk
// over, and it may revise the finished trace. Each call but open() and close() may be NULL.
#pragma once

#include "capture/unwind/runtime_file.h"
#include "capture/unwind/runtime_host.h"

struct runtime {
	/** Reads all that it needs from @file. Returns NULL unless the file has such code. */
	void *(*open)(struct runtime_file *file);
	void (*close)(void *code);

	/** For an @offset in that file. @code is what open() gave. */
	bool (*claims)(void *code, const struct architecture *architecture, uint64_t offset);

	/**
	 * Adds the walk's frame and its callers to @trace. Returns true to hand the walk back, at a
	 * frame that it has not added. Otherwise the stack has ended, and the trace's root says
	 * how. It may be called several times for one sample, even for the same frames.
	 */
	bool (*unwind)(struct walk *walk, struct trace *trace);

	/**
	 * Ends @trace, whose last frame is the runtime's and called the one before it. The rest of
	 * the stack is not in the copy, and the walk's chain has been followed up to that frame.
	 */
	void (*follow_chain)(struct walk *walk, struct trace *trace);

	// For a runtime that reads its process. It is looked for in programs and in one library.

	const char *library; // how that file's name begins
	bool is_urgent;	     // where that is mapped already, it is attached before sampling starts

	/**
	 * Returns the state for a process, ahead of its first sample after the file was mapped, or
	 * NULL to leave it alone. @bias turns the file's addresses into the process's. @code and
	 * @host outlast the state. A fork or an exec makes a new process, which is attached afresh.
	 */
	void *(*attach)(void *code, struct runtime_host *host, uint64_t bias);
	void (*detach)(void *state);

	/** Comes before each sample's unwinding. The host describes the sample. */
	void (*begin)(void *state);

	/** As claims(), for any address of the process. unwind() uses runtime_state(). */
	bool (*claims_address)(void *state, uint64_t address);

	/** Is given each finished @trace, also one that is a bare chain or leaf, to edit. */
	void (*revise)(void *state, struct trace *trace);
};
