#include "capture/convert/perf/sample_trace.h"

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

/** Code without frame pointers leads the kernel astray, so the chain ends where it leaves code. */
static void add_user_chain(struct cursor chain, struct range_map *space, struct trace *trace)
{
	for (bool is_return = false; !cursor_at_end(&chain); is_return = true) {
		uint64_t address = cursor_u64(&chain);
		if (!address || is_context(address))
			return;
		if (is_return && !range_map_find(space, address - 1)) {
			trace->root = FRAME_UNWIND_FAILED;
			return;
		}
		trace_add(trace, address, REALM_USER, is_return);
	}
}

static bool add_unwound(struct unwinder *unwinder, const struct sample_record *sample,
			const struct perf_event_attr *attr, const struct architecture *architecture,
			struct range_map *space, struct cursor chain, struct trace *trace)
{
	if (!architecture)
		return false;
	struct machine_state state = { .architecture = architecture, .stack = sample->stack };
	machine_load_sampled(&state, sample->registers, attr->sample_regs_user);
	uint64_t pc, sp;
	if (!machine_get(&state, architecture->pc, &pc) ||
	    !machine_get(&state, architecture->sp, &sp))
		return false;
	// There are no user frames in the midst of an exec, nor in workers such as io_uring's.
	bool is_kernel_only =
		trace->len &&
		(!pc || (cursor_at_end(&sample->stack) && !range_map_find(space, pc)));
	if (!is_kernel_only)
		unwind(unwinder, &state, space, chain, trace);
	return true;
}

/** A precise event's ip is where it happened, while chain and registers are of a moment later. */
static void put_ip_first(const struct sample_record *sample, struct trace *trace)
{
	struct trace_entry leaf = { sample->ip, realm_of_mode(sample->cpu_mode) };
	if (!trace->len || trace->entries[0].realm != leaf.realm) {
		trace_add(trace, 0, REALM_FOREIGN, false);
		memmove(trace->entries + 1, trace->entries, (trace->len - 1) * sizeof(leaf));
	}
	trace->entries[0] = leaf;
}

void sample_trace(struct unwinder *unwinder, const struct sample_record *sample,
		  const struct perf_event_attr *attr,
		  const struct architecture *const architectures[2], struct range_map *space,
		  struct trace *trace)
{
	*trace = (struct trace){ trace->entries };
	struct cursor chain = sample->chain;
	add_system_part(&chain, realm_of_mode(sample->cpu_mode), trace);

	bool has_copy = attr->sample_type & PERF_SAMPLE_STACK_USER && sample->register_abi;
	bool is_32_bit = sample->register_abi == PERF_SAMPLE_REGS_ABI_32;
	if (!has_copy ||
	    !add_unwound(unwinder, sample, attr, architectures[is_32_bit], space, chain, trace)) {
		add_user_chain(chain, space, trace);
		if (has_copy && cursor_at_end(&chain) && !trace->cookie)
			trace->root = FRAME_UNWIND_FAILED;
		else if (trace->len >= (uint32_t)(attr->sample_max_stack ?: PERF_MAX_STACK_DEPTH))
			trace->root = FRAME_TRUNCATED;
	} else {
		trace->cookie = 0;
	}
	if (sample->has_ip)
		put_ip_first(sample, trace);
}

void sample_trace_join(struct cursor chain, struct range_map *space, struct trace *trace)
{
	// A sample in user mode has its ip, with which the chain begins too.
	trace->len -= trace->len && trace->entries[trace->len - 1].realm == REALM_USER;
	add_user_chain(chain, space, trace);
}
