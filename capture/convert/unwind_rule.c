#include "capture/convert/unwind_rule.h"

#include <dwarf.h>
#include <glib.h>
#include <stdlib.h>
#include <string.h>

static struct unwind_rule *assemble(const struct unwind_rule *head, const struct recipe *recipes)
{
	size_t size = head->nr_recipes * sizeof(*recipes);
	struct unwind_rule *rule = g_malloc(sizeof(*head) + size);
	*rule = *head;
	memcpy(rule->recipes, recipes, size);
	return rule;
}

/** Recognizes the forms in which libdw gives the rules that are not expressions. */
static struct recipe compile(const Dwarf_Op *ops, size_t nr_ops, bool in_memory)
{
	if (nr_ops > 1 && ops[nr_ops - 1].atom == DW_OP_stack_value) {
		in_memory = false;
		nr_ops--;
	}
	struct recipe recipe = { .in_memory = in_memory };
	if (nr_ops == 1 && (ops->atom == DW_OP_bregx || ops->atom == DW_OP_regx)) {
		recipe.base = MIN(ops->number, MAX_REGISTERS);
		recipe.offset = ops->atom == DW_OP_bregx ? ops->number2 : 0;
		recipe.in_memory &= ops->atom == DW_OP_bregx;
	} else if (ops->atom == DW_OP_call_frame_cfa &&
		   (nr_ops == 1 || (nr_ops == 2 && ops[1].atom == DW_OP_plus_uconst))) {
		recipe.base = BASE_CFA;
		recipe.offset = nr_ops == 2 ? ops[1].number : 0;
	} else {
		recipe.base = BASE_EXPRESSION;
		recipe.ops = ops;
		recipe.nr_ops = MIN(nr_ops, UINT16_MAX);
	}
	return recipe;
}

uint32_t unwind_rule_saved_depth(const struct unwind_rule *rule, unsigned number)
{
	for (unsigned i = 0; i < rule->nr_recipes; i++) {
		const struct recipe *recipe = &rule->recipes[i];
		if (recipe->target == number && recipe->base == BASE_CFA && recipe->in_memory &&
		    recipe->offset < 0 && recipe->offset > INT32_MIN)
			return -recipe->offset;
	}
	return 0;
}

static uint32_t find_frame_record(const struct unwind_rule *rule,
				  const struct architecture *architecture)
{
	uint32_t depth = unwind_rule_saved_depth(rule, architecture->fp);
	if (rule->kind != RULE_CALL || depth <= architecture->word_size ||
	    depth - architecture->word_size != unwind_rule_saved_depth(rule, rule->return_register))
		return 0;
	// On x86 any function may save the register for other uses. On arm64 the pair is the sign,
	// and the CFA goes on being counted from the stack pointer.
	bool points_there = architecture->link != NO_REGISTER ||
			    (rule->cfa.base == architecture->fp && rule->cfa.offset == depth);
	return points_there ? depth : 0;
}

static bool is_plain(const struct unwind_rule *rule, const struct architecture *architecture)
{
	for (unsigned i = 0; i < rule->nr_recipes; i++) {
		unsigned target = rule->recipes[i].target;
		if (target == architecture->sp ||
		    (target == architecture->fp && !unwind_rule_saved_depth(rule, target)))
			return false;
	}
	return rule->kind == RULE_CALL && !rule->cfa.in_memory &&
	       (rule->cfa.base == architecture->sp || rule->cfa.base == architecture->fp) &&
	       unwind_rule_saved_depth(rule, rule->return_register);
}

static struct unwind_rule *from_frame(Dwarf_Frame *frame, const struct architecture *architecture)
{
	bool is_signal;
	int return_register = dwarf_frame_info(frame, NULL, NULL, &is_signal);
	Dwarf_Op *ops, scratch[3];
	size_t nr_ops;
	if (return_register < 0 || return_register >= architecture->nr_registers ||
	    dwarf_frame_cfa(frame, &ops, &nr_ops) || !nr_ops)
		return NULL;

	struct unwind_rule head = {
		.kind = is_signal ? RULE_SIGNAL : RULE_CALL,
		.return_register = return_register,
		.cfa = compile(ops, nr_ops, false),
	};
	struct recipe recipes[MAX_REGISTERS];
	for (int number = 0; number < architecture->nr_registers; number++) {
		if (dwarf_frame_register(frame, number, scratch, &ops, &nr_ops))
			return NULL;
		// libdw calls some callee-saved registers undefined when they are merely not
		// mentioned, so "undefined" counts for the return address alone.
		if (!nr_ops && ops && number == return_register)
			return unwind_rule_bare(RULE_OUTERMOST);
		if (!nr_ops)
			continue;
		struct recipe recipe = compile(ops, nr_ops, true);
		recipe.target = number;
		bool is_implied = number == architecture->sp && recipe.base == BASE_CFA &&
				  !recipe.offset && !recipe.in_memory;
		if (!is_implied)
			recipes[head.nr_recipes++] = recipe;
	}
	struct unwind_rule *rule = assemble(&head, recipes);
	rule->frame_record = find_frame_record(rule, architecture);
	rule->is_plain = is_plain(rule, architecture);
	return rule;
}

struct unwind_rule *unwind_rule_from_cfi(Dwarf_CFI *cfi, uint64_t address,
					 const struct architecture *architecture)
{
	Dwarf_Frame *frame;
	if (!cfi || dwarf_cfi_addrframe(cfi, address, &frame))
		return NULL;
	struct unwind_rule *rule = from_frame(frame, architecture);
	free(frame);
	return rule;
}

struct unwind_rule *unwind_rule_for_stub(const struct architecture *architecture)
{
	bool on_stack = architecture->link == NO_REGISTER;
	struct unwind_rule head = {
		.kind = RULE_CALL,
		.return_register = on_stack ? architecture->pc : architecture->link,
		.nr_recipes = on_stack,
		.cfa = { .base = architecture->sp,
			 .offset = on_stack ? architecture->word_size : 0 },
	};
	struct recipe pop = { architecture->pc, architecture->sp, .in_memory = true };
	return assemble(&head, &pop);
}

struct unwind_rule *unwind_rule_for_sigreturn(const struct architecture *architecture)
{
	struct unwind_rule head = {
		.kind = RULE_SIGNAL,
		.return_register = architecture->pc,
		.nr_recipes = architecture->nr_registers,
		.cfa = { .base = architecture->sp, .offset = architecture->sigreturn_registers },
	};
	struct recipe recipes[MAX_REGISTERS];
	for (unsigned i = 0; i < head.nr_recipes; i++)
		recipes[i] = (struct recipe){ i, BASE_CFA, .in_memory = true,
					      .offset = i * architecture->word_size };
	return assemble(&head, recipes);
}

struct unwind_rule *unwind_rule_bare(enum rule_kind kind)
{
	return g_memdup2(&(struct unwind_rule){ .kind = kind }, sizeof(struct unwind_rule));
}
