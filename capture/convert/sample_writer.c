#include "capture/convert/sample_writer.h"

#include "archive/model/waiting.h"
#include "base/hash.h"

/** A frame or, while its id is 0, an address in JIT code. */
struct slot {
	uint64_t address;
	uint32_t frame;
	bool is_return;
	uint64_t context; // of its shortcut, or 0 if it can have none
};

/**
 * Where a call to a file's address leads in the tree of stacks. Most of a stack has been seen
 * before, and one look here spares the search for the mapping, the frame and the node.
 */
struct shortcut {
	uint64_t address, context;
	uint32_t parent, stack;
};

#define SHORTCUT_BITS 14

static const char *const mark_names[] = { [MARK_THROTTLED] = FRAME_NAME_THROTTLED,
					  [MARK_NEW_THREAD] = FRAME_NAME_NEW_THREAD,
					  [MARK_OWN_COST] = FRAME_NAME_OWN_COST };

struct held_sample {
	struct sample sample;
	int64_t value;
	uint64_t time;
	struct jit_code *jit;
	uint32_t nr_slots;
	struct slot slots[];
};

struct sample_writer {
	const struct tasks *tasks;
	const struct output *output;
	struct kernel_code *kernel;
	GQueue held; // in order of time
	size_t held_size;
	struct slot slots[LIMIT_STACK_DEPTH]; // innermost first
	uint32_t shortcuts_epoch;
	struct shortcut shortcuts[1 << SHORTCUT_BITS];
};

struct sample_writer *sample_writer_new(const struct tasks *tasks, struct kernel_code *kernel)
{
	struct sample_writer *writer = g_new0(struct sample_writer, 1);
	writer->tasks = tasks;
	writer->output = tasks->output;
	writer->kernel = kernel;
	return writer;
}

void sample_writer_free(struct sample_writer *writer)
{
	g_queue_clear_full(&writer->held, g_free);
	g_free(writer);
}

bool sample_writer_is_holding(const struct sample_writer *writer)
{
	return writer->held.length;
}

static uint32_t add_mark(const struct sample_writer *writer, enum frame_kind kind)
{
	return profile_add_frame(writer->output->profile, &(struct frame){ .kind = kind });
}

static uint64_t context_of(const struct live_process *process, const struct trace_entry *entry)
{
	if (entry->realm == REALM_NAMED)
		return ~named_frames_serial(process->host->names);
	return entry->realm == REALM_USER ? process->space->version << 1 | entry->is_return : 0;
}

static struct shortcut *shortcut_for(struct sample_writer *writer, uint32_t parent,
				     uint64_t address)
{
	return &writer->shortcuts[hash_slot(address ^ (uint64_t)parent << 32, SHORTCUT_BITS)];
}

/** Takes as much as is known off the outer end of @trace, and returns it as a stack. */
static uint32_t take_shortcuts(struct sample_writer *writer, const struct live_process *process,
			       struct trace *trace)
{
	if (writer->shortcuts_epoch != writer->output->epoch) {
		writer->shortcuts_epoch = writer->output->epoch;
		memset(writer->shortcuts, 0, sizeof(writer->shortcuts));
	}
	enum frame_kind mark = trace->len ? trace->root : FRAME_UNKNOWN;
	uint32_t stack =
		mark ? profile_push_frame(writer->output->profile, 0, add_mark(writer, mark)) : 0;
	for (; trace->len; trace->len--) {
		const struct trace_entry *entry = &trace->entries[trace->len - 1];
		const struct shortcut *shortcut = shortcut_for(writer, stack, entry->address);
		if (!shortcut->context || shortcut->context != context_of(process, entry) ||
		    shortcut->address != entry->address || shortcut->parent != stack)
			break;
		stack = shortcut->stack;
	}
	return stack;
}

/** Returns 0 for JIT code. */
static uint32_t add_user_frame(const struct sample_writer *writer, struct range_map *space,
			       uint64_t address, bool is_return)
{
	const struct range *range = range_map_find(space, address - is_return);
	if (!range)
		return add_mark(writer, FRAME_UNKNOWN);
	// Some runtimes map their code twice, to write and to run, by way of a memfd.
	struct code_file *file = range->item;
	if (!file || (file->is_memfd && !code_file_rules(file)))
		return 0;
	struct frame frame = { range_offset(range, address), code_file_object(file, writer->output),
			       is_return ? FRAME_RETURN : FRAME_EXACT };
	return profile_add_frame(writer->output->profile, &frame);
}

/** Returns whether any slot is in JIT code. */
static bool fill_slots(struct sample_writer *writer, const struct live_process *process,
		       const struct trace *trace, uint64_t time)
{
	bool has_jit = false;
	struct slot *slot = writer->slots;
	struct kernel_frame callee = { 0 };
	for (uint32_t i = 0; i < trace->len; i++, slot++) {
		const struct trace_entry *entry = &trace->entries[i];
		*slot = (struct slot){ entry->address, 0, entry->is_return };
		if (entry->realm == REALM_USER) {
			slot->frame = add_user_frame(writer, process->space, entry->address,
						     entry->is_return);
			slot->context = slot->frame ? context_of(process, entry) : 0;
			has_jit |= !slot->frame;
		} else if (entry->realm == REALM_NAMED) {
			slot->frame = named_frames_row(process->host->names, entry->address,
						       writer->output);
			slot->context = context_of(process, entry);
		} else if (entry->realm == REALM_KERNEL) {
			callee = kernel_code_frame(writer->kernel, entry->address,
						   entry->is_return && !callee.is_interrupt_entry,
						   time);
			slot->frame = callee.frame;
		} else if (entry->realm == REALM_GAP) {
			slot->frame =
				profile_add_marker(writer->output->profile, "[missing frames]");
		} else if (entry->realm == REALM_MARK) {
			slot->frame = profile_add_marker(writer->output->profile,
							 mark_names[entry->address]);
		} else {
			slot->frame = add_mark(writer, FRAME_UNKNOWN);
		}
	}
	return has_jit;
}

static uint32_t push_slots(struct sample_writer *writer, uint32_t stack, const struct slot *slots,
			   uint32_t nr_slots, struct jit_code *jit, uint64_t time)
{
	struct profile *profile = writer->output->profile;
	for (const struct slot *slot = slots + nr_slots; slot-- > slots;) {
		uint32_t frame =
			slot->frame ?: jit_code_frame(jit, slot->address, slot->is_return, time);
		uint32_t parent = stack;
		stack = profile_push_frame(profile, parent, frame);
		if (slot->context)
			*shortcut_for(writer, parent, slot->address) =
				(struct shortcut){ slot->address, slot->context, parent, stack };
	}
	return stack;
}

static void write_sample(struct sample_writer *writer, struct sample *sample,
			 const struct slot *slots, uint32_t nr_slots, struct jit_code *jit,
			 uint64_t time)
{
	sample->stack = push_slots(writer, sample->stack, slots, nr_slots, jit, time);
	profile_add_sample(writer->output->profile, sample);
}

static size_t held_size(uint32_t nr_slots)
{
	return sizeof(struct held_sample) + nr_slots * sizeof(struct slot);
}

static void hold(struct sample_writer *writer, const struct sample *sample, uint32_t nr_slots,
		 struct jit_code *jit, uint64_t time)
{
	struct held_sample *held = g_malloc(held_size(nr_slots));
	*held = (struct held_sample){ *sample, sample->values[0], time, jit, nr_slots };
	held->sample.values = &held->value;
	memcpy(held->slots, writer->slots, nr_slots * sizeof(struct slot));
	g_queue_push_tail(&writer->held, held);
	writer->held_size += held_size(nr_slots);
}

void sample_writer_release(struct sample_writer *writer, uint64_t time)
{
	struct held_sample *held;
	while ((held = g_queue_peek_head(&writer->held)) &&
	       (time == UINT64_MAX || time > held->time + LIMIT_HELD_NS ||
		writer->held_size > LIMIT_HELD_SIZE || jit_code_is_ready(held->jit, held->time))) {
		write_sample(writer, &held->sample, held->slots, held->nr_slots, held->jit,
			     held->time);
		writer->held_size -= held_size(held->nr_slots);
		g_free(g_queue_pop_head(&writer->held));
	}
}

uint32_t sample_writer_stack(struct sample_writer *writer, struct live_process *process,
			     const struct trace *trace, uint64_t time)
{
	// Samples that are held must first be named by the code of their own time.
	if (process->jit)
		sample_writer_release(writer, UINT64_MAX);
	struct trace rest = *trace;
	uint32_t stack = take_shortcuts(writer, process, &rest);
	struct jit_code *jit =
		fill_slots(writer, process, &rest, time) ? tasks_jit(writer->tasks, process) : NULL;
	return push_slots(writer, stack, writer->slots, rest.len, jit, time);
}

void sample_writer_add(struct sample_writer *writer, struct sample sample,
		       struct live_thread *thread, const struct trace *trace, uint64_t time)
{
	struct trace rest = *trace;
	if (profile_series(writer->output->profile, sample.series)->shape == SHAPE_FLAT)
		rest = (struct trace){ trace->entries, MIN(trace->len, 1) };
	struct live_process *process = thread->process;
	sample.stack = take_shortcuts(writer, process, &rest);
	struct jit_code *jit =
		fill_slots(writer, process, &rest, time) ? tasks_jit(writer->tasks, process) : NULL;
	sample.thread = tasks_thread_row(writer->tasks, thread);
	if (jit && jit_code_has_dump(jit)) {
		hold(writer, &sample, rest.len, jit, time);
		sample_writer_release(writer, time);
	} else {
		write_sample(writer, &sample, writer->slots, rest.len, jit, time);
	}
}
