// The input as machine code of each architecture, as an .sframe, as a JIT function's .eh_frame,
// and as what a subverted sandbox says about instructions.
#include "capture/unwind/code/answer.h"
#include "capture/unwind/jit_frames.h"
#include "capture/unwind/sframe.h"
#include "tests/fuzz/fuzz.h"

#define MAX_CODE_SIZE 256
#define NR_PLACES 2

static struct cursor view(void *user, uint64_t address)
{
	struct cursor in = *(struct cursor *)user;
	cursor_bytes(&in, address);
	return in;
}

/** Takes over @rule, which must be safe to follow. */
static void check_rule(struct unwind_rule *rule, const struct architecture *architecture)
{
	if (!rule)
		return;
	g_assert(rule->return_register < architecture->nr_registers);
	g_assert(rule->cfa.base != BASE_EXPRESSION);
	for (unsigned i = 0; i < rule->nr_recipes; i++)
		g_assert(rule->recipes[i].target < architecture->nr_registers &&
			 rule->recipes[i].base != BASE_EXPRESSION);
	g_free(rule);
}

static void follow_from(const struct code *code, uint64_t address)
{
	struct instruction instruction;
	bool is_valid = code_decode(code, address, &instruction);
	struct cursor rest = view(code->user, address);
	g_assert(!is_valid || (instruction.size && instruction.size <= cursor_left(&rest)));
	for (unsigned kind = 0; kind <= QUESTION_ENTRY_CODE_SIZE; kind++) {
		struct answer found = { { address, kind } }, copy = found, forged = found;
		answer_find(&found, code);
		g_assert(kind != QUESTION_REACH || !is_valid || reach_has(found.reach, address));
		g_autoptr(GByteArray) bytes = g_byte_array_new();
		g_autoptr(GByteArray) again = g_byte_array_new();
		answer_encode(&found, bytes);
		answer_decode(&copy, cursor_over(bytes->data, bytes->len), code->architecture);
		answer_encode(&copy, again);
		g_assert(bytes->len == again->len && !memcmp(bytes->data, again->data, again->len));
		answer_decode(&forged, rest, code->architecture);
		answer_clear(&found);
		answer_clear(&copy);
		answer_clear(&forged);
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const struct architecture *architectures[] = { architecture_find("x86_64", false),
						       architecture_find("x86_64", true),
						       architecture_find("aarch64", false) };
	struct cursor in = cursor_over(data, size),
		      text = cursor_over(data, MIN(size, MAX_CODE_SIZE));
	for (size_t i = 0; i < G_N_ELEMENTS(architectures); i++) {
		const struct architecture *architecture = architectures[i];
		for (unsigned place = 0; place < NR_PLACES; place++) {
			uint64_t address = cursor_left(&text) * place / NR_PLACES / 4 * 4;
			if (place && i == size % G_N_ELEMENTS(architectures))
				follow_from(&(struct code){ architecture, view, &text }, address);
			check_rule(
				sframe_rule(in, 0, &(struct rule_query){ address, architecture }),
				architecture);
			check_rule(jit_frames_rule(in, MAX_CODE_SIZE, address, architecture),
				   architecture);
		}
	}
	return 0;
}
