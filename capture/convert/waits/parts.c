#include "capture/convert/waits/parts.h"

#include <stdio.h>

#include "archive/model/waiting.h"

#define SHORTEST_CLASS 16000 // nanoseconds; each further class reaches four times as far
#define MOST_SHARERS 32	     // of the time between two runs of sampled waits
#define SHORTEST_THROTTLING 1000000

void wait_place_set(struct wait_place *place, const struct trace *trace, const char *lock)
{
	struct trace_entry *entries = g_memdup2(trace->entries, trace->len * sizeof(*entries));
	g_free(place->trace.entries);
	*place = (struct wait_place){ *trace, lock };
	place->trace.entries = entries;
}

bool wait_writer_keeps(const struct wait_writer *writer, int32_t cpu)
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
	struct sample sample = sample_of(writer, &first, thread->wait.cpu, &weight);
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
	if (!writer->series[part.kind] || part.until < part.since || !wait_writer_keeps(writer, thread->wait.cpu))
		return;
	if (part.kind == WAIT_RUNNABLE)
		write_throttled(writer, thread, &part);
	int64_t weight;
	struct sample sample = sample_of(writer, &part, thread->wait.cpu, &weight);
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
	if (!writer->wakers || weight <= 0)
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

static unsigned class_of(uint64_t length)
{
	unsigned group = 0;
	for (uint64_t end = SHORTEST_CLASS; length >= end && group < NR_LENGTH_CLASSES - 1;
	     end *= 4)
		group++;
	return group;
}

int64_t wait_part_share(struct wait_writer *writer, struct live_thread *thread,
			struct wait_part part, bool is_sampled)
{
	struct wait *wait = &thread->wait;
	int64_t length = (int64_t)(part.until - part.since);
	if (!wait->unsampled)
		wait->unsampled = g_malloc0(NR_WAIT_KINDS * sizeof(*wait->unsampled));
	struct unsampled *group = &wait->unsampled[part.kind][class_of(length)];
	if (!is_sampled) {
		group->nr_expected = MIN(group->nr_sampled ?: group->nr_expected, MOST_SHARERS);
		group->nr_sampled = 0;
		group->weight += length;
		group->since = part.since;
		group->until = part.until;
		return 0;
	}
	// Stacks are sampled in runs. Each of a run takes an equal share, if it is as long as the
	// last.
	int64_t share = group->weight / MAX((int64_t)group->nr_expected - group->nr_sampled, 1);
	group->nr_sampled++;
	group->weight -= share;
	wait_place_set(&group->place, &part.place->trace, part.place->lock);
	part.weight = share ? length + share : 0;
	wait_part_write(writer, thread, part);
	return length + share;
}

void wait_part_flush(struct wait_writer *writer, struct live_thread *thread)
{
	for (int kind = 0; thread->wait.unsampled && kind < NR_WAIT_KINDS; kind++) {
		for (int i = 0; i < NR_LENGTH_CLASSES; i++) {
			struct unsampled *group = &thread->wait.unsampled[kind][i];
			if (group->weight)
				wait_part_write(writer, thread,
						(struct wait_part){ kind, group->since,
								    group->until, group->weight,
								    true, &group->place });
			group->weight = 0;
		}
	}
}
