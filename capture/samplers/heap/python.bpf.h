// The probes' copy of a thread's Python frames, which is made a part at a time.
#pragma once

#include "capture/samplers/bpf/kernel.bpf.h"
#include "capture/samplers/heap/records.h"

#define PYTHON_READ(walk, to, size, address) read_user(to, size, address)
#include "capture/runtimes/python/copy.h"

#define PYTHON_PART_SIZE (28 * 1024) // with the walk, within the kernel's limit on a map's value
#define PYTHON_STEPS_AT_ONCE 128
#define PYTHON_MOST_PARTS 48

struct python_part {
	bool is_busy; // a probe may be preempted by another
	uint32_t size;
	struct python_walk walk;
	uint8_t bytes[PYTHON_PART_SIZE];
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, uint32_t);
	__type(value, struct python_part);
} python_parts SEC(".maps");

// Not static, so that each is verified once. Each returns 0 if it has nothing to do.
int begin_python(void);
int step_python(void);
int fill_python_part(void);

__noinline int begin_python(void)
{
	struct python_part *part = only_value(&python_parts);
	if (!part)
		return 0;
	python_copy_begin(&part->walk, thread_pointer(bpf_get_current_task_btf()), IS_X86);
	return !python_copy_is_done(&part->walk);
}

__noinline int step_python(void)
{
	struct python_part *part = only_value(&python_parts);
	if (!part || python_copy_is_done(&part->walk))
		return 0;
	uint64_t filled = part->size;
	if (filled > PYTHON_PART_SIZE - PYTHON_STEP_SIZE)
		return 0;
	PYTHON_CLAMP(filled, PYTHON_PART_SIZE - PYTHON_STEP_SIZE);
	part->size = filled + python_copy_step(&part->walk, part->bytes + filled);
	return 1;
}

__noinline int fill_python_part(void)
{
	struct python_part *part = only_value(&python_parts);
	if (!part)
		return 0;
	part->size = 0;
#pragma nounroll
	for (int i = 0; i < PYTHON_STEPS_AT_ONCE && step_python(); i++)
		;
	return part->size > 0;
}

/** Adds the filled @part and those that follow it to @sample, whose bytes have @room. */
static __always_inline void add_python(struct heap_sample *sample, const uint64_t room,
				       const struct python_part *part)
{
#pragma nounroll
	for (int i = 0; i < PYTHON_MOST_PARTS; i++) {
		uint64_t at = sample->record.nr_bytes, size = part->size;
		if (at > room - PYTHON_PART_SIZE)
			return;
		PYTHON_CLAMP(at, room - PYTHON_PART_SIZE);
		PYTHON_CLAMP(size, PYTHON_PART_SIZE);
		bpf_probe_read_kernel(sample->bytes + at, size, part->bytes);
		sample->record.nr_bytes = at + size;
		if (!fill_python_part())
			return;
	}
}
