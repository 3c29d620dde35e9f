#include "capture/convert/heap.h"

#include "archive/model/levels.h"
#include "base/hash.h"
#include "base/quantity.h"
#include "base/sorted.h"
#include "capture/convert/heap_sites.h"

// What a process held at its exit is what a search for leaks is after, and a shell or `time` may
// outlive it for a moment. So that is let go, as of the exit, only once the target has gone on:
// for this long, or by allocating as much again and at least this many samples.
#define AFTERLIFE SECOND
#define AFTERLIFE_SAMPLES 4
// A script may take longer to clear up after its program, and holds next to nothing meanwhile.
#define LONG_AFTERLIFE (60 * SECOND)
#define NEXT_TO_NOTHING 10    // times less
#define START_UP (2 * SECOND) // by when a program has surely said that it is in sight
#define LIBRARY_DEPTH 5
#define LIMIT_UNSEEN_NAMES 8

struct block {
	uint64_t address, time;
	struct heap_site *site;
	struct heap_amount amount;
	unsigned nr_holders;
};

enum sight {
	SIGHT_NONE,
	SIGHT_WHOLE,
	SIGHT_OWN_ALLOCATOR,
	SIGHT_TOLD, // that there is none
};

struct holder {
	GHashTable *blocks; // a set, by address
	enum sight sight;
	uint64_t since; // its birth and, once it is dead, its exit
	int32_t parent;
	bool has_execed;

	// Once it is dead.
	uint64_t held, afterlife;
	bool is_program; // and not a worker, nor the part of a daemon that only forks
	struct heap_amount let_go_at;
};

struct heap {
	struct heap_options options;
	struct tasks *tasks;
	struct sample_writer *writer;
	const struct output *output;
	char *ledger;
	uint32_t live_series, allocated_series;
	uint64_t piece_began, settled;

	struct heap_sites sites;
	GHashTable *holders; // by pid
	GQueue dead;	     // holders, the oldest first
	struct heap_amount allocated;
	uint64_t live, held_by_dead; // bytes
	uint64_t most_let_go;	     // of one program
	size_t nr_held;
	GHashTable *caveats; // a set of texts
};

struct heap *heap_new(const struct heap_options *options, struct tasks *tasks,
		      struct sample_writer *writer)
{
	struct heap *heap = g_new(struct heap, 1);
	*heap = (struct heap){ *options,
			       tasks,
			       writer,
			       tasks->output,
			       g_uuid_string_random(),
			       .holders = g_hash_table_new(hash_direct, NULL),
			       .caveats = string_set_new() };
	heap_sites_init(&heap->sites, tasks->output);
	return heap;
}

static void write_row(const struct heap *heap, uint32_t series, const struct heap_site *site,
		      struct heap_amount amount, uint64_t time)
{
	profile_add_sample(heap->output->profile,
			   &(struct sample){
				   .series = series,
				   .stack = site->stack,
				   .thread = site->thread,
				   .has = SAMPLE_HAS_TIME,
				   .time = output_time(heap->output, MAX(time, heap->piece_began)),
				   .count = ABS(amount.samples),
				   .values = (const int64_t[]){ amount.bytes, amount.blocks },
			   });
}

static void amount_add(struct heap_amount *sum, struct heap_amount more)
{
	sum->samples += more.samples;
	sum->bytes = (int64_t)((uint64_t)sum->bytes + more.bytes);
	sum->blocks = (int64_t)((uint64_t)sum->blocks + more.blocks);
}

/** With a @time of 0, nothing is written. */
static void release(struct heap *heap, struct block *block, uint64_t time)
{
	heap->nr_held--;
	if (--block->nr_holders)
		return;
	struct heap_amount less = { -1, -block->amount.bytes, -block->amount.blocks };
	amount_add(&block->site->live, less);
	heap->live -= block->amount.bytes;
	if (time)
		write_row(heap, heap->live_series, block->site, less, MAX(time, block->time));
	g_free(block);
}

DEFINE_RISING_ORDER(compare_ages, struct block, time)

static void free_holder(struct heap *heap, struct holder *holder, uint64_t time)
{
	g_autoptr(GList) blocks = g_list_sort(g_hash_table_get_keys(holder->blocks), compare_ages);
	for (const GList *link = blocks; link; link = link->next)
		release(heap, link->data, time);
	g_hash_table_unref(holder->blocks);
	g_free(holder);
}

void heap_free(struct heap *heap)
{
	if (!heap)
		return;
	g_autoptr(GList) holders = g_hash_table_get_values(heap->holders);
	for (const GList *link = holders; link; link = link->next)
		free_holder(heap, link->data, 0);
	while (heap->dead.length)
		free_holder(heap, g_queue_pop_head(&heap->dead), 0);
	g_hash_table_unref(heap->holders);
	g_hash_table_unref(heap->caveats);
	heap_sites_clear(&heap->sites);
	g_free(heap->ledger);
	g_free(heap);
}

static uint32_t add_series(const struct heap *heap, const char *bytes, const char *blocks,
			   uint32_t attributes)
{
	struct profile *profile = heap->output->profile;
	struct series row = { .period = heap->options.period,
			      .source = heap->output->source,
			      .attributes = attributes,
			      .shape = heap->options.is_flat ? SHAPE_FLAT : SHAPE_STACKS,
			      .nr_values = 2 };
	row.name = profile_add_string(profile, bytes);
	row.values[0].unit = profile_add_string(profile, "bytes");
	row.values[1].name = profile_add_string(profile, blocks);
	row.values[1].unit = profile_add_string(profile, "count");
	return profile_add_series(profile, &row);
}

void heap_use_profile(struct heap *heap)
{
	struct profile *profile = heap->output->profile;
	heap->piece_began = heap->settled;
	struct level_piece piece = { heap->ledger, output_time(heap->output, heap->piece_began),
				     .is_of_store = heap->options.is_of_store };
	heap->live_series = add_series(heap, EVENT_HEAP_LIVE, EVENT_HEAP_LIVE_BLOCKS,
				       level_attributes(profile, piece));
	heap->allocated_series =
		add_series(heap, EVENT_HEAP_ALLOCATED, EVENT_HEAP_ALLOCATED_BLOCKS, 0);
	heap_sites_move(&heap->sites);
	// It has names of its own, so that a reader that knows no ledgers does not count it again.
	piece.is_opening = true;
	uint32_t opening = heap->sites.all->len
				   ? add_series(heap, "heap-carried", "heap-carried-blocks",
						level_attributes(profile, piece))
				   : 0;
	for (unsigned i = 0; i < heap->sites.all->len; i++) {
		const struct heap_site *site = heap->sites.all->pdata[i];
		write_row(heap, opening, site, site->live, 0);
	}
	g_autoptr(GList) caveats =
		g_list_sort(g_hash_table_get_keys(heap->caveats), (GCompareFunc)strcmp);
	for (const GList *link = caveats; link; link = link->next)
		output_remark(heap->output, link->data);
}

static struct holder *find_holder(const struct heap *heap, int32_t pid)
{
	return g_hash_table_lookup(heap->holders, GINT_TO_POINTER(pid));
}

static struct holder *take_holder(struct heap *heap, int32_t pid)
{
	struct holder *holder = find_holder(heap, pid);
	g_hash_table_remove(heap->holders, GINT_TO_POINTER(pid));
	return holder;
}

/** It takes the place of any other of @pid. */
static struct holder *add_holder(struct heap *heap, int32_t pid, uint64_t time)
{
	struct holder *old = take_holder(heap, pid), *holder = g_new(struct holder, 1);
	if (old)
		free_holder(heap, old, time);
	*holder = (struct holder){ g_hash_table_new(hash_int64, g_int64_equal), .since = time };
	g_hash_table_insert(heap->holders, GINT_TO_POINTER(pid), holder);
	return holder;
}

static bool has_gone_on(const struct heap *heap, const struct holder *dead, uint64_t time)
{
	return time >= dead->since + dead->afterlife ||
	       (heap->allocated.bytes >= dead->let_go_at.bytes &&
		heap->allocated.samples >= dead->let_go_at.samples);
}

static void bury_the_dead(struct heap *heap, uint64_t time)
{
	for (GList *link = heap->dead.head, *next; link; link = next) {
		struct holder *dead = link->data;
		next = link->next;
		if (!has_gone_on(heap, dead, time))
			continue;
		g_queue_delete_link(&heap->dead, link);
		heap->held_by_dead -= dead->held;
		heap->most_let_go = MAX(heap->most_let_go, dead->is_program ? dead->held : 0);
		free_holder(heap, dead, dead->since);
	}
}

/** Where one stand-in of the library was called by way of another, the stack ends before both. */
static struct trace without_library(const struct live_process *process, struct trace trace)
{
	for (uint32_t i = MIN(trace.len, LIBRARY_DEPTH); i--;) {
		const struct trace_entry *entry = &trace.entries[i];
		const struct range *range = range_map_find(process->space, entry->address);
		const struct code_file *file =
			range && entry->realm == REALM_USER ? range->item : NULL;
		if (file && file->is_memfd && g_str_has_prefix(file->path, HEAP_LIBRARY_PATH)) {
			trace.entries += i + 1;
			trace.len -= i + 1;
			break;
		}
	}
	return trace;
}

static void allocate(struct heap *heap, struct holder *holder, const struct task_event *event,
		     const struct trace *trace)
{
	struct live_thread *thread = tasks_get(heap->tasks, event->pid, event->tid);
	struct trace kept = without_library(thread->process, *trace);
	if (heap->options.is_flat)
		kept = (struct trace){ kept.entries, MIN(kept.len, 1) };
	uint32_t stack = sample_writer_stack(heap->writer, thread->process, &kept, event->time);
	struct block *block = g_new(struct block, 1);
	*block = (struct block){ event->heap.address,
				 event->time,
				 heap_sites_get(&heap->sites, stack,
						tasks_thread_row(heap->tasks, thread),
						thread->process, &kept),
				 { 1, event->heap.bytes, event->heap.blocks },
				 1 };
	g_hash_table_add(holder->blocks, block);
	heap->nr_held++;
	amount_add(&block->site->live, block->amount);
	amount_add(&heap->allocated, block->amount);
	heap->live += block->amount.bytes;
	bury_the_dead(heap, event->time);
	write_row(heap, heap->allocated_series, block->site, block->amount, event->time);
	write_row(heap, heap->live_series, block->site, block->amount, event->time);
}

bool heap_take(struct heap *heap, const struct task_event *event, const struct trace *trace)
{
	// A process in a namespace of its own goes by a number that means nothing here.
	if (!tasks_find_process(heap->tasks, event->pid))
		return event->heap.kind != HEAP_ALLOCATION;
	struct holder *holder =
		find_holder(heap, event->pid) ?: add_holder(heap, event->pid, event->time);
	holder->sight = event->heap.kind == HEAP_OWN_ALLOCATOR ? SIGHT_OWN_ALLOCATOR : SIGHT_WHOLE;
	if (event->heap.kind != HEAP_ALLOCATION && event->heap.kind != HEAP_RELEASE)
		return true;
	// A release that comes late may be of an earlier block at this address.
	struct block *old = g_hash_table_lookup(holder->blocks, &event->heap.address);
	if (old && (old->time <= event->time || event->heap.kind == HEAP_ALLOCATION)) {
		g_hash_table_remove(holder->blocks, old);
		release(heap, old, MAX(event->time, 1));
	}
	if (event->heap.kind == HEAP_RELEASE)
		return true;
	if (heap->nr_held >= LIMIT_HEAP_BLOCKS)
		return false;
	allocate(heap, holder, event, trace);
	return true;
}

void heap_fork(struct heap *heap, const struct fork *fork)
{
	if (fork->pid != fork->tid || fork->pid == fork->parent_pid)
		return;
	struct holder *child = add_holder(heap, fork->pid, fork->time);
	const struct holder *parent = find_holder(heap, fork->parent_pid);
	child->parent = fork->parent_pid;
	if (!parent || !heap->options.follows_forks)
		return;
	child->sight = parent->sight;
	GHashTableIter blocks;
	g_hash_table_iter_init(&blocks, parent->blocks);
	for (void *block; heap->nr_held < LIMIT_HEAP_BLOCKS / 2 &&
			  g_hash_table_iter_next(&blocks, &block, NULL);) {
		((struct block *)block)->nr_holders++;
		heap->nr_held++;
		g_hash_table_add(child->blocks, block);
	}
}

void heap_exec(struct heap *heap, int32_t pid, uint64_t time)
{
	const struct holder *old = find_holder(heap, pid);
	int32_t parent = old ? old->parent : 0;
	struct holder *holder = add_holder(heap, pid, time);
	holder->parent = parent;
	holder->has_execed = true;
}

static void tell_if_unseen(struct heap *heap, struct holder *holder,
			   const struct live_process *process)
{
	if (holder->sight == SIGHT_WHOLE || holder->sight == SIGHT_TOLD || !process)
		return;
	const char *reason =
		holder->sight == SIGHT_OWN_ALLOCATOR ? "it has a malloc of its own"
		: heap->options.follows_forks
			? "it is static, 32-bit or sanitized, or was started by such a program, by "
			  "Go, without LD_PRELOAD, as another user or in a new namespace"
			: "it began after the probes were set, or has no malloc, or was one too "
			  "many";
	holder->sight = SIGHT_TOLD;
	bool has_room = g_hash_table_size(heap->caveats) < LIMIT_UNSEEN_NAMES;
	// It has the name of its parent, whose heap was.
	const struct holder *parent = holder->has_execed ? NULL : find_holder(heap, holder->parent);
	g_autofree char *text =
		g_strdup_printf("the heap of %s%s was not sampled: %s",
				parent && parent->sight == SIGHT_WHOLE ? "a fork of " : "",
				has_room && process->name ? process->name : "a process", reason);
	output_remark(heap->output, string_set_keep(heap->caveats, text));
	feedback_note(heap->options.feedback, "%s", text);
}

static bool lives_without(const struct live_process *process, const struct live_thread *thread)
{
	for (const GList *link = process->threads.head; link; link = link->next)
		if (link->data != thread && !((const struct live_thread *)link->data)->has_exited)
			return true;
	return false;
}

void heap_exit(struct heap *heap, const struct live_thread *thread, uint64_t time)
{
	if (lives_without(thread->process, thread))
		return;
	struct holder *holder = take_holder(heap, thread->process->pid);
	if (!holder)
		return;
	tell_if_unseen(heap, holder, thread->process);
	holder->since = time;
	// Its launcher is still there, or else it is a daemon.
	holder->is_program = holder->has_execed == (find_holder(heap, holder->parent) != NULL);
	holder->let_go_at = heap->allocated;
	GHashTableIter blocks;
	g_hash_table_iter_init(&blocks, holder->blocks);
	for (void *key; g_hash_table_iter_next(&blocks, &key, NULL);) {
		struct block *block = key;
		if (block->nr_holders == 1) {
			amount_add(&holder->let_go_at, block->amount);
			holder->held += block->amount.bytes;
		} else {
			g_hash_table_iter_remove(&blocks);
			release(heap, block, time);
		}
	}
	heap->held_by_dead += holder->held;
	bool leaves_little = heap->live - heap->held_by_dead < holder->held / NEXT_TO_NOTHING;
	holder->afterlife = holder->is_program && leaves_little ? LONG_AFTERLIFE : AFTERLIFE;
	holder->let_go_at.samples = heap->allocated.samples + AFTERLIFE_SAMPLES;
	if (g_hash_table_size(holder->blocks))
		g_queue_push_tail(&heap->dead, holder);
	else
		free_holder(heap, holder, time);
}

void heap_settle(struct heap *heap, uint64_t time, bool is_final)
{
	heap->settled = time;
	bury_the_dead(heap, time);
	if (is_final &&
	    heap->most_let_go > MAX(heap->live, AFTERLIFE_SAMPLES * heap->options.period))
		output_remark(heap->output,
			      "a program that exited earlier held more than heap-live has at the "
			      "end; `report --by time --event heap-live` shows when");
	g_autoptr(GList) processes = tasks_sorted(heap->tasks->processes);
	for (const GList *link = processes; link; link = link->next) {
		const struct live_process *process = link->data;
		struct holder *holder = find_holder(heap, process->pid);
		// Of those that were there before, only the ones with probes have been heard of.
		if (!holder && !process->birth_time && !heap->options.follows_forks && is_final &&
		    lives_without(process, NULL))
			holder = add_holder(heap, process->pid, 0);
		if (holder && time > holder->since + (is_final ? START_UP / 10 : START_UP))
			tell_if_unseen(heap, holder, process);
	}
}
