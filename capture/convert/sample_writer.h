// Turns a trace's addresses into frames and a stack, and adds the sample to the profile.
#pragma once

#include "capture/convert/kernel/kernel_code.h"
#include "capture/convert/tasks.h"

// A sample in JIT code is held back while its jitdump lags behind it, within these limits.
#define LIMIT_HELD_NS 10000000000
#define LIMIT_HELD_SIZE (16 * MIB)

struct sample_writer;

struct sample_writer *sample_writer_new(const struct tasks *tasks, struct kernel_code *kernel);
void sample_writer_free(struct sample_writer *writer);

/** Whether any sample still waits for a jitdump. */
bool sample_writer_is_holding(const struct sample_writer *writer);

/**
 * Adds @sample, which has one value, with the thread and the stack filled in. @time is that of the
 * record being converted.
 */
void sample_writer_add(struct sample_writer *writer, struct sample sample,
		       struct live_thread *thread, const struct trace *trace, uint64_t time);

/** Returns @trace as a stack of the present profile, without waiting for any jitdump. */
uint32_t sample_writer_stack(struct sample_writer *writer, struct live_process *process,
			     const struct trace *trace, uint64_t time);

/** Adds the held samples that need not wait any longer at @time: with UINT64_MAX, all of them. */
void sample_writer_release(struct sample_writer *writer, uint64_t time);
