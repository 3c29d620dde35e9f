#include "capture/unwind/jit_frames.h"

#include <dwarf.h>

#include "archive/elf/eh_frame.h"

#define MAX_REMEMBERED 8

struct row {
	struct recipe cfa;
	uint64_t changed; // a bit for each register that has a recipe
	struct recipe recipes[MAX_REGISTERS];
};

struct machine {
	struct eh_common common;
	uint64_t location;
	struct row row, initial, remembered[MAX_REMEMBERED];
	unsigned nr_remembered;
};

/** A recipe whose base is its own register leaves that unchanged. */
static void set_recipe(struct row *row, uint64_t number, struct recipe recipe)
{
	if (number >= MAX_REGISTERS)
		return;
	recipe.target = number;
	row->recipes[number] = recipe;
	row->changed &= ~((uint64_t)1 << number);
	row->changed |= (uint64_t)(recipe.base != number) << number;
}

static void set_saved(struct machine *machine, uint64_t number, uint64_t factored)
{
	set_recipe(&machine->row, number,
		   (struct recipe){ .base = BASE_CFA,
				    .in_memory = true,
				    .offset = factored * machine->common.data_factor });
}

static void restore(struct machine *machine, uint64_t number)
{
	bool had_recipe = number < MAX_REGISTERS && machine->initial.changed >> number & 1;
	set_recipe(&machine->row, number,
		   had_recipe ? machine->initial.recipes[number]
			      : (struct recipe){ .base = number });
}

static uint8_t read_register(struct cursor *in)
{
	uint64_t number = cursor_varint(in);
	return MIN(number, BASE_LOST);
}

static void execute_on_register(struct machine *machine, uint8_t opcode, struct cursor *in)
{
	struct row *row = &machine->row;
	uint8_t number = read_register(in);
	switch (opcode) {
	case DW_CFA_offset_extended:
		set_saved(machine, number, cursor_varint(in));
		break;
	case DW_CFA_offset_extended_sf:
		set_saved(machine, number, eh_read_signed(in));
		break;
	case DW_CFA_restore_extended:
		restore(machine, number);
		break;
	case DW_CFA_undefined:
		set_recipe(row, number, (struct recipe){ .base = BASE_LOST });
		break;
	case DW_CFA_same_value:
		set_recipe(row, number, (struct recipe){ .base = number });
		break;
	case DW_CFA_register:
		set_recipe(row, number, (struct recipe){ .base = read_register(in) });
		break;
	case DW_CFA_def_cfa:
		row->cfa = (struct recipe){ .base = number, .offset = cursor_varint(in) };
		break;
	case DW_CFA_def_cfa_sf:
		row->cfa.base = number;
		row->cfa.offset = eh_read_signed(in) * machine->common.data_factor;
		break;
	case DW_CFA_def_cfa_register:
		row->cfa.base = number;
		break;
	default:
		cursor_fail(in);
	}
}

static void execute(struct machine *machine, struct cursor *in)
{
	uint8_t opcode = cursor_u8(in), operand = opcode & 0x3f;
	uint64_t advance = 0;
	switch (opcode & 0xc0 ?: opcode) {
	case DW_CFA_advance_loc:
		advance = operand;
		break;
	case DW_CFA_advance_loc1:
		advance = cursor_u8(in);
		break;
	case DW_CFA_advance_loc2:
		advance = cursor_u16(in);
		break;
	case DW_CFA_advance_loc4:
		advance = cursor_u32(in);
		break;
	case DW_CFA_offset:
		set_saved(machine, operand, cursor_varint(in));
		break;
	case DW_CFA_restore:
		restore(machine, operand);
		break;
	case DW_CFA_def_cfa_offset:
		machine->row.cfa.offset = cursor_varint(in);
		break;
	case DW_CFA_def_cfa_offset_sf:
		machine->row.cfa.offset = eh_read_signed(in) * machine->common.data_factor;
		break;
	case DW_CFA_remember_state:
		if (machine->nr_remembered < MAX_REMEMBERED)
			machine->remembered[machine->nr_remembered++] = machine->row;
		else
			cursor_fail(in);
		break;
	case DW_CFA_restore_state:
		if (machine->nr_remembered)
			machine->row = machine->remembered[--machine->nr_remembered];
		else
			cursor_fail(in);
		break;
	case DW_CFA_nop:
	case DW_CFA_AARCH64_negate_ra_state:
		break;
	default:
		execute_on_register(machine, opcode, in);
	}
	machine->location += advance * machine->common.code_factor;
}

static struct unwind_rule *run(const struct eh_common *common, struct cursor program,
			       uint64_t offset, const struct architecture *architecture)
{
	struct machine machine = { *common, .row.cfa.base = BASE_LOST };
	while (!cursor_at_end(&machine.common.program))
		execute(&machine, &machine.common.program);
	machine.initial = machine.row;
	while (!cursor_at_end(&program) && machine.location <= offset)
		execute(&machine, &program);
	if (cursor_failed(&program) || cursor_failed(&machine.common.program) ||
	    common->return_register >= architecture->nr_registers)
		return NULL;

	struct unwind_rule head = { RULE_CALL, common->return_register, .cfa = machine.row.cfa };
	struct recipe recipes[MAX_REGISTERS];
	for (unsigned i = 0; i < architecture->nr_registers; i++)
		if (machine.row.changed >> i & 1)
			recipes[head.nr_recipes++] = machine.row.recipes[i];
	return unwind_rule_new(&head, recipes, architecture);
}

struct unwind_rule *jit_frames_rule(struct cursor eh_frame, uint64_t code_size, uint64_t offset,
				    const struct architecture *architecture)
{
	unsigned word_size = architecture->word_size;
	for (struct cursor in = eh_frame; !cursor_at_end(&in);) {
		uint32_t size = cursor_u32(&in);
		size_t position = cursor_offset(&in);
		struct cursor entry = cursor_take(&in, size);
		uint32_t back = cursor_u32(&entry);
		struct eh_common common;
		if (!back || back > position ||
		    !eh_read_common(cursor_slice(&eh_frame, position - back, back), word_size,
				    &common) ||
		    common.is_special)
			continue;
		// The table is written as if it lay behind the code, at a multiple of 8. Runtimes
		// that get this wrong describe one function, from its start.
		uint64_t start = (code_size + 7) / 8 * 8 + position + 4 +
				 eh_read_number(&entry, common.address_encoding, word_size);
		if (start >= code_size)
			start = 0;
		uint64_t length = eh_read_number(&entry, common.address_encoding, word_size);
		cursor_bytes(&entry, common.has_augmentation ? cursor_varint(&entry) : 0);
		if (offset >= start && offset - start < length && !cursor_failed(&entry))
			return run(&common, entry, offset - start, architecture);
	}
	return NULL;
}
