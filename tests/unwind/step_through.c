// Usage: step_through MACHINE STEPS PROGRAM [ARGUMENT]
// Runs a program one instruction at a time from its SIGUSR1 on, keeps a shadow stack of its calls
// and returns, and unwinds at every instruction. Prints the number of stacks, of those that differ
// from the shadow, and of those among them that have no mark. The first few go to standard error.
#include <stdio.h>
#include <stdlib.h>

#include "capture/unwind/code_file.h"
#include "capture/unwind/unwind.h"
#include "tests/unwind/own_files.h"
#include "tests/unwind/tracee.h"

#define MAX_DEPTH 1000
#define MAX_SHOWN 12
#define MAX_FIRST_STEPS 20

static struct code_files files;
static struct range_map *space;

static struct {
	uint64_t return_address, sp; // the stack pointer once it has returned
} shadow[MAX_DEPTH];
static unsigned depth;

static void add_code(const struct mapping *mapping)
{
	if (mapping->kind != OBJECT_FILE && mapping->kind != OBJECT_VDSO)
		return;
	struct code_file *file = code_file_pin(&files, mapping);
	range_map_add(&space, mapping->start, mapping->size, mapping->offset, file);
	code_file_unref(file);
}

/** Tells calls and returns by what they do, so that it owes nothing to our decoder. */
static void note_step(uint64_t last_pc, uint64_t last_sp, struct machine_state *now)
{
	const struct architecture *architecture = now->architecture;
	uint64_t pc = now->registers[architecture->pc], sp = now->registers[architecture->sp], link;
	bool is_call = architecture->link == NO_REGISTER
			       ? sp == last_sp - architecture->word_size &&
					 machine_read(now, sp, &link) &&
					 link - last_pc - 1 < MAX_INSTRUCTION_SIZE
			       : (link = now->registers[architecture->link]) == last_pc + 4;
	if (is_call && pc != link) {
		g_assert(depth < MAX_DEPTH);
		shadow[depth].return_address = link;
		shadow[depth++].sp = last_sp;
	} else if (pc == shadow[depth - 1].return_address && sp >= shadow[depth - 1].sp) {
		depth--;
	}
}

static bool matches_shadow(const struct trace *trace)
{
	for (unsigned i = 1; i < trace->len && i <= depth; i++)
		if (trace->entries[i].address != shadow[depth - i].return_address)
			return false;
	return trace->len == depth + 1 && !trace->root;
}

static void show_address(uint64_t address)
{
	const struct range *range = range_map_find(space, address);
	const char *path = range ? ((struct code_file *)range->item)->path : "/?";
	fprintf(stderr, " %s+%" G_GINT64_MODIFIER "x", strrchr(path, '/') ?: path,
		range ? range_offset(range, address) : address);
}

static void show(const struct trace *trace)
{
	for (unsigned i = 0; i < trace->len; i++)
		show_address(trace->entries[i].address);
	fprintf(stderr, "%s\n   not", trace->root ? " (marked)" : "");
	for (unsigned i = depth; i--;)
		show_address(shadow[i].return_address);
	fputc('\n', stderr);
}

/** The calls up to the signal were not seen, so they come from the first whole stack. */
static uint64_t start_shadow(struct tracee *tracee, struct trace *trace)
{
	struct machine_state state;
	// A 32-bit program is still in a vdso that is not ours.
	for (unsigned steps = 0; !steps || trace->root; steps++) {
		if (steps == MAX_FIRST_STEPS)
			show(trace);
		g_assert(steps < MAX_FIRST_STEPS && tracee_step(tracee));
		tracee_read(tracee, UINT64_MAX, &state);
		*trace = (struct trace){ trace->entries };
		unwind(NULL, &state, space, NULL, cursor_over(NULL, 0), trace);
	}
	for (; depth + 1 < trace->len; depth++)
		shadow[depth].return_address = trace->entries[trace->len - 1 - depth].address;
	g_assert(depth > 1);
	return state.registers[state.architecture->sp];
}

int main(int argc, char **argv)
{
	const struct architecture *architecture = architecture_find(argv[1], false);
	struct tracee *tracee = tracee_start(architecture, argv + 3);
	code_files_init(&files, &own_files);
	space = range_map_new(&code_file_items);
	tracee_list_code(tracee, add_code);

	static struct trace_entry entries[TRACE_CAPACITY];
	struct unwinder *unwinder = unwinder_new();
	unsigned total = 0, different = 0, unmarked = 0, limit = atoi(argv[2]);
	uint64_t end = start_shadow(tracee, &(struct trace){ entries }), pc = 0, sp = 0;
	for (bool was_right = true; total < limit && (!total || tracee_step(tracee)); total++) {
		struct machine_state state;
		tracee_read(tracee, end, &state);
		if (total)
			note_step(pc, sp, &state);
		pc = state.registers[architecture->pc];
		sp = state.registers[architecture->sp];
		struct trace trace = { entries };
		unwind(unwinder, &state, space, NULL, cursor_over(NULL, 0), &trace);
		bool is_right = matches_shadow(&trace);
		different += !is_right;
		unmarked += !is_right && !trace.root;
		static unsigned nr_shown;
		if (!is_right && was_right && nr_shown++ < MAX_SHOWN)
			show(&trace);
		was_right = is_right;
	}
	printf("%u %u %u\n", total, different, unmarked);
	tracee_end(tracee);
	unwinder_free(unwinder);
	range_map_unref(space);
	code_files_clear(&files);
	return 0;
}
