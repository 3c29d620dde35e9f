#include "capture/samplers/timer/snapshot.h"

#include <errno.h>

#include "capture/target/clock.h"
#include "capture/target/maps.h"
#include "capture/target/tasks.h"

// Between readings of a process's mappings, as multiples of the time that one takes.
#define PAUSE_AFTER_FAULTS 200
#define PAUSE_OTHERWISE 2000

#define FARTHEST_STACK_END (64 * MIB)
#define FOREIGN_STACK_SIZE (64 * KIB) // of a coroutine's stack, whose end nothing gives

#define BLOCK_SIZE 4096 // of what is read for Python's frames; within a page
#define NR_BLOCKS 64

static GArray *read_code(char *maps, pid_t pid)
{
	g_autoptr(GArray) lines = maps_read(maps, pid);
	GArray *code = g_array_new(false, false, sizeof(struct mapping));
	for (unsigned i = 0; i < lines->len; i++)
		if (g_array_index(lines, struct maps_line, i).is_executable)
			g_array_append_val(code, g_array_index(lines, struct maps_line, i).mapping);
	return code;
}

static int compare_to_mapping(const void *address, const void *item)
{
	const struct mapping *mapping = item;
	uint64_t wanted = *(const uint64_t *)address;
	return wanted < mapping->start ? -1 : wanted - mapping->start >= mapping->size;
}

static const struct mapping *find_code(const GArray *code, uint64_t address)
{
	return code && code->len ? bsearch(&address, code->data, code->len, sizeof(struct mapping),
					   compare_to_mapping)
				 : NULL;
}

static bool is_known(const GArray *code, const struct mapping *mapping)
{
	const struct mapping *old = find_code(code, mapping->start);
	return old && old->start == mapping->start && old->size == mapping->size &&
	       old->offset == mapping->offset && old->inode == mapping->inode &&
	       old->major == mapping->major && old->minor == mapping->minor;
}

/** The converter takes the first file for the executable, which need not be the lowest. */
static unsigned find_executable(const GArray *code, pid_t tid)
{
	g_autofree char *path = task_read_link(tid, "exe");
	for (unsigned i = 0; path && i < code->len; i++)
		if (g_str_equal(g_array_index(code, struct mapping, i).path, path))
			return i;
	return 0;
}

void snapshot_code(struct exchange *exchange, const struct tracee *tracee)
{
	struct traced_process *process = tracee->process;
	int64_t before = clock_read(CLOCK_THREAD_CPUTIME_ID);
	g_autofree char *text = task_read(tracee->tid, "maps", NULL);
	GArray *code = read_code(text, process->pid);
	process->code_cost = clock_read(CLOCK_THREAD_CPUTIME_ID) - before;

	unsigned first = process->code ? 0 : find_executable(code, tracee->tid);
	bool has_new_file = false;
	for (unsigned i = 0; i < code->len; i++) {
		struct mapping *mapping =
			&g_array_index(code, struct mapping, (first + i) % code->len);
		const char *path = g_steal_pointer(&mapping->path);
		if (is_known(process->code, mapping))
			continue;
		has_new_file |= mapping->kind == OBJECT_FILE;
		exchange_put_text(exchange,
				  (struct timer_record){ .kind = TASK_MAPPING,
							 process->pid,
							 tracee->tid,
							 .mapping = *mapping },
				  path);
	}
	if (has_new_file)
		exchange_ring_bell(exchange);
	g_clear_pointer(&process->code, g_array_unref);
	process->code = code;
	process->code_read = clock_now();
	process->may_have_new_code = false;
}

static bool should_read_code(const struct tracee *tracee, uint64_t pc)
{
	const struct traced_process *process = tracee->process;
	int64_t pause = process->may_have_new_code ? PAUSE_AFTER_FAULTS : PAUSE_OTHERWISE;
	return !find_code(process->code, pc) ||
	       clock_now() - process->code_read > pause * process->code_cost;
}

static size_t live_stack_size(const struct tracee *tracee, const struct registers *registers)
{
	// The slack is for the outermost frame's own reads, just above where the kernel began it.
	uint64_t size = tracee->stack_start + 64 - registers->sp;
	if (size > FARTHEST_STACK_END)
		size = registers_thread_pointer(tracee->tid, registers) - registers->sp;
	return size > FARTHEST_STACK_END ? FOREIGN_STACK_SIZE : size;
}

/** A system call costs more than a block, and neighbours are often wanted. */
struct block_cache {
	pid_t tid;
	uint64_t addresses[NR_BLOCKS];
	uint8_t bytes[NR_BLOCKS][BLOCK_SIZE];
};

static bool read_cached(struct block_cache *cache, void *to, size_t size, uint64_t address)
{
	for (size_t done = 0, part; done < size; done += part, address += part) {
		uint64_t offset = address % BLOCK_SIZE, start = address - offset;
		size_t slot = start / BLOCK_SIZE % NR_BLOCKS;
		if (cache->addresses[slot] != start) {
			if (!task_read_memory(cache->tid, start, cache->bytes[slot], BLOCK_SIZE))
				return false;
			cache->addresses[slot] = start;
		}
		part = MIN(size - done, BLOCK_SIZE - offset);
		memcpy((uint8_t *)to + done, cache->bytes[slot] + offset, part);
	}
	return true;
}

#define PYTHON_READ(walk, to, size, address) read_cached((walk)->reader, to, size, address)
#include "capture/runtimes/python/copy.h"

/** @out has room for LIMIT_PYTHON_COPY. Returns how much it has put there. */
static size_t copy_python_frames(pid_t tid, uint64_t thread_pointer, void *out)
{
	static struct block_cache cache;
	static struct python_walk walk = { &cache };
	cache.tid = tid;
	memset(cache.addresses, 0xff, sizeof(cache.addresses));
	python_copy_begin(&walk, thread_pointer, PYTHON_RUNS_ON_X86);
	return python_copy_rest(&walk, out);
}

static void check_protection(struct exchange *exchange, const struct tracee *tracee, uint64_t sp)
{
	char byte;
	if (tracee->process->is_protected || task_read_memory(tracee->tid, sp, &byte, 1) ||
	    errno != EPERM)
		return;
	tracee->process->is_protected = true;
	g_autofree char *note =
		g_strdup_printf("%s lets no one read its memory, so the timer sampler lacks its "
				"stacks and may lack its names; that needs root or CAP_SYS_PTRACE",
				tracee->name);
	exchange_put_text(exchange, (struct timer_record){ .kind = TASK_NOTHING }, note);
}

void snapshot_take(struct exchange *exchange, const struct tracee *tracee,
		   const struct registers *registers, size_t stack_size,
		   struct timer_record *record)
{
	*record = (struct timer_record){
		.kind = TASK_SAMPLE, tracee->process->pid, tracee->tid, tracee->cpu
	};
	if (!registers)
		return;
	if (should_read_code(tracee, registers->pc))
		snapshot_code(exchange, tracee);
	record->sample.has_registers = true;
	record->sample.is_32_bit = registers->is_32_bit;
	registers_by_dwarf(registers, record->sample.registers);
	size_t live = live_stack_size(tracee, registers);
	record->nr_bytes =
		task_read_memory(tracee->tid, registers->sp, record->bytes, MIN(live, stack_size));
	if (!record->nr_bytes)
		check_protection(exchange, tracee, registers->sp);
	if (!record->nr_bytes || registers->is_32_bit)
		return;
	record->sample.python_size =
		copy_python_frames(tracee->tid, registers_thread_pointer(tracee->tid, registers),
				   record->bytes + record->nr_bytes);
	record->nr_bytes += record->sample.python_size;
}
