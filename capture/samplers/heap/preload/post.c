#include "capture/samplers/heap/preload/post.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

#include "capture/samplers/heap/preload/clock.h"
#include "capture/samplers/heap/preload/python.h"
#include "capture/samplers/heap/preload/stack.h"
#include "capture/samplers/heap/preload/symbols.h"

#define NR_KNOWN_PLACES 256
#define PLACE_BITS 16

struct slot {
	uint8_t *state;
	void *bytes; // NULL if there was no room
	size_t size;
};

static struct mailbox *mailbox;
static char mailbox_path[40];
static uintptr_t known_places[NR_KNOWN_PLACES]; // of code, that the tracer has been shown

static long open_mailbox(int flags)
{
	return SYSTEM_CALL(openat, AT_FDCWD, (uintptr_t)mailbox_path,
			   flags | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
}

void post_open(void)
{
	const char *path = symbols_own_path();
	for (size_t i = 0; path[i] && i + 1 < sizeof(mailbox_path); i++)
		mailbox_path[i] = path[i + 1] ? path[i] : '0' + MAILBOX_FD;
	python_look();

	long fd = open_mailbox(O_RDWR);
	if (fd < 0)
		return;
	long memory = SYSTEM_CALL(lseek, fd, 0, SEEK_END) == sizeof(*mailbox)
			      ? SYSTEM_CALL(mmap, 0, sizeof(*mailbox), PROT_READ | PROT_WRITE,
					    MAP_SHARED, fd)
			      : -1;
	SYSTEM_CALL(close, fd);
	if (memory < 0)
		return;
	SYSTEM_CALL(madvise, memory, sizeof(*mailbox), MADV_DONTDUMP);
	__atomic_store_n(&mailbox, (struct mailbox *)memory, __ATOMIC_RELEASE);
}

struct mailbox *post_mailbox(void)
{
	struct mailbox *open = __atomic_load_n(&mailbox, __ATOMIC_ACQUIRE);
	return open && __atomic_load_n(&open->control.is_on, __ATOMIC_RELAXED) ? open : NULL;
}

bool post_is_reachable(void)
{
	// This asks as the real user without capabilities, which is what an exec leaves.
	if (!post_mailbox() || SYSTEM_CALL(faccessat, AT_FDCWD, (uintptr_t)mailbox_path, R_OK))
		return false;
	// The path may be another process's by now.
	struct heap_control control = { 0 };
	long fd = open_mailbox(O_RDONLY);
	if (fd < 0)
		return false;
	SYSTEM_CALL(pread64, fd, (uintptr_t)&control, sizeof(control));
	SYSTEM_CALL(close, fd);
	return control.is_on && control.seed == mailbox->control.seed;
}

/**
 * Stops for the timer sampler, so that it reads the mappings, unless it has for code near @pc. Only
 * a tracer notices a signal that is ignored.
 */
static void show_code(uintptr_t pc)
{
	uintptr_t place = pc >> PLACE_BITS, *known = &known_places[place % NR_KNOWN_PLACES];
	if (!mailbox->control.is_traced || *known == place)
		return;
	*known = place;
	uint64_t action[4] = { 0 }, urgent = 1 << (SIGURG - 1), old_mask = 0;
	SYSTEM_CALL(rt_sigaction, SIGURG, 0, (uintptr_t)action, sizeof(urgent));
	if (action[0] > (uintptr_t)SIG_IGN)
		return;
	SYSTEM_CALL(rt_sigprocmask, SIG_UNBLOCK, (uintptr_t)&urgent, (uintptr_t)&old_mask,
		    sizeof(urgent));
	SYSTEM_CALL(tgkill, SYSTEM_CALL(getpid, 0), SYSTEM_CALL(gettid, 0), SIGURG);
	SYSTEM_CALL(rt_sigprocmask, SIG_SETMASK, (uintptr_t)&old_mask, 0, sizeof(urgent));
}

static struct slot take_slot(unsigned shelf)
{
	size_t size = mailbox_slot_size(shelf);
	uint32_t *cursor = &mailbox->cursors[shelf], nr_slots = mailbox_nr_slots(shelf);
	while (__atomic_load_n(cursor, __ATOMIC_RELAXED) < nr_slots) {
		uint32_t index = __atomic_fetch_add(cursor, 1, __ATOMIC_RELAXED) % nr_slots;
		uint8_t *state = &mailbox->states[shelf][index];
		if (__sync_bool_compare_and_swap(state, SLOT_FREE, SLOT_TAKEN))
			return (struct slot){ state, &mailbox->shelves[shelf][index * size], size };
	}
	return (struct slot){ 0 };
}

/** The smallest that holds @size bytes, or else the largest that is left. */
static struct slot take_slot_for(size_t size)
{
	unsigned fitting = 1;
	while (fitting + 1 < MAILBOX_NR_SHELVES && mailbox_slot_size(fitting) < size)
		fitting++;
	struct slot slot = { 0 };
	for (unsigned shelf = fitting; !slot.bytes && shelf < MAILBOX_NR_SHELVES; shelf++)
		slot = take_slot(shelf);
	for (unsigned shelf = fitting - 1; !slot.bytes && shelf; shelf--)
		slot = take_slot(shelf);
	return slot;
}

static void deliver(struct slot slot, struct heap_record record)
{
	record.pid = (int32_t)SYSTEM_CALL(getpid, 0);
	*(struct heap_record *)slot.bytes = record;
	__atomic_store_n(slot.state, SLOT_READY, __ATOMIC_RELEASE);
}

void post_brief(enum heap_record_kind kind, uintptr_t address, uint64_t time)
{
	if (!post_mailbox())
		return;
	struct slot slot = take_slot(0);
	if (slot.bytes)
		deliver(slot, (struct heap_record){ time, address, .kind = kind });
	else
		__atomic_fetch_add(&mailbox->control.nr_lost_releases, 1, __ATOMIC_RELAXED);
}

/** Returns how many bytes it has put after @sample. Python's frames may have found no room. */
static uint32_t copy_stacks(struct heap_sample *sample, size_t room, struct stack_extent extent)
{
	extent.size = extent.size < room ? extent.size : room;
	uint32_t size = sample->stack_size = stack_copy(sample->bytes, extent);
	long python_size =
		size && python_room() ? python_copy(sample->bytes + size, room - size) : -1;
	sample->has_python = python_size >= 0;
	return size + (sample->has_python ? python_size : 0);
}

bool post_sample(uintptr_t address, uint64_t size, struct heap_odds odds,
		 const struct caller *caller)
{
	show_code(caller->pc);
	uint32_t limit = mailbox->control.stack_limit & -sizeof(address), nr_bytes;
	struct stack_extent extent =
		stack_find(caller->sp, limit < LIMIT_HEAP_STACK ? limit : LIMIT_HEAP_STACK);
	struct slot slot;
	struct heap_sample *sample;
	for (size_t last_size = 0;; last_size = slot.size) {
		slot = take_slot_for(sizeof(*sample) + extent.size + python_room());
		if (!(sample = slot.bytes)) {
			__atomic_fetch_add(&mailbox->control.nr_lost_samples, 1, __ATOMIC_RELAXED);
			return false;
		}
		nr_bytes = copy_stacks(sample, slot.size - sizeof(*sample), extent);
		if (sample->has_python || !python_room() || !limit || slot.size <= last_size)
			break;
		__atomic_store_n(slot.state, SLOT_FREE, __ATOMIC_RELEASE);
	}
	sample->size = size;
	sample->reach = odds.reach;
	sample->halvings = odds.halvings;
	memory_copy(&sample->pc, (uintptr_t)caller, sizeof(*caller));
	deliver(slot,
		(struct heap_record){ clock_time(), address, .tid = (int32_t)SYSTEM_CALL(gettid, 0),
				      .kind = HEAP_RECORD_ALLOCATION, .nr_bytes = nr_bytes });
	return true;
}
