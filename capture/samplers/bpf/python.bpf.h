// Copies the running thread's Python frames, if it has any.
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

// An older verifier follows every turn of a loop, so there are several short ones.
#define PYTHON_STEPS_AT_ONCE 128
#define PYTHON_FULL_PARCEL (PARCEL_CAPACITY - PYTHON_STEP_SIZE)
#define PYTHON_MOST_ROUNDS (PYTHON_MOST_STEPS / PYTHON_STEPS_AT_ONCE + 2)
#define PYTHON_MOST_PARCELS (LIMIT_PYTHON_COPY / PYTHON_FULL_PARCEL + 2)

// Each returns 0 if it has nothing to do.
int begin_python(void);
int step_python(void);
int run_python(void);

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
	uint64_t filled = work->parcel.size;
	barrier_var(filled);
	if (filled > PYTHON_FULL_PARCEL)
		return 0;
	if (!filled)
		work->parcel.offset = python_copy_size(walk);
	work->parcel.size = filled + python_copy_step(walk, work->bytes + filled);
	return 1;
}

__noinline int run_python(void)
{
	int nr_steps = 0;
#pragma nounroll
	while (nr_steps < PYTHON_STEPS_AT_ONCE && step_python())
		nr_steps++;
	return nr_steps > 0;
}

/** Until the parcel is full, or the copy is done. */
static __always_inline void fill_python(void)
{
#pragma nounroll
	for (unsigned i = 0; i < PYTHON_MOST_ROUNDS && run_python(); i++)
		;
}
