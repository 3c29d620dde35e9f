#include "capture/samplers/bpf/wait_decoder.h"

#include "capture/samplers/bpf/saved_registers.h"

void wait_parcel_decode(const struct parcel_record *record,
			const struct architecture *const architectures[2], struct task_event *event,
			struct trace *trace)
{
	struct parcel parcel = parcel_of(record);
	struct wait_parcel report = { 0 };
	memcpy(&report, record->raw + sizeof(parcel), MIN(parcel.size, sizeof(report)));
	*event = (struct task_event){ parcel.kind == PARCEL_WAIT ? TASK_WAIT : TASK_WAKE,
				      record->start.pid, record->start.tid,
				      (int32_t)record->start.cpu, record->start.time };
	// The chain begins where the probe is, which is a function's first instruction.
	for (unsigned i = 0; i < KERNEL_CHAIN_LEN && report.kernel_chain[i]; i++)
		trace_add(trace, report.kernel_chain[i], REALM_KERNEL, i > 0);
	event->sample.cut_length = UINT32_MAX;
	event->sample.has_copy = report.has_words;
	if (report.has_words) {
		event->sample.copy.architecture = architectures[report.is_32_bit != 0];
		saved_registers_load(&event->sample.copy, report.words);
	}

	struct wait_facts *facts = &event->wait.facts;
	const struct wait_times *times = &report.times;
	*facts = (struct wait_facts){ times->since,   times->woken,    event->time,
				      times->blocked, times->runnable, times->cpu };
	if (parcel.kind == PARCEL_WAKE) {
		facts->woken_tid = times->woken_tid;
		memcpy(facts->waker_name, report.name, sizeof(facts->waker_name) - 1);
	} else if (!report.has_words && !trace->len && !times->blocked) {
		// A thread's wait for its first CPU is told when it leaves that.
		facts->until = times->woken;
		facts->woken = times->since;
	}
}
