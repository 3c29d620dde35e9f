#include "capture/convert/waits/parts.h"

#include <stdio.h>

#include "archive/model/waiting.h"

#define LONGEST_ASIDE 1000000000 // nanoseconds, so that time stays near where it was spent
#define SHORTEST_THROTTLING 1000000

void wait_place_set(struct wait_place *place, const struct trace *trace, const char *lock)
{
	struct trace_entry *entries = g_memdup2(trace->entries, trace->len * sizeof(*entries));
	g_free(place->trace.entries);
	*place = (struct wait_place){ *trace, lock };
	place->trace.entries = entries;
}

static bool is_kept(const struct wait_writer *writer, int32_t cpu)
{
	for (unsigned i = 0; writer->cpus && i < writer->cpus->len; i++)
		if (g_array_index(writer->cpus, int, i) == cpu)
			return true;
	return !writer->cpus;
}

/** What lies before the start of a rotated archive keeps its weight, so that totals hold. */
static struct sample sample_of(const struct wait_writer *writer, const struct wait_part *part,
			       int32_t cpu, int64_t *weight)
{
	const struct output *output = writer->output;
	int64_t start = output_time(output, part->since);
	int64_t duration = MAX(output_time(output, part->until) - start, 0);
	bool is_cut = part->since < output->start_time && part->until > part->since;
	*weight = part->weight ?: is_cut ? (int64_t)(part->until - part->since) : duration;
	return (struct sample){
		.has = SAMPLE_HAS_TIME | SAMPLE_HAS_DURATION | (cpu >= 0 ? SAMPLE_HAS_CPU : 0),
		.cpu = MAX(cpu, 0),
		.time = start,
		.duration = duration,
		.count = part->counts,
		.values = weight,
	};
}

static uint32_t add_label(const struct wait_writer *writer, uint32_t labels, const char *key,
			  const char *value)
{
	return value ? profile_push_label(writer->output->profile, labels, key, value) : labels;
}

/**
 * The kernel tells only how long a cgroup has been throttled in all. A thread's long waits for a
 * CPU are put down to that until it is used up, so the thread is never charged more than there was.
 */
static int64_t take_throttled(const struct wait_writer *writer, struct live_thread *thread,
			      const struct wait_part *part, const char **cgroup)
{
	const struct provider *provider = writer->provider;
	struct quota_reading before, after;
	int64_t length = (int64_t)(part->until - part->since);
	if (MAX(length, part->weight) < SHORTEST_THROTTLING || !provider->read_quota ||
	    !provider->read_quota(provider->user, thread->process->pid, part->since, part->until,
				  &before, &after))
		return 0;
	uint64_t *used = &thread->wait.throttled;
	*used = CLAMP(*used, before.throttled, after.throttled);
	uint64_t taken = MIN(after.throttled - *used, (uint64_t)(part->weight ?: length));
	*used += taken;
	*cgroup = after.cgroup;
	return (int64_t)taken;
}

static const struct trace *mark(struct wait_writer *writer, const struct trace *trace,
				enum trace_mark leaf)
{
	struct trace *marked = &writer->marked;
	*marked = (struct trace){ marked->entries, .root = trace->root };
	trace_add(marked, leaf, REALM_MARK, false);
	for (uint32_t i = 0; i < trace->len && marked->len < TRACE_CAPACITY; i++)
		marked->entries[marked->len++] = trace->entries[i];
	return marked;
}

static void write_throttled(struct wait_writer *writer, struct live_thread *thread,
			    struct wait_part *part)
{
	const char *cgroup = NULL;
	int64_t length = (int64_t)(part->until - part->since), whole = part->weight ?: length;
	int64_t throttled = take_throttled(writer, thread, part, &cgroup), weight;
	if (!throttled)
		return;
	struct wait_part first = *part;
	first.until = part->since + (uint64_t)((double)length * (double)throttled / (double)whole);
	first.weight = throttled;
	struct sample sample = sample_of(writer, &first, first.cpu, &weight);
	sample.series = writer->series[WAIT_RUNNABLE];
	*writer->nr_samples += first.counts;
	sample.labels = add_label(writer, 0, LABEL_QUOTA, cgroup);
	sample_writer_add(writer->writer, sample, thread,
			  mark(writer, &part->place->trace, MARK_THROTTLED), writer->now);
	part->since = throttled == whole ? part->until : first.until;
	part->weight = whole - throttled;
	part->counts = false;
}

void wait_part_write(struct wait_writer *writer, struct live_thread *thread, struct wait_part part)
{
	if (!writer->series[part.kind] || part.until < part.since || !is_kept(writer, part.cpu))
		return;
	if (part.kind == WAIT_RUNNABLE)
		write_throttled(writer, thread, &part);
	int64_t weight;
	struct sample sample = sample_of(writer, &part, part.cpu, &weight);
	if (weight <= 0)
		return;
	sample.series = writer->series[part.kind];
	*writer->nr_samples += part.counts;
	if (part.kind == WAIT_BLOCKED)
		sample.labels =
			add_label(writer, add_label(writer, 0, LABEL_LOCK, part.place->lock),
				  LABEL_ENDED_BY, part.ended_by);
	sample_writer_add(writer->writer, sample, thread, &part.place->trace, writer->now);
}

void wait_part_charge(struct wait_writer *writer, struct live_thread *waker,
		      const struct trace *trace, int32_t tid, struct wait_part part, int32_t cpu)
{
	int64_t weight;
	struct sample sample = sample_of(writer, &part, cpu, &weight);
	if (!writer->wakers || weight <= 0 || !is_kept(writer, part.cpu))
		return;
	// Only now is the waker known, so this reaches back into the archives before a rotation.
	if (part.since < writer->output->start_time) {
		int64_t earlier = (int64_t)(writer->output->start_time - part.since) / 1000 * 1000;
		sample.time -= earlier;
		sample.duration += earlier;
	}
	char number[16];
	snprintf(number, sizeof(number), "%d", tid);
	sample.series = writer->wakers;
	++*writer->nr_samples;
	sample.labels = add_label(writer, 0, LABEL_WOKE, number);
	sample_writer_add(writer->writer, sample, waker, trace, writer->now);
}

void wait_writer_remark(const struct wait_writer *writer)
{
	output_remark(
		writer->output,
		"waits came too fast for all their stacks to be copied, so some are [unknown] "
		"or lack a waker, and any function may have waited longer; the sampler bpf "
		"has them all");
}

static void flush_kind(struct wait_writer *writer, struct live_thread *thread, enum wait_kind kind)
{
	struct unsampled *aside = &thread->wait.unsampled[kind];
	if (!aside->weight)
		return;
	wait_part_write(writer, thread,
			(struct wait_part){ kind, aside->since, aside->until, aside->weight, true,
					    &(struct wait_place){ .lock = NULL },
					    .cpu = aside->cpu });
	aside->weight = 0;
	if (writer->unsampled >= EVERY_WAIT_FROM)
		wait_writer_remark(writer);
}

void wait_part_share(struct wait_writer *writer, struct live_thread *thread, struct wait_part part)
{
	struct wait *wait = &thread->wait;
	struct unsampled *aside = &wait->unsampled[part.kind];
	uint64_t length = part.until - part.since;
	if (!is_kept(writer, part.cpu))
		return;
	if (part.until - aside->since > LONGEST_ASIDE)
		flush_kind(writer, thread, part.kind);
	if (wait->lacks_stack) {
		*aside = (struct unsampled){ aside->weight + (int64_t)length,
					     aside->weight ? aside->since : part.since, part.until,
					     part.cpu };
		writer->unsampled += length;
		return;
	}
	// The luck of one sample must not move much of the profile.
	uint64_t most = MIN(MAX(EVERY_WAIT_FROM, writer->unsampled / 100), (uint64_t)aside->weight);
	uint64_t share = wait->period > 1 ? MIN(length * (wait->period - 1), most) : 0;
	aside->weight -= (int64_t)share;
	part.weight = share ? (int64_t)(length + share) : 0;
	wait_part_write(writer, thread, part);
}

void wait_part_flush(struct wait_writer *writer, struct live_thread *thread)
{
	for (int kind = 0; kind < NR_WAIT_KINDS; kind++)
		flush_kind(writer, thread, kind);
}
