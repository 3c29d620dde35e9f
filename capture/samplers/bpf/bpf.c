// The perf sampler, but for the copies of stacks, which a program in the kernel makes: only as
// large as the live stack, and so of any depth. copier.h says how they reach the rings.
#include <sched.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

#include "base/error.h"
#include "base/os/compat.h"
#include "base/os/file.h"
#include "capture/kernel/features.h"
#include "capture/record/supervisor/outlet.h"
#include "capture/samplers/bpf/assembler.h"
#include "capture/samplers/bpf/program.h"
#include "capture/target/clock.h"

#define RENEWAL_INTERVAL SECOND

/** The event through which the program writes to a CPU's ring. It observes nothing itself. */
struct output_event {
	int fd;
	uint64_t id;
	int64_t opened;
};

struct bpf_sampler {
	struct perf_sampler perf;
	struct program program;
	GArray *outputs;	    // of struct output_event, by ring
	uint64_t nr_lost;	    // by those that are closed
	uint64_t early_id;	    // of a sampled event, which the worker knows
	struct assembler assembler; // in the worker
};

/** A program on a tracepoint or a probe would run at each hit in any process, and not at samples.
 */
static bool can_have_program(const struct kernel_event *event)
{
	const char *pmu = event->parts[0].pmu ?: "";
	return event->parts[0].attr.type != PERF_TYPE_TRACEPOINT && !g_str_equal(pmu, "kprobe") &&
	       !g_str_equal(pmu, "uprobe");
}

static bool is_automatic(const struct plan *plan, const GError *refusal)
{
	const GPtrArray *events = plan->options->events;
	bool is_of_use = !events || !events->len || plan->options->off_cpu;
	for (unsigned i = 0; events && i < events->len; i++)
		is_of_use |= can_have_program(events->pdata[i]);
	return is_of_use && plan->stack_size;
}

static int open_output_event(int cpu, GError **error)
{
	static const struct kernel_event event = { .name = "bpf-output", .config = "bpf-output" };
	struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.size = sizeof(attr),
		.config = PERF_COUNT_SW_BPF_OUTPUT,
		.sample_period = 1,
		.sample_type = PARCEL_SAMPLE_TYPE,
		.read_format = kernel_features()->counts_lost ? PERF_FORMAT_LOST : 0,
		.sample_id_all = 1,
		.use_clockid = 1,
		.clockid = CLOCK_MONOTONIC,
	};
	return kernel_event_open(&event, &attr, -1, cpu, 0, error);
}

/** Where the scheduler cannot be watched, waits are told by switches, as for the perf sampler. */
static bool load(struct program *program, struct plan *plan, GError **error)
{
	plan->has_whole_waits =
		plan->options->off_cpu && program_load(program, plan->options, NULL);
	if (plan->has_whole_waits)
		return true;
	program_clear(program);
	*program = (struct program){ 0 };
	return program_load(program, NULL, error);
}

static bool prepare(struct program *program, struct plan *plan, GError **error)
{
	if (plan->options->call_graph != CALL_GRAPH_DWARF)
		return fail(error, ERROR_USAGE, "it copies stacks, so it needs --call-graph dwarf");
	if (!load(program, plan, error))
		return false;
	AUTO_CLOSE int trial = open_output_event(sched_getcpu(), error);
	return trial >= 0;
}

static uint64_t count_lost_parcels(const struct output_event *output)
{
	uint64_t counts[2] = { 0 }; // its value, and what it lost if the kernel says
	return read(output->fd, counts, sizeof(counts)) > 0 ? counts[1] : 0;
}

static bool open_output(struct bpf_sampler *bpf, unsigned index, GError **error)
{
	const struct event_set *set = &bpf->perf.set;
	struct output_event *output = &g_array_index(bpf->outputs, struct output_event, index);
	int cpu = g_array_index(set->ring_cpus, int, index);
	output->opened = clock_now();
	uint64_t id;
	AUTO_CLOSE int fd = open_output_event(cpu, error);
	if (fd < 0)
		return false;
	if (ioctl(fd, PERF_EVENT_IOC_ID, &id) ||
	    ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT,
		  g_array_index(set->sample_rings, struct ring, index).fd))
		return fail_errno(error, "cannot give the BPF program a buffer");
	if (!program_set_output(&bpf->program, cpu, fd, error))
		return false;
	bpf->nr_lost += count_lost_parcels(output);
	fd_clear(&output->fd);
	output->fd = fd_steal(&fd);
	output->id = id;
	return true;
}

static bool is_parcel(const struct output_event *output, const struct sample_start *record)
{
	return record->header.type == PERF_RECORD_SAMPLE && record->id == output->id;
}

/** Returns the copy that goes to the worker, or NULL if there is no room. */
static struct sample_start *pass_on(struct outlet *outlet, const struct sample_start *record)
{
	struct sample_start *room = outlet_room(outlet, record->header.size, OUTLET_RESERVE);
	if (!room)
		return NULL;
	outlet->next.size += record->header.size;
	return memcpy(room, record, record->header.size);
}

/** Takes the parcels from the tail of @ring up to @end, which belong to @sample. */
static void take_parcels(struct bpf_sampler *bpf, const struct output_event *output,
			 struct ring ring, uint64_t end, const struct sample_start *sample,
			 bool keeps_stack)
{
	struct outlet *outlet = bpf->perf.set.sampler.outlet;
	for (const struct parcel_record *record; ring.tail != end;
	     ring.tail += record->start.header.size) {
		record = (const void *)ring_peek(&ring, bpf->perf.spare);
		if (record->start.id != output->id || record->start.tid != sample->tid ||
		    (!keeps_stack && parcel_of(record).kind != PARCEL_CHAIN))
			continue;
		struct sample_start *copy = pass_on(outlet, &record->start);
		if (!copy)
			return;
		copy->header.type = RECORD_PARCEL;
		copy->time = sample->time;
	}
}

/**
 * Passes on @sample, which is at @place, after its parcels. @member is its process, or 0 if that
 * may be an outsider. Returns the copy, or NULL if it was dropped.
 */
static struct sample_start *take_with_parcels(struct bpf_sampler *bpf,
					      const struct output_event *output,
					      const struct ring *ring, uint64_t place,
					      const struct sample_start *sample, pid_t member)
{
	struct outlet *outlet = bpf->perf.set.sampler.outlet;
	bool keeps_stack = place != ring->tail;
	if (!outlet_room_for_sample(outlet, member, sample->header.size, &keeps_stack))
		return NULL;
	take_parcels(bpf, output, *ring, place, sample, keeps_stack);
	struct sample_start *copy = pass_on(outlet, sample);
	outlet->next.nr_dropped += !copy;
	return copy;
}

/** At most one record of a pass wraps around, so the parcels leave @sample alone in the spare. */
static void take_sample(struct bpf_sampler *bpf, const struct output_event *output,
			const struct ring *ring, uint64_t place, const struct sample_start *sample)
{
	const struct event_attr *event = perf_sampler_admit(&bpf->perf, sample);
	if (!event)
		return;
	if (!event->program) {
		perf_sampler_take_sample(&bpf->perf, sample, event);
		return;
	}
	struct sample_start *copy =
		take_with_parcels(bpf, output, ring, place, sample, sample->pid);
	if (copy)
		copy->id = event_set_early_id(&bpf->perf.set, sample->id);
}

/** Takes the samples that have come between the parcels of a wait, up to @end. They have none. */
static void take_interrupting(struct bpf_sampler *bpf, const struct output_event *output,
			      struct ring ring, uint64_t end)
{
	for (const struct sample_start *record; ring.tail != end;
	     ring.tail += record->header.size) {
		record = (const void *)ring_peek(&ring, bpf->perf.spare);
		if (!is_parcel(output, record))
			take_sample(bpf, output, &ring, ring.tail, record);
	}
}

/** The last parcel of a wait or a wake-up stands for its sample. An outsider may be the waker. */
static void take_report(struct bpf_sampler *bpf, const struct output_event *output,
			const struct ring *ring, uint64_t place, const struct parcel_record *report)
{
	const struct sample_start *start = &report->start;
	if (perf_sampler_is_early(&bpf->perf, start->time))
		return;
	pid_t member = parcel_of(report).kind == PARCEL_WAIT ? start->pid : 0;
	struct sample_start *copy = take_with_parcels(bpf, output, ring, place, start, member);
	if (copy)
		copy->header.type = RECORD_PARCEL;
}

/** The kernel tells of a loss in the name of the next event to write, which may be an output. */
static bool take_other(struct bpf_sampler *bpf, const struct output_event *output,
		       const struct perf_event_header *record)
{
	struct perf_event_header *copy =
		perf_sampler_copy_record(&bpf->perf, record, OUTLET_RESERVE / 2);
	if (copy && record_end_fields(copy)->id == output->id)
		record_end_fields(copy)->id = bpf->early_id;
	return copy;
}

static bool is_in_user_mode(const struct perf_event_header *sample)
{
	return (sample->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_USER;
}

/** Parcels stay in the ring until the record after them has come. */
static bool drain_ring(struct perf_sampler *perf, unsigned index)
{
	struct bpf_sampler *bpf = (struct bpf_sampler *)perf;
	struct ring *ring = &g_array_index(perf->set.sample_rings, struct ring, index);
	const struct output_event *output =
		&g_array_index(bpf->outputs, struct output_event, index);
	bool has_parcels = false, lacks_parcels = false, is_amid_wait = false;
	struct ring ahead = *ring;
	for (const struct perf_event_header *record; (record = ring_peek(&ahead, perf->spare));) {
		const struct sample_start *sample = (const void *)record;
		uint64_t place = ahead.tail;
		ahead.tail += record->size;
		if (is_parcel(output, sample)) {
			has_parcels = true;
			struct parcel parcel = parcel_of((const void *)record);
			if (parcel.flags & PARCEL_IS_FIRST)
				ring_consume_until(ring, place);
			bool is_report = parcel_is_report((const void *)record);
			is_amid_wait = parcel.flags & PARCEL_IS_OF_WAIT && !is_report;
			if (is_report) {
				take_interrupting(bpf, output, *ring, place);
				take_report(bpf, output, ring, place, (const void *)record);
				ring_consume_until(ring, ahead.tail);
			}
			continue;
		}
		if (record->type == PERF_RECORD_SAMPLE && is_amid_wait)
			continue;
		is_amid_wait = false;
		if (record->type == PERF_RECORD_SAMPLE) {
			lacks_parcels |= place == ring->tail && is_in_user_mode(record);
			take_sample(bpf, output, ring, place, sample);
		} else if (!take_other(bpf, output, record)) {
			return false;
		}
		ring_consume_until(ring, ahead.tail);
	}
	// A CPU that has been offline, as in a suspend, has lost its own events but not its tasks'.
	if (lacks_parcels && !has_parcels && clock_now() - output->opened > RENEWAL_INTERVAL)
		open_output(bpf, index, NULL);
	return true;
}

static void close_output(struct output_event *output)
{
	fd_clear(&output->fd);
}

static void adopt_waits(const struct sampler *sampler, const GArray *processes)
{
	if (sampler->plan->has_whole_waits)
		scheduler_watch_adopt(&((const struct bpf_sampler *)sampler)->program.scheduler,
				      processes);
}

static struct sampler *plan_events(struct plan *plan, GError **error)
{
	struct program program = { 0 };
	bool is_ready = prepare(&program, plan, error);
	if (!is_ready)
		g_prefix_error(error, "cannot use the BPF sampler: ");
	GArray *attrs = is_ready ? attrs_plan(plan, error) : NULL;
	if (!attrs) {
		plan->has_whole_waits = false;
		program_clear(&program);
		return NULL;
	}
	for (unsigned i = TRACKER + 1; i < attrs->len; i++) {
		struct event_attr *event = attrs_at(attrs, i);
		if (!can_have_program(event->event) || event->wait_role == WAIT_ROLE_SWITCHES)
			continue;
		bool is_timed = event->wait_role && plan->has_whole_waits;
		event->program = is_timed ? program.scheduler.on_leave : program.fd;
		event->attr.sample_stack_user = 0;
		event->attr.exclude_callchain_user = 1;
	}
	struct bpf_sampler *bpf = g_new0(struct bpf_sampler, 1);
	perf_sampler_init(&bpf->perf, attrs);
	bpf->perf.drain_ring = drain_ring;
	bpf->perf.adopt = adopt_waits;
	bpf->perf.set.least_default_ring = plan->options->stack_size ? 0 : 2 * LIMIT_LIVE_STACK;
	bpf->program = program;
	bpf->outputs = g_array_new(false, false, sizeof(struct output_event));
	g_array_set_clear_func(bpf->outputs, (GDestroyNotify)close_output);
	return &bpf->perf.set.sampler;
}

static bool open_events(struct sampler *sampler, pid_t command, struct feedback *feedback,
			GError **error)
{
	struct bpf_sampler *bpf = (struct bpf_sampler *)sampler;
	const struct event_set *set = &bpf->perf.set;
	if (!perf_sampler_open(sampler, command, feedback, error))
		return false;
	for (unsigned i = 0; i < set->sample_rings->len; i++) {
		g_array_append_vals(bpf->outputs, &(struct output_event){ -1 }, 1);
		if (!open_output(bpf, i, error))
			return false;
	}
	for (unsigned i = 0; i < set->events->len; i++)
		if (g_array_index(set->events, struct open_event, i).event != TRACKER)
			bpf->early_id = g_array_index(set->events, struct open_event, i).id;
	const struct plan *plan = sampler->plan;
	uint64_t limit = plan->options->stack_size ? plan->stack_size : LIMIT_LIVE_STACK;
	limit = MIN(limit, g_array_index(set->sample_rings, struct ring, 0).size / 2);
	return program_set_limit(&bpf->program, limit, error);
}

static void start(const struct sampler *sampler)
{
	event_set_start(sampler);
	adopt_waits(sampler, sampler->processes);
}

static GArray *list_waits(const struct sampler *sampler)
{
	return scheduler_watch_list(&((const struct bpf_sampler *)sampler)->program.scheduler);
}

static uint64_t waits_since(const struct sampler *sampler, pid_t tid)
{
	return scheduler_watch_since(&((const struct bpf_sampler *)sampler)->program.scheduler,
				     tid);
}

static uint64_t count_lost(const struct sampler *sampler)
{
	const struct bpf_sampler *bpf = (const struct bpf_sampler *)sampler;
	uint64_t lost = bpf->nr_lost + event_set_count_lost(sampler);
	for (unsigned i = 0; i < bpf->outputs->len; i++)
		lost += count_lost_parcels(&g_array_index(bpf->outputs, struct output_event, i));
	return lost;
}

static void close_events(struct sampler *sampler, uint64_t nr_samples)
{
	struct bpf_sampler *bpf = (struct bpf_sampler *)sampler;
	g_array_unref(bpf->outputs);
	program_clear(&bpf->program);
	perf_sampler_close(sampler, nr_samples);
}

static void disown(struct sampler *sampler)
{
	struct bpf_sampler *bpf = (struct bpf_sampler *)sampler;
	g_array_set_size(bpf->outputs, 0);
	program_disown(&bpf->program);
	event_set_disown(sampler);
}

static void unpack(struct sampler *sampler, GBytes *block, struct converter *converter)
{
	struct bpf_sampler *bpf = (struct bpf_sampler *)sampler;
	if (!bpf->assembler.perf)
		assembler_init(&bpf->assembler, perf_sampler_decoder(&bpf->perf, converter),
			       bpf->program.hints);
	assembler_add_records(&bpf->assembler, block);
}

const struct sampler_type bpf_sampler_type = {
	.name = "bpf",
	.is_automatic = is_automatic,
	.plan = plan_events,
	.open = open_events,
	.start = start,
	.drain = perf_sampler_drain,
	.has_ended = perf_sampler_has_ended,
	.count = event_set_count,
	.list_waits = list_waits,
	.waits_since = waits_since,
	.stop = perf_sampler_stop,
	.count_lost = count_lost,
	.close = close_events,
	.disown = disown,
	.unpack = unpack,
};
