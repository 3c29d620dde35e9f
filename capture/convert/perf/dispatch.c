// What each type of record means.
#include "capture/convert/perf/sample_trace.h"
#include "capture/convert/state.h"
#include "capture/unwind/stack_tops.h"

#define LOST_SAMPLES_FILTERED (1 << 15) // perf's mark for samples that a BPF filter turned away
#define RECORD_CALLCHAIN_DEFERRED 22	// since Linux 6.19
#define LAST_KNOWN_RECORD RECORD_CALLCHAIN_DEFERRED

static bool find_event(const struct converter *converter, uint64_t id, uint32_t *index)
{
	void *value;
	if (!g_hash_table_lookup_extended(converter->events_by_id, &id, NULL, &value))
		return false;
	*index = GPOINTER_TO_UINT(value);
	return true;
}

static bool decode_fork(const struct record *record, struct fork *fork)
{
	struct cursor in = record->body;
	fork->pid = cursor_u32(&in);
	fork->parent_pid = cursor_u32(&in);
	fork->tid = cursor_u32(&in);
	fork->parent_tid = cursor_u32(&in);
	fork->time = cursor_u64(&in);
	fork->inherits = !(record->misc & PERF_RECORD_MISC_FORK_EXEC);
	return !cursor_failed(&in);
}

struct comm {
	int32_t pid, tid;
	const char *name;
};

static bool decode_comm(const struct record *record, struct comm *comm)
{
	struct cursor in = record->body;
	comm->pid = cursor_u32(&in);
	comm->tid = cursor_u32(&in);
	comm->name = cursor_string(&in);
	return comm->name;
}

static bool is_mapping(const struct record *record)
{
	return record->type == PERF_RECORD_MMAP || record->type == PERF_RECORD_MMAP2;
}

struct code_file *dispatch_pin(struct converter *converter, const struct mapping *mapping)
{
	if (!mapping->kind || mapping->kind == OBJECT_ANONYMOUS ||
	    mapping_is_jitdump(mapping->path))
		return NULL;
	return code_file_pin(&converter->files, mapping);
}

/** Returns false if the record is malformed. */
static bool pin_ahead(struct converter *converter, const struct record *record, uint64_t time,
		      void **pinned)
{
	struct mapping mapping;
	struct fork fork;
	struct comm comm;
	if (is_mapping(record)) {
		if (!mapping_record_decode(record, &mapping))
			return false;
		mapping.time = time;
		*pinned = dispatch_pin(converter, &mapping);
		if (*pinned)
			tasks_expect_file(&converter->tasks, &mapping, *pinned);
	} else if (record->type == PERF_RECORD_FORK) {
		if (!decode_fork(record, &fork))
			return false;
		if (fork.pid == fork.tid)
			*pinned = tasks_expect(&converter->tasks, fork.pid, time, false);
	} else if (record->type == PERF_RECORD_COMM) {
		if (!decode_comm(record, &comm))
			return false;
		if (record->misc & PERF_RECORD_MISC_COMM_EXEC)
			*pinned = tasks_expect(&converter->tasks, comm.pid, time, true);
	}
	return true;
}

/**
 * The kernel tells of a loss in front of the first record that fits again, whose time is a little
 * earlier. The loss began after the record before those in the same ring.
 */
static void watch_for_loss(struct converter *converter, const struct record *record,
			   const struct record_origin *origin)
{
	uint64_t ring = origin->cpu >= 0 ? (uint64_t)origin->cpu + 1 : origin->id;
	uint64_t *last = &converter->ring_times[ring % GAPS_CPUS];
	if (record->type == PERF_RECORD_LOST) {
		converter->told_loss.since = ring && *last ? *last + 1 : origin->time;
		converter->told_loss.time = origin->time;
	} else if (converter->told_loss.time) {
		uint64_t until = MIN(converter->told_loss.time, origin->time ?: UINT64_MAX) - 1;
		converter_lose_track(converter, MIN(converter->told_loss.since, until), until);
		converter->told_loss.time = 0;
	}
	*last = origin->time;
}

bool dispatch_arrival(struct converter *converter, const struct record *record,
		      struct queued_record *queued)
{
	if (!record->type || record->type > LAST_KNOWN_RECORD) {
		converter->counts.unknown++;
		return false;
	}
	// The records that perf makes up have no id, and are laid out like the first event's.
	bool ok = converter->events->len;
	if (converter->events->len > 1) {
		uint64_t id = record_event_id(record, &converter_event_at(converter, 0)->attr);
		ok = find_event(converter, id, &queued->event) ||
		     record->type != PERF_RECORD_SAMPLE;
	}
	const struct perf_event_attr *attr =
		ok ? &converter_event_at(converter, queued->event)->attr : NULL;
	struct record_origin origin;
	if (!ok || !record_origin(record, attr, &origin) ||
	    !pin_ahead(converter, record, origin.time, &queued->pinned)) {
		converter->counts.malformed++;
		return false;
	}
	if (converter->loses_mappings)
		watch_for_loss(converter, record, &origin);
	// Where only samples have times, the order of arrival is all there is to go by.
	queued->time = attr->sample_id_all ? origin.time : 0;
	converter->counts.newest_time = MAX(converter->counts.newest_time, origin.time);
	return true;
}

static void add_sample(struct converter *converter, const struct converter_event *event,
		       const struct record_origin *origin, struct live_thread *thread,
		       uint64_t period)
{
	if (!event->series)
		return;
	int64_t value = MIN(period, INT64_MAX);
	struct sample sample = {
		.series = event->series,
		.has = (origin->time ? SAMPLE_HAS_TIME : 0) |
		       (origin->cpu >= 0 ? SAMPLE_HAS_CPU : 0),
		.cpu = MAX(origin->cpu, 0),
		.time = output_time(&converter->output, origin->time),
		.count = 1,
		.values = &value,
	};
	if (converter->trace.cookie && !thread->has_exited)
		deferred_hold(&converter->deferred, &sample, thread, &converter->trace,
			      converter->now);
	else
		sample_writer_add(converter->writer, sample, thread, &converter->trace,
				  converter->now);
	converter->counts.samples++;
}

/** Returns by how much a counter has grown since it was last read. */
static uint64_t take_growth(struct converter *converter, uint64_t counter, uint64_t value)
{
	uint64_t *last = g_hash_table_lookup(converter->readings, &counter);
	if (!last) {
		uint64_t *pair = g_memdup2((uint64_t[]){ counter, 0 }, 2 * sizeof(uint64_t));
		last = &pair[1];
		g_hash_table_insert(converter->readings, pair, last);
	}
	uint64_t growth = value >= *last ? value - *last : value;
	*last = value;
	return growth;
}

/** When a group's leader samples for all, each member's period is what it has counted since. */
static void add_readings(struct converter *converter, const struct converter_event *leader,
			 struct sample_record *sample, struct live_thread *thread)
{
	uint64_t id, value;
	uint32_t index;
	while (sample_next_reading(&sample->readings, &leader->attr, &id, &value)) {
		if (!find_event(converter, id, &index))
			continue;
		uint64_t counter = id ^ (leader->attr.inherit ? (uint64_t)thread->tid << 40 : 0);
		uint64_t growth = take_growth(converter, counter, value);
		if (growth)
			add_sample(converter, converter_event_at(converter, index), &sample->origin,
				   thread, growth);
	}
}

static bool on_sample(struct converter *converter, const struct converter_event *event,
		      const struct record *record)
{
	struct sample_record sample;
	if (!sample_record_decode(record, &event->attr, &sample))
		return false;
	const struct record_origin *origin = &sample.origin;
	if (!converter->output.start_time)
		converter->output.start_time = converter->counts.start_time = origin->time;

	struct live_thread *thread = tasks_get(&converter->tasks, origin->pid, origin->tid);
	if (converter->recovery.lost_until) {
		recovery_before_sample(&converter->recovery, thread->process->pid, converter->now);
		thread = tasks_get(&converter->tasks, origin->pid, origin->tid);
	}
	sample_trace(converter->unwinder, &sample, &event->attr, converter->architectures,
		     thread->process->space, &converter->trace);
	if (converter->stack_tops && !cursor_at_end(&sample.stack))
		stack_tops_learn(converter->stack_tops, origin->tid, &converter->trace.top);
	waits_note_running(thread);
	if (event->role == EVENT_OFF_CPU)
		waits_begin(thread, &converter->trace, origin->time, origin->cpu);
	else if (!cursor_at_end(&sample.readings) && event->attr.read_format & PERF_FORMAT_ID)
		add_readings(converter, event, &sample, thread);
	else
		add_sample(converter, event, origin, thread, sample.period);
	return true;
}

void dispatch_mapping(struct converter *converter, const struct mapping *mapping,
		      struct code_file *file)
{
	if (mapping->kind == OBJECT_KERNEL || mapping->kind == OBJECT_MODULE) {
		if (file)
			kernel_code_map(converter->kernel, mapping, file);
	} else if (mapping->kind) {
		// The vdso is mapped whole, but old kernels give its address as the offset.
		struct mapping user = *mapping;
		user.offset = mapping->kind == OBJECT_VDSO ? 0 : mapping->offset;
		recovery_before_change(&converter->recovery, mapping->pid, converter->now);
		tasks_map(&converter->tasks, &user, file);
	}
}

static void on_comm(struct converter *converter, const struct converter_event *event,
		    const struct record *record, uint64_t time, struct birth *birth)
{
	struct comm comm;
	decode_comm(record, &comm);
	if (birth)
		deferred_give_up(&converter->deferred, comm.tid, converter->now);
	// Before Linux 3.16 nothing tells an exec from a change of name.
	if (birth)
		tasks_exec(&converter->tasks, birth, comm.name);
	else
		tasks_rename(tasks_get(&converter->tasks, comm.pid, comm.tid), comm.name, time,
			     !time || !event->attr.comm_exec);
}

static bool on_exit_record(struct converter *converter, const struct record *record)
{
	struct fork exit;
	if (!decode_fork(record, &exit))
		return false;
	deferred_give_up(&converter->deferred, exit.tid, converter->now);
	struct live_thread *thread = tasks_find(&converter->tasks, exit.tid);
	if (thread && thread->process->pid == exit.pid)
		tasks_exit(&converter->tasks, thread, converter->now);
	return true;
}

static void on_switch(struct converter *converter, const struct record *record,
		      const struct record_origin *origin)
{
	if (!converter->waits.series || origin->tid <= 0)
		return;
	struct live_thread *thread = tasks_get(&converter->tasks, origin->pid, origin->tid);
	if (record->misc & PERF_RECORD_MISC_SWITCH_OUT)
		waits_switch_out(thread, record->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT,
				 origin->time, origin->cpu);
	else
		waits_switch_in(&converter->waits, thread, origin->time);
}

static bool on_deferred_chain(struct converter *converter, const struct record *record,
			      const struct record_origin *origin)
{
	struct cursor in = record->body;
	uint64_t cookie = cursor_u64(&in), count = cursor_u64(&in);
	struct cursor chain = cursor_take(&in, MIN(count, UINT16_MAX) * sizeof(uint64_t));
	if (cursor_failed(&in))
		return false;
	deferred_join(&converter->deferred, origin->tid, cookie, chain, converter->now);
	return true;
}

struct lost_switches {
	struct converter *converter;
	uint64_t since;
};

static void lose_switches(struct live_thread *thread, void *user)
{
	const struct lost_switches *lost = user;
	waits_lose(&lost->converter->waits, thread, lost->since, lost->converter->now);
}

static bool on_loss(struct converter *converter, const struct converter_event *event,
		    const struct record *record, const struct record_origin *origin)
{
	struct cursor in = record->body;
	bool is_of_samples = record->type == PERF_RECORD_LOST_SAMPLES;
	if (!is_of_samples)
		cursor_u64(&in); // the event that came to report it, which need not be the loser
	uint64_t amount = cursor_u64(&in);
	if (is_of_samples && record->misc & LOST_SAMPLES_FILTERED)
		return true;
	if (!is_of_samples && converter->waits.series && !event->attr.mmap) {
		struct lost_switches lost = {
			converter, gaps_loss_start(&converter->gaps, origin->cpu, converter->now)
		};
		tasks_for_each_thread(&converter->tasks, lose_switches, &lost);
	}
	if (is_of_samples && !origin->time && event->attr.read_format & PERF_FORMAT_LOST)
		converter->total_lost += amount;
	else
		gaps_lose(&converter->gaps, amount, is_of_samples ? event->series : 0, origin->cpu,
			  converter->now);
	return !cursor_failed(&in);
}

static bool on_throttle(struct converter *converter, const struct converter_event *event,
			const struct record *record)
{
	struct cursor in = record->body;
	uint64_t time = cursor_u64(&in);
	cursor_u64(&in); // id
	uint64_t stream = cursor_u64(&in);
	if (cursor_failed(&in))
		return false;
	if (record->type == PERF_RECORD_THROTTLE)
		gaps_throttle(&converter->gaps, stream, event->series, time);
	else
		gaps_unthrottle(&converter->gaps, stream, time);
	return true;
}

static bool on_kernel_symbol(struct converter *converter, const struct record *record)
{
	struct cursor in = record->body;
	uint64_t address = cursor_u64(&in);
	uint32_t size = cursor_u32(&in);
	cursor_u16(&in); // type
	bool is_gone = cursor_u16(&in) & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER;
	const char *name = cursor_string(&in);
	if (name)
		kernel_code_announce(converter->kernel, address, size, is_gone ? NULL : name);
	return name;
}

/** Takes over @pinned, which only the records that were checked on arrival have. */
static bool convert(struct converter *converter, const struct converter_event *event,
		    const struct record *record, const struct record_origin *origin, void *pinned)
{
	struct mapping mapping;
	struct fork fork;
	switch (record->type) {
	case PERF_RECORD_SAMPLE:
		return on_sample(converter, event, record);
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		if (mapping_record_decode(record, &mapping))
			dispatch_mapping(converter, &mapping, pinned);
		code_file_unref(pinned);
		break;
	case PERF_RECORD_COMM:
		on_comm(converter, event, record, origin->time, pinned);
		break;
	case PERF_RECORD_FORK:
		decode_fork(record, &fork);
		recovery_before_change(&converter->recovery, fork.parent_pid, converter->now);
		tasks_fork(&converter->tasks, &fork, pinned);
		break;
	case PERF_RECORD_EXIT:
		return on_exit_record(converter, record);
	case PERF_RECORD_SWITCH:
	case PERF_RECORD_SWITCH_CPU_WIDE:
		on_switch(converter, record, origin);
		break;
	case PERF_RECORD_LOST:
	case PERF_RECORD_LOST_SAMPLES:
		return on_loss(converter, event, record, origin);
	case PERF_RECORD_THROTTLE:
	case PERF_RECORD_UNTHROTTLE:
		return on_throttle(converter, event, record);
	case RECORD_CALLCHAIN_DEFERRED:
		return on_deferred_chain(converter, record, origin);
	case PERF_RECORD_KSYMBOL:
		return on_kernel_symbol(converter, record);
	}
	return true;
}

void dispatch_turn(struct converter *converter, const struct queued_record *queued, bool discard)
{
	struct cursor in = cursor_over(queued->bytes, queued->size);
	in.big_endian = converter->big_endian;
	struct record record;
	record_next(&in, &record);
	if (discard) {
		if (is_mapping(&record))
			code_file_unref(queued->pinned);
		else
			tasks_drop_birth(&converter->tasks, queued->pinned);
		return;
	}

	const struct converter_event *event = converter_event_at(converter, queued->event);
	struct record_origin origin;
	record_origin(&record, &event->attr, &origin);
	converter->now = MAX(converter->now, origin.time);
	if (!convert(converter, event, &record, &origin, queued->pinned))
		converter->counts.malformed++;
	gaps_note_record(&converter->gaps, origin.cpu, origin.time);
}
