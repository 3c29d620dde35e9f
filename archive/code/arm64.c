#include "archive/code/decode.h"

#define LINK 30
#define SP 31 // in other places the same number means a register that is always zero

static uint32_t field(uint32_t word, unsigned lowest, unsigned width)
{
	return word >> lowest & ((1u << width) - 1);
}

static int32_t signed_field(uint32_t word, unsigned lowest, unsigned width)
{
	return (int32_t)(word << (32 - lowest - width)) >> (32 - width);
}

static void clobber_or_sp(struct instruction *out, unsigned number)
{
	out->clobbers |= (uint64_t)1 << number;
}

static void clobber(struct instruction *out, unsigned number)
{
	if (number != SP)
		clobber_or_sp(out, number);
}

static void decode_register_branch(uint32_t word, struct instruction *out)
{
	unsigned number = field(word, 5, 5);
	switch (field(word, 21, 3)) {
	case 0: // linkers and tail calls have x16 and x17 to themselves
		out->flow = number == 16 || number == 17 ? FLOW_LINKED_JUMP : FLOW_INDIRECT_JUMP;
		break;
	case 1:
		out->flow = FLOW_INDIRECT_CALL;
		break;
	case 2:
		out->flow = FLOW_RETURN;
		out->return_register = MIN(number, LINK); // retaa names none
		break;
	default:
		out->flow = FLOW_TRAP;
	}
}

static void decode_control(uint32_t word, struct instruction *out)
{
	int64_t distance = 0;
	if ((word & 0x7c000000) == 0x14000000) {
		out->flow = word >> 31 ? FLOW_CALL : FLOW_JUMP;
		distance = signed_field(word, 0, 26);
	} else if (word >> 24 == 0x54 || (word & 0x7e000000) == 0x34000000) {
		out->flow = FLOW_BRANCH;
		distance = signed_field(word, 5, 19);
	} else if ((word & 0x7e000000) == 0x36000000) {
		out->flow = FLOW_BRANCH;
		distance = signed_field(word, 5, 14);
	} else if ((word & 0xfe000000) == 0xd6000000) {
		decode_register_branch(word, out);
	} else if ((word & 0xffe0001f) == 0xd4000001) {
		out->flow = FLOW_SYSTEM_CALL;
		clobber(out, 0);
	} else if (word >> 24 != 0xd5) {
		out->flow = FLOW_TRAP;
	} else if (field(word, 21, 1)) { // mrs
		clobber(out, field(word, 0, 5));
	}
	out->target += distance * 4;
	out->is_padding = word == 0xd503201f;
	// bti c, paciasp, pacibsp
	out->is_entry = word == 0xd503245f || word == 0xd503233f || word == 0xd503237f;
}

static void decode_with_immediate(uint32_t word, struct instruction *out)
{
	unsigned subject = field(word, 0, 5), kind = field(word, 23, 3), how = field(word, 29, 2);
	bool is_wide = word >> 31, sets_flags = kind == 4 ? how == 3 : how & 1;
	if (kind == 2 && is_wide && !sets_flags) {
		int32_t amount = field(word, 10, 12) << 12 * field(word, 22, 1);
		instruction_add(out, EFFECT_SET, subject, field(word, 5, 5),
				how ? -amount : amount);
	} else if (kind == 5 && how == 2 && !field(word, 21, 2) && subject != SP) { // movz
		instruction_add(out, EFFECT_SET, subject, NO_REGISTER, field(word, 5, 16));
	} else if (kind >= 2 && kind <= 4 && !sets_flags) {
		clobber_or_sp(out, subject);
	} else {
		clobber(out, subject);
	}
}

static void decode_with_registers(uint32_t word, struct instruction *out)
{
	unsigned subject = field(word, 0, 5), other = field(word, 16, 5);
	bool only_sets_flags = (word & 0x1fe00000) == 0x1a400000 ||
			       ((word & 0x1fe00000) == 0x1a000000 && field(word, 10, 6));
	if ((word & 0xffe0ffe0) == 0xaa0003e0 && subject != SP && other != SP) { // mov
		instruction_add(out, EFFECT_SET, subject, other, 0);
	} else if ((word & 0xbfe0fc00) == 0x8b206000 && other != SP) { // as for a large frame
		instruction_add(out, field(word, 30, 1) ? EFFECT_SUBTRACT : EFFECT_ADD, subject,
				field(word, 5, 5), 0);
		out->effects[0].other = other;
	} else if ((word & 0x3f200000) == 0x0b200000) {
		clobber_or_sp(out, subject);
	} else if (!only_sets_flags) {
		clobber(out, subject);
	}
}

struct transfer {
	bool is_load, is_vector, is_word;
	unsigned base;
};

static void transfer(struct instruction *out, struct transfer how, unsigned subject, int32_t offset)
{
	if (how.is_vector)
		return;
	if (how.is_word && subject != SP)
		instruction_add(out, how.is_load ? EFFECT_LOAD : EFFECT_STORE, subject, how.base,
				offset);
	else if (how.is_load)
		clobber(out, subject);
}

// The two bits that say how the base is updated: 1 is after the transfer, and 3 before.
#define AFTERWARDS 1

static void decode_pair(uint32_t word, struct transfer how, struct instruction *out)
{
	unsigned size = word >> 30, update = field(word, 23, 2);
	how.is_load = field(word, 22, 1);
	how.is_word = size == 2;
	int scale = how.is_vector ? 4 << size : how.is_word ? 8 : size && !how.is_load ? 16 : 4;
	int32_t amount = signed_field(word, 15, 7) * scale;
	int32_t offset = update == AFTERWARDS ? 0 : amount;
	unsigned subjects[] = { field(word, 0, 5), field(word, 10, 5) };
	unsigned first = subjects[0] == how.base; // the base is overwritten last
	transfer(out, how, subjects[first], offset + 8 * (int)first);
	transfer(out, how, subjects[!first], offset + 8 * !first);
	if (update & 1)
		instruction_add(out, EFFECT_SET, how.base, how.base, amount);
}

static void decode_single(uint32_t word, struct transfer how, struct instruction *out)
{
	unsigned size = word >> 30, kind = field(word, 22, 2), update = field(word, 10, 2);
	unsigned subject = field(word, 0, 5);
	bool is_prefetch = size == 3 && kind == 2;
	how.is_load = kind && !is_prefetch;
	how.is_word = size == 3 && kind < 2;
	if (field(word, 24, 1)) {
		transfer(out, how, subject, field(word, 10, 12) << size);
	} else if (!field(word, 21, 1)) {
		int32_t amount = signed_field(word, 12, 9);
		transfer(out, how, subject, update == AFTERWARDS ? 0 : amount);
		if (update & 1)
			instruction_add(out, EFFECT_SET, how.base, how.base, amount);
	} else if (!how.is_vector && (how.is_load || update != 2)) { // by an index, or atomic
		clobber(out, subject);
	}
}

static void decode_exclusive(uint32_t word, struct instruction *out)
{
	bool is_ordered = field(word, 23, 1), is_pair = field(word, 21, 1);
	unsigned status = field(word, 16, 5);
	if (is_pair && (is_ordered || !(word >> 31))) { // cas, casp
		clobber(out, status);
		clobber(out, status | !is_ordered);
	} else if (field(word, 22, 1)) {
		clobber(out, field(word, 0, 5));
		clobber(out, field(word, 10, 5));
	} else {
		clobber(out, status);
	}
}

/** ld1 and its kin, with which codecs save and restore vector registers on the stack. */
static void decode_structures(uint32_t word, unsigned base, struct instruction *out)
{
	static const uint8_t counts[16] = { 4, 0, 4, 0, 3, 0, 3, 1, 2, 0, 2 };
	if (!field(word, 23, 1))
		return;
	if (field(word, 24, 1) || field(word, 16, 5) != SP)
		clobber_or_sp(out, base);
	else
		instruction_add(out, EFFECT_SET, base, base,
				counts[field(word, 12, 4)] * (8 << field(word, 30, 1)));
}

static void decode_memory(uint32_t word, struct instruction *out)
{
	struct transfer how = { .is_vector = field(word, 26, 1), .base = field(word, 5, 5) };
	bool is_literal = (word & 0x3f000000) == 0x18000000 && word >> 30 != 3;
	bool is_acquire = (word & 0x3f200c00) == 0x19000000 && field(word, 22, 2);
	bool is_tag_load = (word & 0xff600c00) == 0xd9600000;
	if (field(word, 28, 2) == 2)
		decode_pair(word, how, out);
	else if (field(word, 28, 2) == 3)
		decode_single(word, how, out);
	else if ((word & 0x3f000000) == 0x08000000)
		decode_exclusive(word, out);
	else if ((word & 0xbe000000) == 0x0c000000)
		decode_structures(word, how.base, out);
	else if ((word & 0xff200400) == 0xd9200400) // stg, with an update
		instruction_add(out, EFFECT_SET, how.base, how.base,
				signed_field(word, 12, 9) * 16);
	else if (is_literal || is_acquire || is_tag_load)
		clobber(out, field(word, 0, 5));
}

/** Few vector and floating-point instructions write a general register. */
static void decode_vector(uint32_t word, struct instruction *out)
{
	unsigned kind = field(word, 16, 3);
	bool converts = (word & 0x7f20fc00) == 0x1e200000 || (word & 0x7f200000) == 0x1e000000;
	bool extracts = (word & 0xbfe0ec00) == 0x0e002c00;
	bool counts = (word & 0xff20e000) == 0x0420e000 || (word & 0xfffff800) == 0x04bf5000 ||
		      (word & 0xff3fc000) == 0x25208000;
	if ((word & 0xffa0f800) == 0x04205000) // addvl, addpl
		clobber_or_sp(out, field(word, 0, 5));
	else if ((converts && kind != 2 && kind != 3 && kind != 7) || extracts || counts)
		clobber(out, field(word, 0, 5));
}

bool arm64_decode(struct cursor in, uint64_t address, struct instruction *out)
{
	in.big_endian = false; // whatever the order of data
	uint32_t word = cursor_u32(&in);
	*out = (struct instruction){ .size = 4, .return_register = LINK, .target = address };
	if (!(word >> 16))
		out->flow = FLOW_TRAP;
	else if ((word & 0x1c000000) == 0x14000000)
		decode_control(word, out);
	else if ((word & 0x1c000000) == 0x10000000)
		decode_with_immediate(word, out);
	else if ((word & 0x0e000000) == 0x0a000000)
		decode_with_registers(word, out);
	else if ((word & 0x0a000000) == 0x08000000)
		decode_memory(word, out);
	else
		decode_vector(word, out);
	return !cursor_failed(&in) && address % 4 == 0;
}
