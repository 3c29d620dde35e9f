#include "capture/convert/former_program.h"

#include "base/hash.h"
#include "base/limits.h"
#include "capture/convert/tasks.h"

#define AREA_BITS 24
#define STACK_REACH MIB		  // the kernel puts a stack anywhere in 1 GiB or more
#define LOWEST_STACK (1ULL << 40) // Go's are below, and not random

// Another program meets a footprint now and then by chance, so they are few, and each address that
// misses them adds one to the doubt.
#define FOOTPRINT_BITS 10
#define FOOTPRINT_DEPTH 2 // the outer frames of many programs are alike
#define WORTH_OF_MATCH 8  // and the doubt that a loss begins with
#define MOST_DOUBT (16 * WORTH_OF_MATCH)

/** A 32-bit process has too few places to choose from. */
static bool is_random(uint64_t address)
{
	// Programs, libraries and stacks with randomization off, on x86-64 and on arm64.
	static const uint64_t fixed_areas[] = { 0x555555, 0x7ffff7, 0x7fffff,
						0xaaaaaa, 0xfffff7, 0xffffff };
	for (size_t i = 0; i < G_N_ELEMENTS(fixed_areas); i++)
		if (address >> AREA_BITS == fixed_areas[i])
			return false;
	return address > UINT32_MAX && address <= INT64_MAX;
}

void former_program_inherit(struct former_program *child, const struct former_program *parent)
{
	*child = *parent;
	child->nr_threads = 0;
	if (parent->footprints)
		g_rc_box_acquire(parent->footprints);
	if (parent->space)
		child->space = range_map_share(parent->space);
}

void former_program_clear(struct former_program *former)
{
	g_clear_pointer(&former->footprints, g_rc_box_release);
	g_clear_pointer(&former->space, range_map_unref);
}

void former_program_suspect(struct live_process *process, uint64_t lost_since)
{
	struct former_program *former = &process->former;
	// A program that began during the loss is still mapping its libraries.
	if (process->generation && process->birth_time >= lost_since)
		g_clear_pointer(&former->space, range_map_unref);
	if (former->space)
		return;
	former->space = range_map_share(process->space);
	former->nr_threads = process->nr_threads_added;
	former->doubt = WORTH_OF_MATCH;
}

static const struct range *find(struct range_map *space, const struct trace_entry *entry)
{
	return entry->realm == REALM_USER ? range_map_find(space, entry->address - entry->is_return)
					  : NULL;
}

/** Returns how many of its innermost user addresses are not random, and puts them in @found. */
static unsigned find_footprints(const struct trace *trace, uint64_t found[FOOTPRINT_DEPTH])
{
	unsigned count = 0;
	for (uint32_t i = 0, depth = 0; i < trace->len && depth < FOOTPRINT_DEPTH; i++) {
		const struct trace_entry *entry = &trace->entries[i];
		depth += entry->realm == REALM_USER;
		if (entry->realm == REALM_USER && entry->address && !is_random(entry->address))
			found[count++] = entry->address;
	}
	return count;
}

static void learn(const struct live_thread *thread, const struct trace *trace,
		  uint64_t stack_pointer)
{
	struct former_program *former = &thread->process->former;
	if (thread->tid == thread->process->pid && stack_pointer)
		former->stack = stack_pointer;
	uint64_t found[FOOTPRINT_DEPTH];
	for (unsigned i = find_footprints(trace, found); i--;) {
		if (!former->footprints)
			former->footprints = g_rc_box_alloc0(sizeof(uint32_t) << FOOTPRINT_BITS);
		former->footprints[hash_slot(found[i], FOOTPRINT_BITS)] = found[i];
	}
}

static bool follows_footprints(struct former_program *former, const struct trace *trace)
{
	uint64_t found[FOOTPRINT_DEPTH];
	unsigned count = former->footprints ? find_footprints(trace, found) : 0;
	for (unsigned i = 0; i < count; i++) {
		uint32_t known = former->footprints[hash_slot(found[i], FOOTPRINT_BITS)];
		former->doubt += known == (uint32_t)found[i] ? -WORTH_OF_MATCH : 1;
	}
	former->doubt = MIN(former->doubt, MOST_DOUBT);
	return former->doubt <= 0;
}

static bool shows_same_program(const struct live_thread *thread, const struct trace *trace,
			       uint64_t stack_pointer)
{
	struct former_program *former = &thread->process->former;
	// An exec leaves one thread, with the ID of the main one.
	if (thread->tid != thread->process->pid && thread->serial < former->nr_threads)
		return true;
	for (uint32_t i = 0; i < trace->len; i++)
		if (is_random(trace->entries[i].address) && find(former->space, &trace->entries[i]))
			return true;
	// A stack far from the former one outweighs footprints, which a similar program may share.
	if (former->stack && stack_pointer)
		return stack_pointer - former->stack + STACK_REACH < 2 * STACK_REACH;
	return follows_footprints(former, trace);
}

void former_program_check(const struct live_thread *thread, struct trace *trace,
			  uint64_t stack_pointer, const struct output *output)
{
	struct live_process *process = thread->process;
	if (stack_pointer < LOWEST_STACK || !is_random(stack_pointer))
		stack_pointer = 0;
	if (process->former.space && shows_same_program(thread, trace, stack_pointer))
		g_clear_pointer(&process->former.space, range_map_unref);
	if (!process->former.space)
		learn(thread, trace, stack_pointer);
	for (uint32_t i = 0; process->former.space && i < trace->len; i++) {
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
