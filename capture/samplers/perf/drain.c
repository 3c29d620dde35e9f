#include "capture/samplers/perf/drain.h"

#include <sys/socket.h>

#include "capture/samplers/perf/shrink.h"
#include "capture/target/clock.h"
#include "capture/target/tasks.h"

#define LEAST_BLOCKS 96
#define MOST_BLOCKS 192
#define RESERVED_BLOCKS 4	       // for the tracker alone
#define WRITE_DELAY (10 * MILLISECOND) // from a record's time until it is surely in its ring
#define MEMO_SIZE 1024
#define MEMO_LIFE (2 * SECOND)

/** How every sample of ours begins. */
struct sample_start {
	struct perf_event_header header;
	uint64_t id, ip;
	int32_t pid, tid;
	uint64_t time;
	uint32_t cpu;
};

/** One thread's samples of one event on one CPU. */
struct stream {
	uint32_t tid, event, cpu;
};

struct drain {
	struct sampler *sampler;
	struct follower *follower;
	struct pinner *pinner;
	int channel;
	struct common_memory *common;
	struct shrinker shrinker;
	unsigned nr_blocks, nr_free;
	uint32_t free[MOST_BLOCKS]; // the last is used first, so few pages are ever touched
	bool is_out[MOST_BLOCKS];
	struct notice next;
	int64_t first_exec; // of a command, before which it is ours and not sampled
	unsigned escapes;   // that the worker has been told of

	// Forgotten every MEMO_LIFE, so that they do not grow.
	int64_t memo_time;
	pid_t announced[MEMO_SIZE];
	struct table streams;
	GArray *stream_ids; // of uint64_t, by stream: the open event whose samples count

	uint64_t spare[8192];
};

unsigned drain_nr_blocks(const struct sampler *sampler)
{
	return CLAMP(sampler->sample_rings->len * 4, LEAST_BLOCKS, MOST_BLOCKS);
}

struct drain *drain_new(struct sampler *sampler, struct follower *follower,
			struct common_memory *common, struct pinner *pinner, int channel)
{
	struct drain *drain = g_new0(struct drain, 1);
	drain->sampler = sampler;
	drain->first_exec =
		sampler->enclosure && sampler->plan->options->target.command ? INT64_MAX : 0;
	drain->follower = follower;
	drain->pinner = pinner;
	drain->channel = channel;
	drain->common = common;
	drain->shrinker = (struct shrinker){ &common->stack_tops, sampler->plan->architecture };
	drain->nr_blocks = drain_nr_blocks(sampler);
	for (; drain->nr_free < drain->nr_blocks; drain->nr_free++)
		drain->free[drain->nr_free] = drain->nr_free;
	drain->next = (struct notice){ .kind = NOTICE_RECORDS, .block = NO_BLOCK };
	table_init(&drain->streams, sizeof(struct stream));
	drain->stream_ids = g_array_new(false, true, sizeof(uint64_t));
	return drain;
}

void drain_free(struct drain *drain)
{
	table_clear(&drain->streams);
	g_array_unref(drain->stream_ids);
	g_free(drain);
}

static void take_back_blocks(struct drain *drain)
{
	uint32_t block;
	while (recv(drain->channel, &block, sizeof(block), MSG_DONTWAIT) == sizeof(block)) {
		if (block < drain->nr_blocks && drain->is_out[block]) {
			drain->is_out[block] = false;
			drain->free[drain->nr_free++] = block;
		}
	}
}

static void send_next(struct drain *drain)
{
	if (drain->next.block != NO_BLOCK)
		drain->is_out[drain->next.block] = true;
	pinner_forward(drain->pinner, &drain->next);
	drain->next = (struct notice){ .kind = NOTICE_RECORDS,
				       .time = drain->next.time,
				       .block = NO_BLOCK };
}

void drain_flush(struct drain *drain)
{
	if (drain->next.block != NO_BLOCK || !pinner_is_behind(drain->pinner))
		send_next(drain);
}

/** Returns room for @size bytes, or NULL if there is none without the last @reserve blocks. */
static void *find_room(struct drain *drain, size_t size, unsigned reserve)
{
	struct notice *next = &drain->next;
	if (next->block != NO_BLOCK && next->size + size > BLOCK_SIZE) {
		send_next(drain);
		take_back_blocks(drain);
	}
	if (drain->nr_free < reserve + (next->block == NO_BLOCK))
		return NULL;
	if (next->block == NO_BLOCK)
		next->block = drain->free[--drain->nr_free];
	return drain->common->blocks[next->block] + next->size;
}

static bool copy_record(struct drain *drain, const struct perf_event_header *record,
			unsigned reserve)
{
	void *room = find_room(drain, record->size, reserve);
	if (!room)
		return false;
	memcpy(room, record, record->size);
	drain->next.size += record->size;

	struct perf_event_header *copy = room;
	record_end_fields(copy)->id = sampler_early_id(drain->sampler, record_end_fields(copy)->id);
	// Where we do not ask for build IDs, the flag is a leftover from another program's event.
	if (copy->type == PERF_RECORD_MMAP2 &&
	    !plan_event(drain->sampler->plan, TRACKER)->attr.build_id)
		copy->misc &= ~PERF_RECORD_MISC_MMAP_BUILD_ID;
	return true;
}

/** Where a thread is covered twice, the event that is heard from first counts. */
static bool is_duplicate(struct drain *drain, const struct sample_start *sample, uint32_t event)
{
	uint32_t stream =
		table_intern(&drain->streams, &(struct stream){ sample->tid, event, sample->cpu });
	if (stream >= drain->stream_ids->len) {
		g_array_set_size(drain->stream_ids, stream + 1);
		g_array_index(drain->stream_ids, uint64_t, stream) = sample->id;
	}
	return g_array_index(drain->stream_ids, uint64_t, stream) != sample->id;
}

static void take_sample(struct drain *drain, const struct sample_start *sample)
{
	const struct open_event *opened = sampler_find(drain->sampler, sample->id);
	if (!opened || (int64_t)sample->time < drain->first_exec ||
	    (drain->sampler->may_overlap && is_duplicate(drain, sample, opened->event)))
		return;
	if (sample->pid > 0 && drain->announced[sample->pid % MEMO_SIZE] != sample->pid) {
		drain->announced[sample->pid % MEMO_SIZE] = sample->pid;
		pinner_announce(drain->pinner, sample->pid);
	}
	void *room = find_room(drain, sample->header.size, RESERVED_BLOCKS);
	if (!room) {
		drain->next.nr_dropped++;
		return;
	}
	const struct perf_event_attr *attr = &plan_event(drain->sampler->plan, opened->event)->attr;
	bool keep_stack = drain->nr_free > drain->nr_blocks / 4 || !attr->sample_stack_user;
	drain->next.nr_stacks_dropped += !keep_stack;
	drain->next.size +=
		shrink_sample(&drain->shrinker, attr, &sample->header, keep_stack, room);
	((struct sample_start *)room)->id = sampler_early_id(drain->sampler, sample->id);
}

static void lose_track(struct drain *drain, int64_t since)
{
	struct notice *next = &drain->next;
	next->lost_since = next->lost_until ? MIN(next->lost_since, since) : since;
	next->lost_until = clock_now();
}

/**
 * Without room, records stay in the ring, and come too late for the samples that follow them. The
 * kernel tells of a loss only with its next record, if ever, so a full ring is taken for one.
 */
static bool drain_tracking(struct drain *drain, struct ring *ring)
{
	ring_begin(ring);
	uint64_t start = ring->tail;
	int64_t whole_until = drain->next.time;
	bool was_stuck = ring->is_stuck;
	for (const struct perf_event_header *record; (record = ring_peek(ring, drain->spare));) {
		int64_t time = record_end_fields(record)->time;
		ring->is_stuck = !copy_record(drain, record, 0);
		if (ring->is_stuck || was_stuck)
			lose_track(drain, time);
		if (ring->is_stuck)
			return false;
		if (record->type == PERF_RECORD_LOST && !ring->was_full)
			lose_track(drain, whole_until);
		ring->was_full &= record->type != PERF_RECORD_LOST;
		if (!ring_is_full_at(ring, ring->tail - start))
			whole_until = time;
		if (record->type == PERF_RECORD_COMM)
			drain->first_exec = MIN(drain->first_exec, record_end_fields(record)->time);
		pinner_examine(drain->pinner, record);
		follower_see(drain->follower, record);
		ring_consume(ring, record);
	}
	if (ring_is_full_at(ring, ring_written(ring) - start)) {
		ring->was_full = true;
		lose_track(drain, whole_until);
	}
	return true;
}

static bool drain_samples(struct drain *drain, struct ring *ring)
{
	for (const struct perf_event_header *record; (record = ring_peek(ring, drain->spare));) {
		if (record->type == PERF_RECORD_SAMPLE)
			take_sample(drain, (const void *)record);
		else if (!copy_record(drain, record, RESERVED_BLOCKS / 2))
			return false;
		ring_consume(ring, record);
	}
	return true;
}

static void forget_memos(struct drain *drain, int64_t now)
{
	drain->memo_time = now;
	memset(drain->announced, 0, sizeof(drain->announced));
	table_clear(&drain->streams);
	table_init(&drain->streams, sizeof(struct stream));
	g_array_set_size(drain->stream_ids, 0);
}

/** To the worker, a process that was out of sight until @time starts a program then. */
static void make_up_exec(struct drain *drain, pid_t pid, int64_t time)
{
	struct {
		struct perf_event_header header;
		int32_t pid, tid;
		char name[TASK_NAME_SIZE];
		struct record_end_fields end;
	} record = { { PERF_RECORD_COMM, PERF_RECORD_MISC_COMM_EXEC, sizeof(record) },
		     pid,
		     pid,
		     .end = { pid, pid, time, 0,
			      g_array_index(drain->sampler->events, struct open_event, 0).id } };
	struct task_stat stat;
	if (task_read_stat(pid, &stat))
		g_strlcpy(record.name, stat.name, sizeof(record.name));
	if (copy_record(drain, &record.header, 0))
		pinner_examine(drain->pinner, &record.header);
}

/** Call it when the rings hold nothing from before @time. */
static void follow(struct drain *drain, int64_t time)
{
	g_autoptr(GArray) followed = follower_end_pass(drain->follower, time);
	unsigned news = drain->follower->escapes & ~drain->escapes;
	drain->escapes |= news;
	drain->next.escapes |= news;
	if (!followed->len && !news)
		return;
	for (unsigned i = 0; i < followed->len; i++)
		make_up_exec(drain, g_array_index(followed, pid_t, i), time - 1);
	// The worker must be past those records when it reads the processes' present mappings.
	drain->next.time = time;
	send_next(drain);
	for (unsigned i = 0; i < followed->len; i++)
		pinner_forward(drain->pinner,
			       &(struct notice){ .kind = NOTICE_ADOPT,
						 .pid = g_array_index(followed, pid_t, i) });
	forget_memos(drain, time);
}

bool drain_pass(struct drain *drain)
{
	const struct sampler *sampler = drain->sampler;
	int64_t now = clock_now();
	if (now - drain->memo_time > MEMO_LIFE)
		forget_memos(drain, now);
	take_back_blocks(drain);
	bool emptied = true;
	// In this order no sample is seen before the record of its process's birth.
	for (unsigned i = 0; i < sampler->sample_rings->len; i++)
		ring_begin(&g_array_index(sampler->sample_rings, struct ring, i));
	for (unsigned i = 0; i < sampler->tracking_rings->len; i++)
		emptied &= drain_tracking(drain,
					  &g_array_index(sampler->tracking_rings, struct ring, i));
	pinner_commit(drain->pinner);
	for (unsigned i = 0; i < sampler->sample_rings->len; i++)
		emptied &=
			drain_samples(drain, &g_array_index(sampler->sample_rings, struct ring, i));
	drain->next.time = now - WRITE_DELAY;
	if (emptied)
		follow(drain, now);
	return emptied;
}
