#include "capture/convert/former_program.h"

#define AREA_BITS 24

/** A 32-bit process has too few places to choose from. */
static bool is_random(uint64_t address)
{
	// Programs and libraries with randomization off, on x86-64 and on arm64.
	static const uint64_t fixed_areas[] = { 0x555555, 0x7ffff7, 0xaaaaaa, 0xfffff7 };
	for (size_t i = 0; i < G_N_ELEMENTS(fixed_areas); i++)
		if (address >> AREA_BITS == fixed_areas[i])
			return false;
	return address > UINT32_MAX && address <= INT64_MAX;
}

void former_program_suspect(struct live_process *process, uint64_t lost_since)
{
	// A program that began during the loss is still mapping its libraries.
	if (process->generation && process->birth_time >= lost_since)
		g_clear_pointer(&process->former_space, range_map_unref);
	if (process->former_space)
		return;
	process->former_space = range_map_share(process->space);
	process->nr_former_threads = process->nr_threads_added;
}

static const struct range *find(struct range_map *space, const struct trace_entry *entry)
{
	return entry->realm == REALM_USER ? range_map_find(space, entry->address - entry->is_return)
					  : NULL;
}

static bool shows_same_program(const struct live_thread *thread, const struct trace *trace)
{
	struct live_process *process = thread->process;
	// An exec leaves one thread, with the ID of the main one.
	if (thread->tid != process->pid && thread->serial < process->nr_former_threads)
		return true;
	for (uint32_t i = 0; i < trace->len; i++)
		if (is_random(trace->entries[i].address) &&
		    find(process->former_space, &trace->entries[i]))
			return true;
	return false;
}

void former_program_check(const struct live_thread *thread, struct trace *trace,
			  const struct output *output)
{
	struct live_process *process = thread->process;
	if (process->former_space && shows_same_program(thread, trace))
		g_clear_pointer(&process->former_space, range_map_unref);
	for (uint32_t i = 0; process->former_space && i < trace->len; i++) {
		const struct range *range = find(process->space, &trace->entries[i]);
		if (!range || !range->item || is_random(trace->entries[i].address))
			continue;
		trace->entries[i].realm = REALM_FOREIGN;
		if (i + 1 < trace->len)
			trace->root = FRAME_UNWIND_FAILED;
		trace->len = i + 1;
		output_remark(output,
			      "the record of an exec may have been lost, so code at fixed "
			      "addresses is [unknown] until a sample shows that its program "
			      "still ran; give perf record a larger -m");
	}
}
