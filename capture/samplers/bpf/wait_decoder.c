#include "capture/samplers/bpf/wait_decoder.h"

#include "capture/samplers/bpf/saved_registers.h"

void wait_piece_decode(const struct piece_record *record,
		       const struct architecture *const architectures[2], struct task_event *event,
		       struct trace *trace)
{
	struct piece piece = piece_of(record);
	struct wait_piece report = { 0 };
	memcpy(&report, record->raw + sizeof(piece), MIN(piece.size, sizeof(report)));
	*event = (struct task_event){ piece.kind == PIECE_WAIT ? TASK_WAIT : TASK_WAKE,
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
	if (piece.kind == PIECE_WAKE) {
		facts->woken_tid = times->woken_tid;
		memcpy(facts->waker_name, report.name, sizeof(facts->waker_name) - 1);
	} else if (!report.has_words && !trace->len && !times->blocked) {
		// A thread's wait for its first CPU is told when it leaves that.
		facts->until = times->woken;
		facts->woken = times->since;
	}
}
