#include "capture/unwind/machine_state.h"

#include <dwarf.h>

struct evaluation {
	struct machine_state *state;
	uint64_t cfa;
	uint64_t stack[LIMIT_EXPRESSION_DEPTH];
	size_t depth;
	bool failed;
};

static void push(struct evaluation *run, uint64_t value)
{
	if (run->depth == LIMIT_EXPRESSION_DEPTH)
		run->failed = true;
	else
		run->stack[run->depth++] =
			run->state->architecture->word_size == 8 ? value : (uint32_t)value;
}

static uint64_t peek(struct evaluation *run, uint64_t below_top)
{
	if (below_top < run->depth)
		return run->stack[run->depth - 1 - below_top];
	run->failed = true;
	return 0;
}

static uint64_t pop(struct evaluation *run)
{
	uint64_t value = peek(run, 0);
	run->depth -= run->depth > 0;
	return value;
}

static int64_t as_signed(const struct evaluation *run, uint64_t value)
{
	return run->state->architecture->word_size == 8 ? (int64_t)value : (int32_t)value;
}

static void push_register(struct evaluation *run, uint64_t number, uint64_t offset)
{
	uint64_t value = 0;
	run->failed |= !machine_get(run->state, number, &value);
	push(run, value + offset);
}

static void dereference(struct evaluation *run, uint64_t size)
{
	unsigned word_size = run->state->architecture->word_size;
	uint64_t value;
	if (!machine_read(run->state, pop(run), &value) || !size || size > word_size) {
		run->failed = true;
		return;
	}
	unsigned spare_bits = 8 * (word_size - size);
	push(run, run->state->stack.big_endian ? value >> spare_bits
					       : value & UINT64_MAX >> (64 - 8 * size));
}

static uint64_t combine(struct evaluation *run, uint8_t atom, uint64_t a, uint64_t b)
{
	int64_t signed_a = as_signed(run, a), signed_b = as_signed(run, b);
	switch (atom) {
	case DW_OP_plus:
		return a + b;
	case DW_OP_minus:
		return a - b;
	case DW_OP_mul:
		return a * b;
	case DW_OP_div:
		if (!b)
			break;
		return signed_b == -1 ? -a : (uint64_t)(signed_a / signed_b);
	case DW_OP_mod:
		if (!b)
			break;
		return a % b;
	case DW_OP_and:
		return a & b;
	case DW_OP_or:
		return a | b;
	case DW_OP_xor:
		return a ^ b;
	case DW_OP_shl:
		return b < 64 ? a << b : 0;
	case DW_OP_shr:
		return b < 64 ? a >> b : 0;
	case DW_OP_shra:
		return signed_a >> MIN(b, 63);
	case DW_OP_eq:
		return a == b;
	case DW_OP_ne:
		return a != b;
	case DW_OP_lt:
		return signed_a < signed_b;
	case DW_OP_le:
		return signed_a <= signed_b;
	case DW_OP_gt:
		return signed_a > signed_b;
	case DW_OP_ge:
		return signed_a >= signed_b;
	}
	run->failed = true;
	return 0;
}

/** Moves the top of the stack below the @count entries under it. */
static void sink_top(struct evaluation *run, size_t count)
{
	uint64_t top = peek(run, 0);
	peek(run, count);
	if (run->failed)
		return;
	uint64_t *bottom = &run->stack[run->depth - 1 - count];
	memmove(bottom + 1, bottom, count * sizeof(*bottom));
	*bottom = top;
}

static void execute(struct evaluation *run, const Dwarf_Op *op)
{
	switch (op->atom) {
	case DW_OP_lit0 ... DW_OP_lit31:
		push(run, op->atom - DW_OP_lit0);
		break;
	case DW_OP_const1u ... DW_OP_consts:
		push(run, op->number);
		break;
	case DW_OP_breg0 ... DW_OP_breg31:
		push_register(run, op->atom - DW_OP_breg0, op->number);
		break;
	case DW_OP_bregx:
		push_register(run, op->number, op->number2);
		break;
	case DW_OP_call_frame_cfa:
		push(run, run->cfa);
		break;
	case DW_OP_deref:
		dereference(run, run->state->architecture->word_size);
		break;
	case DW_OP_deref_size:
		dereference(run, op->number);
		break;
	case DW_OP_plus_uconst:
		push(run, pop(run) + op->number);
		break;
	case DW_OP_neg:
		push(run, -pop(run));
		break;
	case DW_OP_not:
		push(run, ~pop(run));
		break;
	case DW_OP_abs:
		if (as_signed(run, peek(run, 0)) < 0)
			push(run, -pop(run));
		break;
	case DW_OP_dup:
		push(run, peek(run, 0));
		break;
	case DW_OP_over:
		push(run, peek(run, 1));
		break;
	case DW_OP_pick:
		push(run, peek(run, op->number));
		break;
	case DW_OP_drop:
		pop(run);
		break;
	case DW_OP_swap:
		sink_top(run, 1);
		break;
	case DW_OP_rot:
		sink_top(run, 2);
		break;
	case DW_OP_nop:
		break;
	default: {
		uint64_t right = pop(run), left = pop(run);
		push(run, combine(run, op->atom, left, right));
	}
	}
}

/** The index at which a jump lands. Jumps count bytes from the end of their own three. */
static size_t jump_target(const Dwarf_Op *ops, size_t nr_ops, const Dwarf_Op *jump)
{
	uint64_t offset = jump->offset + 3 + (int16_t)jump->number;
	size_t index = 0;
	while (index < nr_ops && ops[index].offset != offset)
		index++;
	return index;
}

bool machine_evaluate(struct machine_state *state, const Dwarf_Op *ops, size_t nr_ops, uint64_t cfa,
		      uint64_t *result)
{
	struct evaluation run = { .state = state, .cfa = cfa };
	if (nr_ops > LIMIT_EXPRESSION_STEPS)
		return false;
	for (size_t next = 0, steps = 0; next < nr_ops && !run.failed; steps++) {
		const Dwarf_Op *op = &ops[next++];
		if (steps == LIMIT_EXPRESSION_STEPS)
			return false;
		if (op->atom != DW_OP_skip && op->atom != DW_OP_bra)
			execute(&run, op);
		else if (op->atom == DW_OP_skip || pop(&run))
			next = jump_target(ops, nr_ops, op);
	}
	*result = pop(&run);
	return !run.failed;
}
