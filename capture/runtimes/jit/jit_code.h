// Gives frames to the anonymous code of one process, named by its jitdump or else by its perf map.
//
// Either file may tell of code only after it has been sampled: a JVM writes its map at exit, and
// node buffers its jitdump. Such a frame is added without a name, and a symbol row follows.
#pragma once

#include "capture/shared/output.h"
#include "capture/shared/provider.h"
#include "capture/unwind/generated.h"

#define LIMIT_JIT_UNNAMED 250000 // addresses of one process that await their names

struct jit_context {
	const struct provider *provider;
	const struct output *output;
	bool is_timed;	// a jitdump's clock is that of the records
	uint64_t round; // changes whenever the files may have grown
};

struct jit_code;

/** @process is the provider's. @birth is a time that tells it from others with its pid. */
struct jit_code *jit_code_new(const struct jit_context *context, void *process, int32_t pid,
			      uint64_t birth);
void jit_code_free(struct jit_code *jit);

/** The process has mapped @path. */
void jit_code_use_dump(struct jit_code *jit, const char *path);
bool jit_code_has_dump(const struct jit_code *jit);

// Times must not go back from one call to the next.

/** @jit is of a child that was forked at @time, and has the code that @parent had then. */
void jit_code_inherit(struct jit_code *jit, struct jit_code *parent, uint64_t time);

/** Whether the jitdump seems to have been written as far as @time. */
bool jit_code_is_ready(struct jit_code *jit, uint64_t time);

/** As generated_finder.find, by what the jitdump has told up to the last time that was given. */
struct generated *jit_code_generated(struct jit_code *jit, const struct architecture *architecture,
				     uint64_t address, uint64_t *offset);

uint32_t jit_code_frame(struct jit_code *jit, uint64_t address, bool is_return, uint64_t time);

/** Adds symbols for earlier frames. With @is_final the files are complete, or must do as such. */
void jit_code_settle(struct jit_code *jit, uint64_t time, bool is_final);
