#include "capture/convert/found_waits.h"

#define SEARCH_INTERVAL 50000000 // nanoseconds

/** Each line is like "[<0>] futex_wait+0x6e/0x120". */
static void add_kernel_frames(struct converter *converter, const char *text)
{
	g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
	for (char **line = lines; *line; line++) {
		char *name = strchr(*line, ' '), *plus = name ? strchr(name, '+') : NULL, *slash;
		if (!plus)
			continue;
		*plus = '\0';
		uint64_t offset = g_ascii_strtoull(plus + 1, &slash, 16);
		uint64_t size = *slash ? g_ascii_strtoull(slash + 1, NULL, 16) : 0;
		uint64_t start = kernel_code_address(converter->kernel, name + 1, size);
		if (start)
			trace_add(&converter->trace, start + offset, REALM_KERNEL, true);
		else
			trace_add(&converter->trace, 0, REALM_FOREIGN, false);
	}
}

/**
 * /proc does not give the link register, in which alone a leaf has its caller. That caller's frame
 * record is at the top of the stack, and leads to the rest.
 */
static void pass_over_caller(struct converter *converter, const struct live_thread *thread,
			     struct machine_state state, uint64_t time)
{
	const struct architecture *architecture = state.architecture;
	uint64_t sp = state.stack_address = state.registers[architecture->sp], fp, link;
	if (!machine_read(&state, sp, &fp) || !machine_read(&state, sp + 8, &link) || fp <= sp ||
	    fp - sp >= cursor_left(&state.stack))
		return;
	link &= ((uint64_t)1 << 48) - 1; // above is its signature
	if (!range_map_find(thread->process->space, link))
		return;
	cursor_bytes(&state.stack, fp - sp);
	state.known = 0;
	machine_set(&state, architecture->pc, link - 4);
	machine_set(&state, architecture->sp, fp);
	machine_set(&state, architecture->fp, fp);
	trace_add(&converter->trace, 0, REALM_GAP, false);
	dispatch_trace(converter, &(struct raw_sample){ .has_copy = true, .copy = state }, thread,
		       time);
	converter->trace.root = converter->trace.root ?: FRAME_TRUNCATED;
}

void converter_add_waiting_thread(struct converter *converter, const struct waiting_thread *found)
{
	const struct open_wait *wait = found->wait;
	struct live_thread *thread = tasks_get(&converter->tasks, wait->pid, wait->tid);
	moved_code_check(&thread->process->moved, &thread->process->space, &converter->provider,
			 wait->pid);
	struct trace *trace = &converter->trace;
	*trace = (struct trace){ trace->entries };
	add_kernel_frames(converter, found->kernel_stack);
	uint32_t nr_kernel_frames = trace->len;

	struct machine_state state = { converter->architectures[wait->is_32_bit],
				       .known = wait->known, .stack = found->stack };
	G_STATIC_ASSERT(sizeof(state.registers) == sizeof(wait->registers));
	memcpy(state.registers, wait->registers, sizeof(state.registers));
	uint64_t time = provider_now(&converter->provider), link;
	if (state.architecture && state.known) {
		struct raw_sample sample = { .has_copy = true, .copy = state, .is_blocked = true };
		dispatch_trace(converter, &sample, thread, time);
		if (trace->root && trace->len == nr_kernel_frames + 1 &&
		    state.architecture->link != NO_REGISTER &&
		    !machine_get(&state, state.architecture->link, &link))
			pass_over_caller(converter, thread, state, time);
	}
	waits_find(&converter->waits, thread, wait,
		   wait->since ?: MAX(converter->output.start_time, converter->now),
		   (struct wait_site){ trace, waits_first_argument(&state), time, NUMBER_UNKNOWN });
}

static void look_at(struct converter *converter, struct live_thread *thread)
{
	const struct provider *provider = &converter->provider;
	struct wait *wait = &thread->wait;
	if (!wait->is_open || !wait->lacks_stack || wait->read_at || wait->kind != WAIT_BLOCKED ||
	    !provider->read_waiting_thread)
		return;
	wait->read_at = provider_now(provider);
	provider->read_waiting_thread(provider->user,
				      &(struct open_wait){ thread->process->pid, thread->tid });
}

void found_waits_advance(struct converter *converter)
{
	struct waits *waits = &converter->waits;
	if (!waits->has_unsampled || converter->now - waits->searched < SEARCH_INTERVAL)
		return;
	waits->searched = converter->now;
	waits->has_unsampled = false;
	g_autoptr(GList) threads = g_hash_table_get_values(converter->tasks.threads);
	for (const GList *link = threads; link; link = link->next) {
		struct live_thread *thread = link->data;
		if (converter->now - thread->wait.began >= EVERY_WAIT_FROM)
			look_at(converter, thread);
		else
			waits->has_unsampled |= thread->wait.is_open && thread->wait.lacks_stack;
	}
}

/** The end of a short wait may not be told, so one of those is taken only when nothing follows. */
static void look_at_listed(struct converter *converter, bool is_final)
{
	const struct provider *provider = &converter->provider;
	g_autoptr(GArray) listed = provider->list_waits(provider->user);
	for (unsigned i = 0; i < listed->len; i++) {
		const struct open_wait *wait = &g_array_index(listed, struct open_wait, i);
		const struct live_thread *thread = tasks_find(&converter->tasks, wait->tid);
		if (!thread || thread->process->pid != wait->pid ||
		    wait->since + (is_final ? 0 : EVERY_WAIT_FROM) > converter->now)
			continue;
		if (thread->wait.began != wait->since || thread->wait.lacks_stack)
			provider->read_waiting_thread(provider->user, wait);
	}
}

void found_waits_settle(struct converter *converter, bool is_final)
{
	if (!waits_are_recorded(&converter->waits))
		return;
	if (converter->provider.list_waits)
		look_at_listed(converter, is_final);
	g_autoptr(GList) threads = tasks_sorted(converter->tasks.threads);
	for (const GList *link = threads; link; link = link->next) {
		if (!converter->provider.list_waits)
			look_at(converter, link->data);
		waits_settle(&converter->waits, link->data, converter->now);
	}
}
