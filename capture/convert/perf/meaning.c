#include "capture/convert/perf/meaning.h"

#define LOST_SAMPLES_FILTERED (1 << 15) // perf's mark for samples that a BPF filter turned away
#define MAX_DEFERRED_CHAIN 510		// the kernel keeps it in one page
#define CONTEXT_USER_DEFERRED ((uint64_t)-640) // since Linux 6.19; a cookie follows it

static enum address_realm realm_of_mode(unsigned cpu_mode)
{
	if (cpu_mode == PERF_RECORD_MISC_KERNEL)
		return REALM_KERNEL;
	return cpu_mode <= PERF_RECORD_MISC_USER ? REALM_USER : REALM_FOREIGN;
}

static enum address_realm realm_of_context(uint64_t context)
{
	if (context == (uint64_t)PERF_CONTEXT_KERNEL)
		return REALM_KERNEL;
	return context == (uint64_t)PERF_CONTEXT_USER ? REALM_USER : REALM_FOREIGN;
}

static bool is_context(uint64_t entry)
{
	return entry >= (uint64_t)PERF_CONTEXT_MAX;
}

/** Adds the part of @chain before the user's, and leaves @chain at the first address of that. */
static void add_system_part(struct cursor *chain, enum address_realm realm, struct trace *trace)
{
	bool is_return = false;
	while (!cursor_at_end(chain)) {
		struct cursor before = *chain;
		uint64_t entry = cursor_u64(chain);
		if (entry == CONTEXT_USER_DEFERRED) {
			trace->cookie = cursor_u64(chain);
		} else if (is_context(entry)) {
			realm = realm_of_context(entry);
			is_return = false;
		} else if (realm == REALM_USER) {
			*chain = before;
			return;
		} else if (entry) {
			trace_add(trace, entry, realm, is_return);
			is_return = true;
		}
	}
}

static void load_registers(struct machine_state *state, struct cursor registers, uint64_t mask)
{
	const struct architecture *architecture = state->architecture;
	for (; mask && !cursor_at_end(&registers); mask &= mask - 1) {
		unsigned bit = __builtin_ctzll(mask);
		uint64_t value = cursor_u64(&registers);
		if (bit < architecture->nr_sampled && architecture->sampled[bit] != NO_REGISTER)
			machine_set(state, architecture->sampled[bit], value);
	}
}

void meaning_of_sample(const struct sample_record *sample, const struct perf_event_attr *attr,
		       const struct architecture *const architectures[2], struct raw_sample *out,
		       struct trace *trace)
{
	out->has_leaf = sample->has_ip;
	out->is_of_interrupt =
		attr->type != PERF_TYPE_TRACEPOINT &&
		(attr->type != PERF_TYPE_SOFTWARE || attr->config <= PERF_COUNT_SW_TASK_CLOCK);
	out->leaf = (struct trace_entry){ sample->ip, realm_of_mode(sample->cpu_mode) };
	out->chain = sample->chain;
	out->is_blocked = false;
	out->runtime_data = (struct cursor){ 0 };
	add_system_part(&out->chain, out->leaf.realm, trace);
	out->cut_length = attr->sample_max_stack ?: PERF_MAX_STACK_DEPTH;
	out->has_copy = attr->sample_type & PERF_SAMPLE_STACK_USER && sample->register_abi;
	if (!out->has_copy)
		return;
	bool is_32_bit = sample->register_abi == PERF_SAMPLE_REGS_ABI_32;
	out->copy = (struct machine_state){ architectures[is_32_bit], .stack = sample->stack };
	if (out->copy.architecture)
		load_registers(&out->copy, sample->registers, attr->sample_regs_user);
}

static void read_fork(struct cursor *in, uint16_t misc, struct fork *fork)
{
	fork->pid = cursor_u32(in);
	fork->parent_pid = cursor_u32(in);
	fork->tid = cursor_u32(in);
	fork->parent_tid = cursor_u32(in);
	fork->time = cursor_u64(in);
	fork->inherits = !(misc & PERF_RECORD_MISC_FORK_EXEC);
}

static void read_loss(struct cursor *in, bool is_of_samples, const struct perf_event_attr *attr,
		      uint32_t event, struct task_event *out)
{
	if (!is_of_samples)
		cursor_u64(in); // the event that came to report it, which need not be the loser
	out->loss.amount = cursor_u64(in);
	out->loss.event = is_of_samples ? event : NO_EVENT;
	out->loss.has_switches = !is_of_samples && !attr->mmap;
	out->loss.is_total = is_of_samples && !out->time && attr->read_format & PERF_FORMAT_LOST;
}

static void read_symbol(struct cursor *in, struct task_event *out)
{
	out->symbol.address = cursor_u64(in);
	out->symbol.size = cursor_u32(in);
	cursor_u16(in); // type
	bool is_gone = cursor_u16(in) & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER;
	const char *name = cursor_string(in);
	out->symbol.name = is_gone ? NULL : name;
}

static enum task_event_kind read_details(struct cursor *in, const struct record *record,
					 const struct perf_event_attr *attr, uint32_t event,
					 struct task_event *out)
{
	uint64_t count;
	switch (record->type) {
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		if (!mapping_record_decode(record, &out->mapping))
			cursor_fail(in);
		out->mapping.time = out->time;
		return TASK_MAPPING;
	case PERF_RECORD_COMM:
		out->name.pid = cursor_u32(in);
		out->name.tid = cursor_u32(in);
		out->name.text = cursor_string(in);
		// Before Linux 3.16 nothing tells an exec from a change of name.
		out->name.is_of_process = !out->time || !attr->comm_exec;
		return record->misc & PERF_RECORD_MISC_COMM_EXEC ? TASK_EXEC : TASK_NAME;
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		read_fork(in, record->misc, &out->fork);
		return record->type == PERF_RECORD_FORK ? TASK_FORK : TASK_EXIT;
	case PERF_RECORD_SWITCH:
	case PERF_RECORD_SWITCH_CPU_WIDE:
		if (!(record->misc & PERF_RECORD_MISC_SWITCH_OUT))
			return TASK_SWITCH_IN;
		return record->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT ? TASK_PREEMPTION
									  : TASK_SWITCH_OUT;
	case PERF_RECORD_LOST:
	case PERF_RECORD_LOST_SAMPLES:
		if (record->type == PERF_RECORD_LOST_SAMPLES &&
		    record->misc & LOST_SAMPLES_FILTERED)
			return TASK_NOTHING;
		read_loss(in, record->type == PERF_RECORD_LOST_SAMPLES, attr, event, out);
		return TASK_LOSS;
	case PERF_RECORD_THROTTLE:
	case PERF_RECORD_UNTHROTTLE:
		out->throttle.time = cursor_u64(in);
		cursor_u64(in); // id
		out->throttle.stream = cursor_u64(in);
		out->throttle.event = event;
		return record->type == PERF_RECORD_THROTTLE ? TASK_THROTTLE : TASK_UNTHROTTLE;
	case RECORD_CALLCHAIN_DEFERRED:
		out->user_frames.cookie = cursor_u64(in);
		count = cursor_u64(in);
		out->user_frames.chain = cursor_take(in, MIN(count, UINT16_MAX) * sizeof(uint64_t));
		out->user_frames.is_cut = count >= MAX_DEFERRED_CHAIN;
		return TASK_USER_FRAMES;
	case PERF_RECORD_KSYMBOL:
		read_symbol(in, out);
		return TASK_KERNEL_SYMBOL;
	default:
		return TASK_NOTHING;
	}
}

bool meaning_of_record(const struct record *record, const struct perf_event_attr *attr,
		       uint32_t event, struct task_event *out)
{
	struct cursor in = record->body;
	enum task_event_kind kind = read_details(&in, record, attr, event, out);
	out->kind = cursor_failed(&in) ? TASK_NOTHING : kind;
	return !cursor_failed(&in);
}
