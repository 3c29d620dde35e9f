#include "capture/samplers/heap/preload/python.h"

#include "capture/samplers/heap/preload/stack.h"
#include "capture/samplers/heap/preload/symbols.h"

#define NR_KNOWN_PAGES 32

struct reader {
	bool is_guessing; // at what may be anybody's pointers, to memory that may be going away
	uintptr_t known_pages[NR_KNOWN_PAGES];
};

static bool read_memory(struct reader *reader, void *to, size_t size, uintptr_t from)
{
	if (reader->is_guessing)
		return memory_copy_by_kernel(to, from, size) == size;
	for (uintptr_t page = from / SMALLEST_PAGE; page * SMALLEST_PAGE < from + size; page++) {
		uintptr_t *known = &reader->known_pages[page % NR_KNOWN_PAGES];
		if (*known != page + 1 && !memory_is_readable(page * SMALLEST_PAGE))
			return false;
		*known = page + 1;
	}
	memory_copy(to, from, size);
	return true;
}

#define PYTHON_READ(walk, to, size, address) read_memory((walk)->reader, to, size, address)
#include "capture/runtimes/python/copy.h"

static bool has_interpreter;
static uint32_t last_layout;
static PER_THREAD uint32_t last_size;

void python_look(void)
{
	struct definition runtime = symbols_find("_PyRuntime");
	has_interpreter = runtime.address || runtime.earlier;
}

size_t python_room(void)
{
	return has_interpreter ? last_size + PYTHON_STEP_SIZE : 0;
}

long python_copy(uint8_t *out, size_t room)
{
	struct reader reader = { true };
	struct python_walk walk = { &reader, .layout_index = last_layout };
	python_copy_begin(&walk, thread_pointer(), PYTHON_RUNS_ON_X86);
	while (!python_copy_is_done(&walk)) {
		if (python_copy_size(&walk) + PYTHON_STEP_SIZE > room) {
			last_size = 2 * python_copy_size(&walk);
			return -1;
		}
		reader.is_guessing = walk.phase == PYTHON_SEEKING;
		python_copy_step(&walk, out + python_copy_size(&walk));
	}
	last_layout = walk.layout_index;
	return last_size = python_copy_size(&walk);
}
