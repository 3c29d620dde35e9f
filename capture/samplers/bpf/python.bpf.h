// Sends the running thread's Python frames, if it has any.
#pragma once

#include "capture/samplers/bpf/work.bpf.h"

#define PYTHON_READ(walk, to, size, address) read_user(to, size, address)
#include "capture/runtimes/python/copy.h"

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, uint32_t);
	__type(value, struct python_walk);
} python_walks SEC(".maps");

// Each returns 0 if there is no further step.
int begin_python(void);
int step_python(void);

__noinline int begin_python(void)
{
	struct python_walk *walk = only_value(&python_walks);
	if (!walk)
		return 0;
	python_copy_begin(walk, thread_pointer(bpf_get_current_task_btf()), IS_X86);
	return !python_copy_is_done(walk);
}

__noinline int step_python(void)
{
	struct python_walk *walk = only_value(&python_walks);
	struct work *work = only_value(&works);
	if (!walk || !work || work->has_failed || python_copy_is_done(walk))
		return 0;
	uint64_t filled = work->piece.size;
	barrier_var(filled);
	if (filled > PIECE_CAPACITY - PYTHON_STEP_SIZE)
		return 0;
	if (!filled)
		work->piece.offset = python_copy_size(walk);
	filled += python_copy_step(walk, work->bytes + filled);
	work->piece.size = filled;
	work->must_send = filled > PIECE_CAPACITY - PYTHON_STEP_SIZE;
	return 1;
}

static __always_inline void send_python(void *context, struct work *work)
{
	if (work->user.is_32_bit || !begin_python())
		return;
	work->piece.kind = PIECE_PYTHON;
	work->piece.size = 0;
#pragma nounroll
	for (unsigned i = 0; i < PYTHON_MOST_STEPS && step_python(); i++)
		if (work->must_send)
			send_piece(context, work);
	if (work->piece.size)
		send_piece(context, work);
}
