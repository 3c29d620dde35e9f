#include "capture/runtimes/python/blocked.h"

#define PYTHON_READ(walk, to, size, address) process_memory_read((walk)->reader, address, to, size)
#include "capture/runtimes/python/copy.h"

#define FARTHEST_DESCRIPTOR MIB // above the stack pointer
#define COMPARED_SIZE 2048	// of the stack; its far end may be thread-local storage

/**
 * Nothing outside a thread gives its thread pointer, but its stack has pointers to its state, and
 * perhaps to others'. The main thread's is the oldest, and another's ID is just above its stack.
 */
static uint64_t find_state(struct python_walk *walk, const struct runtime_host *host,
			   const struct python_layout *layout)
{
	const struct machine_state *leaf = &host->sample.leaf;
	uint64_t best = 0, least = FARTHEST_DESCRIPTOR;
	for (struct cursor stack = leaf->stack; cursor_left(&stack) >= 8;) {
		uint64_t state = cursor_u64(&stack);
		uint64_t id = state == best ? 0 : python_read_word(walk, state, layout->thread_id);
		if (!python_is_address(id))
			continue;
		if (host->sample.tid == host->pid) {
			if (!python_read_word(walk, state, PYTHON_THREAD_OLDER) &&
			    python_copy_begin_at(walk, layout, state))
				return state;
		} else if (id - leaf->stack_address < least &&
			   python_copy_begin_at(walk, layout, state)) {
			least = id - leaf->stack_address;
			best = state;
		}
	}
	return best;
}

static bool is_as_it_was(const struct runtime_host *host)
{
	const struct machine_state *leaf = &host->sample.leaf;
	uint8_t now[COMPARED_SIZE];
	size_t size = MIN(cursor_left(&leaf->stack), sizeof(now));
	process_memory_forget(host->memory);
	return process_memory_read(host->memory, leaf->stack_address, now, size) &&
	       !memcmp(now, leaf->stack.at, size);
}

size_t python_copy_blocked(struct runtime_host *host, const struct python_layout *layout,
			   uint8_t *out)
{
	struct python_walk walk = { host->memory };
	if (!python_copy_begin_at(&walk, layout, find_state(&walk, host, layout)))
		return 0;
	size_t size = python_copy_rest(&walk, out);
	return is_as_it_was(host) ? size : 0;
}
