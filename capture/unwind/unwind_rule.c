#include "capture/unwind/unwind_rule.h"

#include <dwarf.h>
#include <glib.h>
#include <stdlib.h>
#include <string.h>

#include "base/hash.h"
#include "base/varint.h"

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
		recipe.base = MIN(ops->number, BASE_LOST);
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

struct unwind_rule *unwind_rule_new(const struct unwind_rule *head, const struct recipe *recipes,
				    const struct architecture *architecture)
{
	struct unwind_rule *rule = assemble(head, recipes);
	rule->frame_record = find_frame_record(rule, architecture);
	rule->is_plain = is_plain(rule, architecture);
	return rule;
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
	return unwind_rule_new(&head, recipes, architecture);
}

struct unwind_rule *unwind_rule_from_cfi(Dwarf_CFI *cfi, struct rule_query *query)
{
	Dwarf_Frame *frame;
	if (!cfi || dwarf_cfi_addrframe(cfi, query->address, &frame))
		return NULL;
	// The start that libdw gives is too early after a DW_CFA_restore_state.
	dwarf_frame_info(frame, NULL, &query->end, NULL);
	struct unwind_rule *rule = from_frame(frame, query->architecture);
	free(frame);
	return rule;
}

static void encode_recipe(const struct recipe *recipe, GByteArray *out)
{
	g_byte_array_append(out, (uint8_t[]){ recipe->target, recipe->base, recipe->in_memory }, 3);
	if (recipe->base != BASE_EXPRESSION) {
		varint_append(out, recipe->offset);
		varint_append(out, (uint32_t)recipe->addend);
		return;
	}
	varint_append(out, recipe->nr_ops);
	for (uint32_t i = 0; i < recipe->nr_ops; i++) {
		const Dwarf_Op *op = &recipe->ops[i];
		g_byte_array_append(out, &op->atom, 1);
		varint_append(out, op->number);
		varint_append(out, op->number2);
		varint_append(out, op->offset);
	}
}

void unwind_rule_encode(const struct unwind_rule *rule, GByteArray *out)
{
	g_byte_array_append(out, (uint8_t[]){ rule->kind, rule->return_register, rule->nr_recipes },
			    3);
	encode_recipe(&rule->cfa, out);
	for (unsigned i = 0; i < rule->nr_recipes; i++)
		encode_recipe(&rule->recipes[i], out);
}

GHashTable *unwind_expressions_new(void)
{
	return g_hash_table_new_full(hash_gbytes, g_bytes_equal, (GDestroyNotify)g_bytes_unref,
				     NULL);
}

static const Dwarf_Op *decode_ops(struct cursor *in, uint32_t count, GHashTable *expressions)
{
	Dwarf_Op *ops = g_new0(Dwarf_Op, count);
	for (uint32_t i = 0; i < count; i++) {
		ops[i].atom = cursor_u8(in);
		ops[i].number = cursor_varint(in);
		ops[i].number2 = cursor_varint(in);
		ops[i].offset = cursor_varint(in);
	}
	g_autoptr(GBytes) bytes = g_bytes_new_take(ops, count * sizeof(*ops));
	if (!g_hash_table_contains(expressions, bytes))
		g_hash_table_add(expressions, g_bytes_ref(bytes));
	return g_bytes_get_data(g_hash_table_lookup(expressions, bytes), NULL);
}

static struct recipe decode_recipe(struct cursor *in, GHashTable *expressions)
{
	struct recipe recipe = { .target = cursor_u8(in) };
	recipe.base = cursor_u8(in);
	recipe.in_memory = cursor_u8(in) != 0;
	uint64_t number = cursor_varint(in);
	if (recipe.base != BASE_EXPRESSION) {
		recipe.offset = number;
		recipe.addend = cursor_varint32(in);
	} else if (expressions && number <= MIN(cursor_left(in), UINT16_MAX)) {
		recipe.nr_ops = number;
		recipe.ops = decode_ops(in, number, expressions);
	} else {
		cursor_fail(in);
	}
	return recipe;
}

struct unwind_rule *unwind_rule_decode(struct cursor *in, const struct architecture *architecture,
				       GHashTable *expressions)
{
	struct unwind_rule head = { .kind = cursor_u8(in) };
	head.return_register = cursor_u8(in);
	head.nr_recipes = cursor_u8(in);
	if (head.kind < RULE_CALL || head.kind > RULE_OUTERMOST ||
	    head.return_register >= architecture->nr_registers ||
	    head.nr_recipes > architecture->nr_registers)
		return NULL;
	head.cfa = decode_recipe(in, expressions);
	struct recipe recipes[MAX_REGISTERS];
	for (unsigned i = 0; i < head.nr_recipes; i++) {
		recipes[i] = decode_recipe(in, expressions);
		if (recipes[i].target >= architecture->nr_registers ||
		    (i && recipes[i].target <= recipes[i - 1].target))
			return NULL;
	}
	return cursor_failed(in) ? NULL : unwind_rule_new(&head, recipes, architecture);
}

struct unwind_rule *unwind_rule_for_stub(const struct architecture *architecture)
{
	bool on_stack = architecture->link == NO_REGISTER;
	struct unwind_rule head = {
		.kind = RULE_CALL,
		.return_register = unwind_return_register(architecture),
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
	for (unsigned i = 0; i < head.nr_recipes; i++) {
		uint8_t number =
			architecture->sigreturn_order ? architecture->sigreturn_order[i] : i;
		recipes[number] = (struct recipe){ number, BASE_CFA, .in_memory = true,
						   .offset = i * architecture->word_size };
	}
	return assemble(&head, recipes);
}

struct unwind_rule *unwind_rule_bare(enum rule_kind kind)
{
	return g_memdup2(&(struct unwind_rule){ .kind = kind }, sizeof(struct unwind_rule));
}
