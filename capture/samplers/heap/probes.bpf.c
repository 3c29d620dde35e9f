// Runs in the kernel at the entry and return of a running process's allocator, and writes the
// records that the preloaded library would.
#include "capture/samplers/heap/python.bpf.h"

#define PROBES_RING_SIZE (16 << 20)
#define LIMIT_PROBED_BLOCKS (1 << 18) // sampled, and not yet freed
#define MOST_PAGES 64
#define BLIND_PAGES 16	  // of a stack whose end is not known
#define MOST_NESTING 4096 // bytes of stack between an allocator's function and one that it calls

// The words of the registers that a probe is given.
#ifdef FOR_X86_64
enum {
	FIRST = 14,
	SECOND = 13,
	THIRD = 12,
	RESULT = 10,
	PC = 16,
	SP = 19
};
#define PRESERVED(X) X(0, 5) X(1, 4) X(2, 3) X(3, 2) X(4, 1) X(5, 0)
#else
enum {
	FIRST = 0,
	SECOND = 1,
	THIRD = 2,
	RESULT = 0,
	PC = 32,
	SP = 31
};
#define PRESERVED(X)                                                                               \
	X(0, 19)                                                                                   \
	X(1, 20) X(2, 21) X(3, 22) X(4, 23) X(5, 24) X(6, 25) X(7, 26) X(8, 27) X(9, 28) X(10, 29)
#endif

struct call {
	uint64_t sp, size;
	uint64_t place;	   // where the block is put, if it is not returned
	uint64_t old;	   // the sampled block that a realloc is given
	uint64_t released; // when
	uint64_t resized,
		extra; // the block that stays in place, and by how much it may exceed the size
};

struct block {
	uint64_t pid, address;
};

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 16384);
	__type(key, uint64_t);
	__type(value, struct call);
} calls SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, LIMIT_PROBED_BLOCKS);
	__type(key, struct block);
	__type(value, uint8_t);
} blocks SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(max_entries, 1);
	__type(key, uint32_t);
	__type(value, struct heap_control);
} control SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, PROBES_RING_SIZE);
} ring SEC(".maps");

static __always_inline struct heap_control *running_control(void)
{
	struct heap_control *found = only_value(&control);
	return found && found->is_on ? found : 0;
}

static __always_inline struct heap_record new_record(const struct heap_control *common,
						     uint32_t kind, uint64_t address, uint64_t time)
{
	uint64_t ids = bpf_get_current_pid_tgid();
	struct bpf_pidns_info task = { (uint32_t)ids, ids >> 32 };
	if (common->pid_space_inode)
		bpf_get_ns_current_pid_tgid(common->pid_space_device, common->pid_space_inode,
					    &task, sizeof(task));
	return (struct heap_record){ time, address, (int32_t)task.tgid, (int32_t)task.pid, kind };
}

static __always_inline struct block block_at(uint64_t address)
{
	return (struct block){ bpf_get_current_pid_tgid() >> 32, address };
}

static __always_inline bool forget(uint64_t address)
{
	struct block block = block_at(address);
	return bpf_map_lookup_elem(&blocks, &block) && !bpf_map_delete_elem(&blocks, &block);
}

static __always_inline bool remember(uint64_t address)
{
	struct block block = block_at(address);
	return !bpf_map_update_elem(&blocks, &block, &(uint8_t){ 0 }, BPF_ANY);
}

static __always_inline void send_release(struct heap_control *common, uint64_t address,
					 uint64_t time)
{
	struct heap_record record = new_record(common, HEAP_RECORD_RELEASE, address, time);
	if (bpf_ringbuf_output(&ring, &record, sizeof(record), BPF_RB_NO_WAKEUP))
		__sync_fetch_and_add(&common->nr_lost_releases, 1);
}

/** These functions call each other, or jump there, and only the outermost is to count. */
static __always_inline int enter(const uint64_t *registers, struct call call, uint64_t old)
{
	uint64_t thread = bpf_get_current_pid_tgid();
	const struct call *outer = bpf_map_lookup_elem(&calls, &thread);
	call.sp = registers[SP];
	if (!running_control() || (outer && outer->sp - call.sp < MOST_NESTING))
		return 0;
	if (old && forget(old)) {
		call.old = old;
		call.released = bpf_ktime_get_ns();
	}
	bpf_map_update_elem(&calls, &thread, &call, BPF_ANY);
	return 0;
}

#define PROBE(name)                                                                                \
	int name(const uint64_t *registers);                                                       \
	SEC("kprobe") int name(const uint64_t *registers)

PROBE(enter_malloc)
{
	return enter(registers, (struct call){ .size = registers[FIRST] }, 0);
}

PROBE(enter_calloc)
{
	return enter(registers, (struct call){ .size = registers[FIRST] * registers[SECOND] }, 0);
}

PROBE(enter_realloc)
{
	return enter(registers, (struct call){ .size = registers[SECOND] }, registers[FIRST]);
}

PROBE(enter_resize)
{
	struct call call = { .size = registers[SECOND],
			     .resized = registers[FIRST],
			     .extra = registers[THIRD] };
	return enter(registers, call, call.resized);
}

PROBE(enter_memalign)
{
	return enter(registers, (struct call){ .size = registers[SECOND] }, 0);
}

PROBE(enter_place)
{
	return enter(registers,
		     (struct call){ .size = registers[THIRD], .place = registers[FIRST] }, 0);
}

PROBE(enter_free)
{
	struct heap_control *common = running_control();
	if (common && forget(registers[FIRST]))
		send_release(common, registers[FIRST], bpf_ktime_get_ns());
	return 0;
}

static __always_inline uint64_t stack_size(uint64_t sp, uint64_t limit)
{
	struct task_struct *task = bpf_get_current_task_btf();
	uint64_t size = task->mm->start_stack + OUTERMOST_SLACK - sp;
	if (size > MOST_PAGES * PAGE)
		size = thread_pointer(task) - sp;
	if (size > MOST_PAGES * PAGE)
		size = BLIND_PAGES * PAGE;
	return size < limit ? size : limit;
}

/** Page by page, since one that is not in memory would fail a larger read. It is left as zeros. */
static __always_inline bool send_sample(const struct heap_sample *head, const unsigned nr_pages,
					const struct python_part *python)
{
	struct heap_sample *sample =
		bpf_ringbuf_reserve(&ring, sizeof(*sample) + (uint64_t)nr_pages * PAGE, 0);
	if (!sample)
		return false;
	*sample = *head;
	uint64_t first = PAGE - head->sp % PAGE;
	barrier_var(first);
	first = ((first - 1) & (PAGE - 1)) + 1;
	read_user(sample->bytes, first, head->sp);
	uint64_t at = first;
	for (unsigned i = 1; i < nr_pages && at < head->stack_size; i++, at += PAGE)
		read_user(sample->bytes + at, PAGE, head->sp + at);
	if (at < head->stack_size)
		sample->stack_size = sample->record.nr_bytes = at;
	if (python)
		add_python(sample, (uint64_t)nr_pages * PAGE, python);
	bpf_ringbuf_submit(sample, BPF_RB_NO_WAKEUP);
	return true;
}

/** The ring gives room only of sizes that are known beforehand. @python may be NULL. */
static __always_inline bool send_fitted(const struct heap_sample *head,
					const struct python_part *python)
{
	if (!python && head->stack_size <= 2 * PAGE)
		return send_sample(head, 3, 0);
	bool is_small = head->stack_size + (python ? PYTHON_PART_SIZE : 0) <= BLIND_PAGES * PAGE &&
			(!python || python_copy_is_done(&python->walk));
	return is_small ? send_sample(head, BLIND_PAGES + 1, python)
			: send_sample(head, MOST_PAGES + 1, python);
}

static __always_inline bool send_with_python(const struct heap_sample *head)
{
	struct python_part *part = only_value(&python_parts);
	if (!part || part->is_busy)
		return send_fitted(head, 0);
	part->is_busy = true;
	bool has_frames = begin_python() && fill_python_part();
	bool is_sent = send_fitted(head, has_frames ? part : 0);
	part->is_busy = false;
	return is_sent;
}

// Not static, so that it is verified once and not for each way of getting here.
int choose(uint64_t size, struct heap_odds *odds);
__noinline int choose(uint64_t size, struct heap_odds *odds)
{
	const struct heap_control *common = running_control();
	if (!common || !odds)
		return false;
	uint64_t distance = heap_distance(bpf_get_prandom_u32(), common->period);
	if (distance >= size)
		return false;
	uint64_t used = bpf_ringbuf_query(&ring, BPF_RB_AVAIL_DATA);
	*odds = heap_thin(size, heap_thinning(used, PROBES_RING_SIZE));
	return heap_odds_keep(*odds, distance,
			      (uint64_t)bpf_get_prandom_u32() << 32 | bpf_get_prandom_u32());
}

static __always_inline void sample(const uint64_t *registers, struct heap_control *common,
				   uint64_t address, uint64_t size, struct heap_odds odds)
{
	struct heap_sample head = {
		new_record(common, HEAP_RECORD_ALLOCATION, address, bpf_ktime_get_ns()),
		size,
		odds.reach,
		odds.halvings,
		true,
		stack_size(registers[SP], common->stack_limit),
		registers[PC],
		registers[SP],
	};
#define X(place, word) head.preserved[place] = registers[word];
	PRESERVED(X)
	head.record.nr_bytes = head.stack_size;
	if (!remember(address) || !send_with_python(&head)) {
		forget(address);
		__sync_fetch_and_add(&common->nr_lost_samples, 1);
	}
}

PROBE(leave)
{
	uint64_t thread = bpf_get_current_pid_tgid(), block = registers[RESULT];
	const struct call *found = bpf_map_lookup_elem(&calls, &thread);
	struct heap_control *common = running_control();
	if (!found || !common || registers[SP] < found->sp)
		return 0;
	struct call call = *found;
	bpf_map_delete_elem(&calls, &thread);
	if (call.place && ((int)block || !read_user(&block, sizeof(block), call.place)))
		block = 0;
	if (call.resized) {
		block = registers[RESULT] < call.size ? 0 : call.resized;
		if (block)
			call.size = heap_resized(call.size, call.extra, registers[RESULT]);
	}
	if (call.old && (block || !call.size))
		send_release(common, call.old, call.released);
	else if (call.old)
		remember(call.old);
	struct heap_odds odds = { 0 };
	if (block && choose(call.size, &odds))
		sample(registers, common, block, call.size, odds);
	return 0;
}
