#include "capture/unwind/code/calls.h"

#include "base/sorted.h"
#include "base/varint.h"
#include "capture/unwind/code/visited.h"

#define MAX_CALL_SIZE 8	  // without prefixes that leave its meaning alone
#define MAX_END_LENGTH 16 // instructions
#define MAX_BEFORE_EXIT 4 // instructions that set up a thread's last system call
#define X86_PAUSE 0x90f3
#define ARM64_EXIT 93

/**
 * makecontext(), Boost.Context and Go plant a return address to a few instructions that make a
 * call and then trap.
 */
static bool calls_and_traps(const struct code *code, uint64_t address)
{
	struct instruction at;
	bool is_after_call = false;
	for (unsigned i = 0; i < MAX_END_LENGTH && code_decode(code, address, &at); i++) {
		if (at.flow == FLOW_TRAP)
			return is_after_call;
		if (!instruction_goes_on(&at) || (at.flow == FLOW_BRANCH && at.target <= address))
			break;
		is_after_call = at.flow == FLOW_CALL || (is_after_call && !at.clobbers);
		address += at.size;
	}
	return false;
}

/** For arm64 the first two have no trap, and are known by their very instructions. */
static bool is_arm64_fiber_end(const struct code *code, uint64_t address)
{
	struct instruction first;
	if (code->architecture->link == NO_REGISTER || !code_decode(code, address, &first))
		return false;
	struct cursor in =
		code->view(code->user, address + 4 * (first.is_entry || first.is_padding));
	uint32_t move = cursor_u32(&in), second = cursor_u32(&in), third = cursor_u32(&in);
	// mov x0, x19; cbnz x0, setcontext; b exit
	bool is_glibc =
		move == 0xaa1303e0 && (second & 0xff00001f) == 0xb5000000 && third >> 26 == 5;
	// mov x0, #0; bl _exit
	return is_glibc || (move == 0xd2800000 && second >> 26 == 0x25);
}

/** As in a clone() without rules: a system call and then a trap, or on arm64 exit by its number. */
static bool is_thread_end(const struct code *code, uint64_t address)
{
	struct instruction at;
	bool is_exit = false;
	for (unsigned i = 0; i <= MAX_BEFORE_EXIT && code_decode(code, address, &at); i++) {
		address += at.size;
		if (at.flow == FLOW_SYSTEM_CALL)
			return is_exit || (code_decode(code, address, &at) && at.flow == FLOW_TRAP);
		if (at.flow != FLOW_NEXT)
			break;
		const struct effect *effect = at.effects;
		is_exit |= at.nr_effects && effect->base == NO_REGISTER && effect->subject == 8 &&
			   effect->offset == ARM64_EXIT;
	}
	return false;
}

static bool is_readable(const struct code *code, uint64_t address)
{
	struct cursor bytes = code->view(code->user, address);
	return !cursor_at_end(&bytes);
}

struct call_site call_site_read(const struct code *code, uint64_t return_address)
{
	struct call_site site = { .is_readable = is_readable(code, return_address - 1) };
	for (unsigned size = 2; site.is_readable && size <= MAX_CALL_SIZE; size++) {
		struct instruction call;
		if (!code_decode(code, return_address - size, &call) || call.size != size)
			continue;
		site.is_indirect |= call.flow == FLOW_INDIRECT_CALL;
		if (call.flow == FLOW_CALL) {
			site.is_direct = true;
			site.target = call.target;
		}
	}
	if (site.is_indirect)
		site.is_thread_end = is_thread_end(code, return_address);
	else if (!site.is_direct)
		site.is_fiber_end = calls_and_traps(code, return_address) ||
				    is_arm64_fiber_end(code, return_address);
	return site;
}

struct run {
	uint64_t start, end;
};

static struct reach *reach_new(void)
{
	struct reach *reach = g_new0(struct reach, 1);
	reach->runs = g_array_new(false, false, sizeof(struct run));
	return reach;
}

/** It jumps by a call over a loop of pauses, and then overwrites the return address. */
static bool is_retpoline(const struct code *code, uint64_t after_call)
{
	struct cursor in = code->view(code->user, after_call);
	return code->architecture->link == NO_REGISTER && cursor_u16(&in) == X86_PAUSE;
}

/** Returns the end of the instructions that run in a row from @address. */
static uint64_t read_run(const struct code *code, uint64_t address, GHashTable *visited,
			 GArray *targets, struct reach *reach)
{
	struct instruction at;
	while (visited_add(visited, address)) {
		if (!code_decode(code, address, &at)) {
			reach->is_open = true;
			break;
		}
		address += at.size;
		if (at.flow == FLOW_BRANCH || at.flow == FLOW_JUMP)
			g_array_append_val(targets, at.target);
		reach->is_open |= at.flow == FLOW_INDIRECT_JUMP || at.flow == FLOW_LINKED_JUMP;
		reach->is_open |= at.flow == FLOW_CALL && is_retpoline(code, address);
		if (!instruction_goes_on(&at))
			break;
	}
	return address;
}

struct reach *reach_find(const struct code *code, uint64_t start)
{
	struct reach *reach = reach_new();
	g_autoptr(GHashTable) visited = visited_new();
	g_autoptr(GArray) targets = g_array_new(false, false, sizeof(uint64_t));
	g_array_append_val(targets, start);
	for (unsigned i = 0; i < targets->len; i++) {
		struct run run = { g_array_index(targets, uint64_t, i) };
		run.end = read_run(code, run.start, visited, targets, reach);
		if (run.end > run.start)
			g_array_append_val(reach->runs, run);
	}
	reach->is_open |= visited_is_full(visited);
	g_array_sort(reach->runs, sorted_compare);
	return reach;
}

void reach_free(struct reach *reach)
{
	g_array_unref(reach->runs);
	g_free(reach);
}

size_t reach_size(const struct reach *reach)
{
	return sizeof(*reach) + reach->runs->len * sizeof(struct run);
}

bool reach_has(const struct reach *reach, uint64_t address)
{
	const struct run *runs = (const struct run *)reach->runs->data;
	size_t after = sorted_find(runs, reach->runs->len, address + 1);
	return after && address < runs[after - 1].end;
}

void reach_encode(const struct reach *reach, GByteArray *out)
{
	varint_append(out, reach->is_open);
	for (unsigned i = 0; i < reach->runs->len; i++) {
		varint_append(out, g_array_index(reach->runs, struct run, i).start);
		varint_append(out, g_array_index(reach->runs, struct run, i).end);
	}
}

struct reach *reach_decode(struct cursor *in)
{
	struct reach *reach = reach_new();
	reach->is_open = cursor_u8(in);
	while (!cursor_at_end(in) && reach->runs->len < LIMIT_FOLLOWED_INSTRUCTIONS) {
		struct run run = { cursor_varint(in) };
		run.end = cursor_varint(in);
		g_array_append_val(reach->runs, run);
	}
	if (cursor_failed(in))
		g_clear_pointer(&reach, reach_free);
	return reach;
}

uint64_t entry_code_size(const struct code *code, uint64_t entry)
{
	uint64_t size = 0, most = MAX_ENTRY_CODE_SIZE;
	struct instruction at;
	while (size < most) {
		if (!code_decode(code, entry + size, &at))
			return most;
		size += at.size;
		if (!instruction_goes_on(&at))
			break;
		// The function that it calls may come right behind it.
		if (at.flow == FLOW_CALL && at.target - entry >= size)
			most = MIN(most, at.target - entry);
	}
	return size;
}
