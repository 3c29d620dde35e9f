// Samples with perf events, whose records go from the kernel's rings to the worker as they are.
#include "capture/samplers/perf/perf.h"

#include "capture/convert/perf/meaning.h"
#include "capture/kernel/features.h"
#include "capture/record/supervisor/outlet.h"
#include "capture/samplers/perf/shrink.h"
#include "capture/target/clock.h"
#include "capture/target/tasks.h"

#define WRITE_DELAY (10 * MILLISECOND) // from a record's time until it is surely in its ring
#define MEMO_LIFE (2 * SECOND)

/** One thread's samples of one event on one CPU. */
struct stream {
	uint32_t tid, event, cpu;
};

bool perf_sampler_open(struct sampler *sampler, pid_t command, struct feedback *feedback,
		       GError **error)
{
	struct perf_sampler *perf = (struct perf_sampler *)sampler;
	if (!event_set_open(&perf->set, command, feedback, error))
		return false;
	if (target_is_service(&sampler->plan->options->target) &&
	    !(perf->pursuit = pursuit_new(&perf->set, feedback, error)))
		return false;
	event_set_seal(&perf->set);
	sampler->block_size = SHRUNK_BLOCK_SIZE;
	sampler->nr_blocks = shrunk_nr_blocks(perf->set.ring_cpus->len);
	perf->first_exec = perf->set.enclosure && command ? INT64_MAX : 0;
	follower_init(&perf->follower, &perf->set, feedback);
	return true;
}

void perf_sampler_close(struct sampler *sampler, uint64_t nr_samples)
{
	struct perf_sampler *perf = (struct perf_sampler *)sampler;
	if (perf->pursuit) {
		pursuit_sum_up(perf->pursuit);
		pursuit_free(perf->pursuit);
	}
	if (perf->follower.set) {
		if (follower_advise(&perf->follower, nr_samples))
			sampler->outlet->missed_brief_tasks = true;
		follower_clear(&perf->follower);
	}
	event_set_close(&perf->set);
	row_map_clear(&perf->streams);
	g_free(perf);
}

static void show_to_pinner(struct perf_sampler *perf, const struct perf_event_header *header)
{
	struct cursor in = cursor_over(header, header->size);
	in.big_endian = G_BYTE_ORDER == G_BIG_ENDIAN;
	struct record record;
	struct task_event event = { .time = record_end_fields(header)->time };
	if (record_next(&in, &record) &&
	    meaning_of_record(&record, &attrs_at(perf->set.attrs, TRACKER)->attr, NO_EVENT, &event))
		pinner_examine(perf->set.sampler.outlet->pinner, &event);
}

struct perf_event_header *perf_sampler_copy_record(struct perf_sampler *perf,
						   const struct perf_event_header *record,
						   unsigned reserve)
{
	void *room = outlet_room(perf->set.sampler.outlet, record->size, reserve);
	if (!room)
		return NULL;
	memcpy(room, record, record->size);
	perf->set.sampler.outlet->next.size += record->size;

	struct perf_event_header *copy = room;
	record_end_fields(copy)->id = event_set_early_id(&perf->set, record_end_fields(copy)->id);
	// Where we do not ask for build IDs, the flag is a leftover from another program's event.
	if (copy->type == PERF_RECORD_MMAP2 && !attrs_at(perf->set.attrs, TRACKER)->attr.build_id)
		copy->misc &= ~PERF_RECORD_MISC_MMAP_BUILD_ID;
	return copy;
}

/** Where a thread is covered twice, the event that is heard from first counts. */
static bool is_duplicate(struct perf_sampler *perf, const struct sample_start *sample,
			 uint32_t event)
{
	uint64_t *first_id =
		row_map_get(&perf->streams, &(struct stream){ sample->tid, event, sample->cpu });
	*first_id = *first_id ?: sample->id;
	return *first_id != sample->id;
}

const struct event_attr *perf_sampler_admit(struct perf_sampler *perf,
					    const struct sample_start *sample)
{
	const struct open_event *opened = event_set_find(&perf->set, sample->id);
	if (!opened || perf_sampler_is_early(perf, sample->time) ||
	    (perf->set.may_overlap && is_duplicate(perf, sample, opened->event)))
		return NULL;
	const struct event_attr *event = attrs_at(perf->set.attrs, opened->event);
	if (event->wait_role)
		wait_budget_spend(&perf->wait_budget, &perf->set);
	return event;
}

void perf_sampler_take_sample(struct perf_sampler *perf, const struct sample_start *sample,
			      const struct event_attr *event)
{
	struct outlet *outlet = perf->set.sampler.outlet;
	const struct perf_event_attr *attr = &event->attr;
	bool keep_stack = attr->sample_stack_user;
	// A thread's own event also fires in the outsider that wakes it, whose memory is not ours.
	bool is_outsider = event->wait_role == WAIT_ROLE_WAKING && perf->set.sampler.is_per_task &&
			   !pinner_knows(outlet->pinner, sample->pid);
	keep_stack &= !is_outsider;
	void *room = outlet_room_for_sample(outlet, is_outsider ? 0 : sample->pid,
					    sample->header.size, &keep_stack);
	if (!room)
		return;
	struct shrinker shrinker = { &outlet->common->stack_tops,
				     perf->set.sampler.plan->architecture };
	outlet->next.size += shrink_sample(&shrinker, attr, &sample->header, keep_stack, room);
	((struct sample_start *)room)->id = event_set_early_id(&perf->set, sample->id);
}

/**
 * Without room, records stay in the ring, and come too late for the samples that follow them. The
 * kernel tells of a loss only with its next record, if ever, so a full ring is taken for one.
 */
static bool drain_tracking(struct perf_sampler *perf, struct ring *ring)
{
	ring_begin(ring);
	struct outlet *outlet = perf->set.sampler.outlet;
	uint64_t start = ring->tail;
	int64_t whole_until = outlet->next.time;
	bool was_stuck = ring->is_stuck;
	for (const struct perf_event_header *record; (record = ring_peek(ring, perf->spare));) {
		int64_t time = record_end_fields(record)->time;
		ring->is_stuck = !perf_sampler_copy_record(perf, record, 0);
		if (ring->is_stuck || was_stuck)
			outlet_lose_track(outlet, time);
		if (ring->is_stuck)
			return false;
		if (record->type == PERF_RECORD_LOST && !ring->was_full)
			outlet_lose_track(outlet, whole_until);
		ring->was_full &= record->type != PERF_RECORD_LOST;
		if (!ring_is_full_at(ring, ring->tail - start))
			whole_until = time;
		if (record->type == PERF_RECORD_COMM)
			perf->first_exec = MIN(perf->first_exec, record_end_fields(record)->time);
		show_to_pinner(perf, record);
		follower_see(&perf->follower, record);
		ring_consume(ring, record);
	}
	if (ring_is_full_at(ring, ring_written(ring) - start)) {
		ring->was_full = true;
		outlet_lose_track(outlet, whole_until);
	}
	return true;
}

static bool drain_samples(struct perf_sampler *perf, unsigned index)
{
	struct ring *ring = &g_array_index(perf->set.sample_rings, struct ring, index);
	for (const struct perf_event_header *record; (record = ring_peek(ring, perf->spare));) {
		if (record->type == PERF_RECORD_SAMPLE) {
			const struct event_attr *event =
				perf_sampler_admit(perf, (const void *)record);
			if (event)
				perf_sampler_take_sample(perf, (const void *)record, event);
		} else if (!perf_sampler_copy_record(perf, record, OUTLET_RESERVE / 2)) {
			return false;
		}
		ring_consume(ring, record);
	}
	return true;
}

void perf_sampler_init(struct perf_sampler *perf, GArray *attrs)
{
	perf->set.attrs = attrs;
	perf->drain_ring = drain_samples;
	row_map_init(&perf->streams, sizeof(struct stream), sizeof(uint64_t));
}

static struct sampler *plan_events(struct plan *plan, GError **error)
{
	GArray *attrs = attrs_plan(plan, error);
	if (!attrs)
		return NULL;
	struct perf_sampler *perf = g_new0(struct perf_sampler, 1);
	perf_sampler_init(perf, attrs);
	return &perf->set.sampler;
}

static void forget_memos(struct perf_sampler *perf, int64_t now)
{
	perf->memo_time = now;
	row_map_clear(&perf->streams);
	row_map_init(&perf->streams, sizeof(struct stream), sizeof(uint64_t));
}

/** To the worker, a process that was out of sight until @time starts a program then. */
static void make_up_exec(struct perf_sampler *perf, pid_t pid, int64_t time)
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
			      g_array_index(perf->set.events, struct open_event, 0).id } };
	struct task_stat stat;
	if (task_read_stat(pid, &stat))
		g_strlcpy(record.name, stat.name, sizeof(record.name));
	if (perf_sampler_copy_record(perf, &record.header, 0))
		show_to_pinner(perf, &record.header);
}

/** Call it when the rings hold nothing from before @time. */
static void follow(struct perf_sampler *perf, int64_t time)
{
	g_autoptr(GArray) followed = follower_end_pass(&perf->follower, time);
	if (perf->pursuit)
		perf->set.sampler.outlet->next.escapes |= // each time, since each piece must say so
			pursuit_end_pass(perf->pursuit, &perf->follower.lookout, time, followed);
	if (followed->len && perf->adopt)
		perf->adopt(&perf->set.sampler, followed);
	if (!followed->len && perf->follower.escapes == perf->set.sampler.outlet->escapes)
		return;
	for (unsigned i = 0; i < followed->len; i++)
		make_up_exec(perf, g_array_index(followed, pid_t, i), time - 1);
	outlet_adopt(perf->set.sampler.outlet, followed, perf->follower.escapes, time);
	forget_memos(perf, time);
}

bool perf_sampler_drain(struct sampler *sampler)
{
	struct perf_sampler *perf = (struct perf_sampler *)sampler;
	const struct event_set *set = &perf->set;
	int64_t now = clock_now();
	if (now - perf->memo_time > MEMO_LIFE)
		forget_memos(perf, now);
	outlet_begin_pass(sampler->outlet, now);
	bool emptied = true;
	// In this order no sample is seen before the record of its process's birth.
	for (unsigned i = 0; i < set->sample_rings->len; i++)
		ring_begin(&g_array_index(set->sample_rings, struct ring, i));
	for (unsigned i = 0; i < set->tracking_rings->len; i++)
		emptied &=
			drain_tracking(perf, &g_array_index(set->tracking_rings, struct ring, i));
	pinner_commit(sampler->outlet->pinner);
	for (unsigned i = 0; i < set->sample_rings->len; i++)
		emptied &= perf->drain_ring(perf, i);
	sampler->outlet->next.time = now - WRITE_DELAY;
	if (emptied)
		follow(perf, now);
	int64_t resumption = wait_budget_enforce(&perf->wait_budget, set, now);
	sampler->next_drain = MIN(follower_next_pass(&perf->follower), resumption);
	if (perf->pursuit && emptied)
		sampler->next_drain = MIN(sampler->next_drain, pursuit_next_pass(perf->pursuit));
	return emptied;
}

/** What looks like the end of a process may be its escape, which takes two passes to tell. */
static void look_for_escapes(struct perf_sampler *perf)
{
	for (int pass = 0; pass < 2; pass++) {
		perf->follower.counted = 0;
		perf_sampler_drain(&perf->set.sampler);
	}
}

bool perf_sampler_has_ended(struct sampler *sampler)
{
	struct perf_sampler *perf = (struct perf_sampler *)sampler;
	if (!event_set_target_ended(&perf->set))
		return false;
	look_for_escapes(perf);
	return event_set_target_ended(&perf->set);
}

void perf_sampler_stop(struct sampler *sampler)
{
	struct perf_sampler *perf = (struct perf_sampler *)sampler;
	look_for_escapes(perf);
	event_set_stop(&perf->set);
}

struct perf_decoder *perf_sampler_decoder(struct perf_sampler *perf, struct converter *converter)
{
	const struct event_set *set = &perf->set;
	struct perf_decoder *decoder = &perf->decoder;
	if (!decoder->converter) {
		perf_decoder_init(decoder, converter, kernel_features()->system.machine,
				  G_BYTE_ORDER == G_BIG_ENDIAN);
		const struct plan *plan = set->sampler.plan;
		for (unsigned i = 0; i < set->attrs->len; i++) {
			const struct event_attr *own = attrs_at(set->attrs, i);
			uint32_t event = i == TRACKER ? NO_EVENT : i - 1;
			if (own->wait_role == WAIT_ROLE_THINNED)
				event = plan->events->len - plan->nr_wait_events;
			perf_decoder_add_attr(decoder, &own->attr, event);
			if (own->wait_role == WAIT_ROLE_WAKING) {
				decoder->wake_event = event;
				decoder->woken_tid_offset = own->woken_tid_offset;
			}
		}
		const struct open_event *opened = (const void *)set->events->data;
		for (unsigned i = 0; i < set->events->len; i++)
			perf_decoder_add_id(decoder, opened[i].event, opened[i].id);
	}
	return decoder;
}

static void unpack(struct sampler *sampler, GBytes *block, struct converter *converter)
{
	perf_decoder_add_records(perf_sampler_decoder((struct perf_sampler *)sampler, converter),
				 block);
}

const struct sampler_type perf_sampler_type = {
	.name = "perf",
	.plan = plan_events,
	.open = perf_sampler_open,
	.start = event_set_start,
	.drain = perf_sampler_drain,
	.has_ended = perf_sampler_has_ended,
	.count = event_set_count,
	.stop = perf_sampler_stop,
	.count_lost = event_set_count_lost,
	.close = perf_sampler_close,
	.disown = event_set_disown,
	.unpack = unpack,
};
