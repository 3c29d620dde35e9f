// The input as an ELF file with unwinding rules, and also as the stack to which they are applied.
#include "capture/unwind/unwind.h"

#include <unistd.h>

#include "capture/runtimes/go/go.h"
#include "capture/unwind/code_file.h"
#include "tests/fuzz/fuzz.h"

#define CODE_SIZE 4096
#define STACK 0x100000

static void *pin_file(void *user, const struct mapping *mapping)
{
	return user;
}

static void unpin_file(void *user, void *file)
{
}

static int open_file(void *user, void *file, enum link_role role)
{
	return dup(*(int *)user);
}

static void unwind_from(const struct architecture *architecture, uint64_t pc, struct cursor stack,
			struct range_map *space)
{
	static struct trace_entry entries[2][TRACE_CAPACITY];
	static struct unwinder *unwinder;
	if (!unwinder)
		unwinder = unwinder_new();
	struct machine_state state = { architecture, .stack = stack };
	for (unsigned i = 0; i < architecture->nr_registers; i++)
		machine_set(&state, i, STACK);
	machine_set(&state, architecture->pc, pc);
	state.parked = (struct parked_stack){ stack, STACK, STACK, pc % 2 ? pc / 2 : 0 };
	// Remembered steps must give what the rules do.
	struct trace trace = { entries[0] }, by_rules = { entries[1] };
	struct machine_state copy = state;
	unwind(NULL, &copy, space, NULL, stack, &by_rules);
	unwind(unwinder, &state, space, NULL, stack, &trace);
	g_assert(trace.len && trace.len == by_rules.len && trace.root == by_rules.root);
	for (uint32_t i = 0; i < trace.len; i++)
		g_assert(trace.entries[i].address == by_rules.entries[i].address);
}

/** The input as what a subverted sandbox sends. A rule that is accepted must read back the same. */
static void decode_rule(const struct architecture *architecture, struct cursor in)
{
	g_autoptr(GHashTable) expressions = unwind_expressions_new();
	g_autofree struct unwind_rule *rule = unwind_rule_decode(&in, architecture, expressions);
	if (!rule)
		return;
	g_autoptr(GByteArray) bytes = g_byte_array_new();
	unwind_rule_encode(rule, bytes);
	in = cursor_over(bytes->data, bytes->len);
	g_autofree struct unwind_rule *copy = unwind_rule_decode(&in, architecture, expressions);
	g_assert(copy && !memcmp(copy, rule, unwind_rule_size(rule)));
}

/** Says that every address follows an indirect call, and no more. */
static GBytes *ask_code(void *user, void *file, const struct architecture *architecture,
			const struct code_question *question)
{
	g_autoptr(GByteArray) reply = g_byte_array_new();
	struct answer answer = { *question };
	if (question->kind == QUESTION_CALL_SITE)
		answer.site = (struct call_site){ .is_readable = true, .is_indirect = true };
	answer_encode(&answer, reply);
	return g_bytes_new(reply->data, reply->len);
}

/** Following instructions is slow, so that is done from few addresses. */
static void unwind_file(const uint8_t *data, size_t size, bool with_instructions)
{
	AUTO_CLOSE int fd = fuzz_file(data, size);
	struct provider provider = { &fd, pin_file, unpin_file, .open_file = open_file,
				     .ask_code = with_instructions ? NULL : ask_code };
	struct code_files files;
	code_files_init(&files, &provider);
	files.runtimes = (const struct runtime *const[]){ &go_runtime, NULL };
	struct code_file *file =
		code_file_pin(&files, &(struct mapping){ OBJECT_VDSO, .path = "" });
	struct range_map *space = range_map_new(&code_file_items);
	range_map_add(&space, 0, CODE_SIZE, 0, file);

	const struct architecture *architectures[] = { architecture_find("x86_64", false),
						       architecture_find("x86_64", true),
						       architecture_find("aarch64", false) };
	for (size_t i = 0; i < G_N_ELEMENTS(architectures); i++)
		for (uint64_t pc = 0; pc < MIN(size, CODE_SIZE);
		     pc += with_instructions ? size / 4 + 1 : 7)
			unwind_from(architectures[i], pc, cursor_over(data, size), space);

	range_map_unref(space);
	code_file_unref(file);
	code_files_clear(&files);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	decode_rule(architecture_find("x86_64", false), cursor_over(data, size));
	unwind_file(data, size, false);
	unwind_file(data, size, true);
	return 0;
}
