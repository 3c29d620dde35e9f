// Lengths follow from the encoding alone, so vector instructions of any extension are passed over
// without being known by name.
#include "archive/code/decode.h"

enum {
	AX,
	CX,
	DX,
	BX,
	SP,
	BP,
	SI,
	DI,
	R11 = 11
};
enum {
	MAP_PLAIN,
	MAP_0F,
	MAP_0F38,
	MAP_0F3A,
	MAP_XOP8 = 8,
	MAP_XOP9,
	MAP_XOPA
};

// What follows each opcode. m: a ModRM byte. b, w, z, v: an immediate of one byte, of two, of the
// operand's size up to four, or of all its size. B, Z: m and then b or z. r: a 32-bit distance.
// o: an address. e: w and b. f: z and w. g: m, and an immediate for `test`. p: it is a prefix.
// x: it is invalid.
static const char operands[2][257] = {
	"mmmmbz..mmmmbz.x"
	"mmmmbz..mmmmbz.."
	"mmmmbzp.mmmmbzp."
	"mmmmbzp.mmmmbzp."
	"................"
	"................"
	"..mmppppzZbB...."
	"bbbbbbbbbbbbbbbb"
	"BZBBmmmmmmmmmmmm"
	"..........f....."
	"oooo....bz......"
	"bbbbbbbbvvvvvvvv"
	"BBw.mmBZe.w..b.."
	"mmmmbbx.mmmmmmmm"
	"bbbbbbbbrrfb...."
	"p.pp..gg......mm",

	"mmmmx.....x.xm.B"
	"mmmmmmmmmmmmmmmm"
	"mmmmxxxxmmmmmmmm"
	"......x.xxxxxxxx"
	"mmmmmmmmmmmmmmmm"
	"mmmmmmmmmmmmmmmm"
	"mmmmmmmmmmmmmmmm"
	"BBBBmmm.mmmmmmmm"
	"rrrrrrrrrrrrrrrr"
	"mmmmmmmmmmmmmmmm"
	"...mBmmm...mBmmm"
	"mmmmmmmmmmBmmmmm"
	"mmBmBBBm........"
	"mmmmmmmmmmmmmmmm"
	"mmmmmmmmmmmmmmmm"
	"mmmmmmmmmmmmmmmm",
};

// Which general registers each opcode writes. r, m: the one in that field of the ModRM byte.
// x: both. o: the one in the opcode. In capitals: a byte of it. a: ax. c: cx. d: ax and dx.
// s: those of a string instruction. i: those of cpuid. ?: it depends, see written_by_variant().
static const char written[2][257] = {
	"MmRraa..MmRraa.."
	"MmRraa..MmRraa.."
	"MmRraa.aMmRraa.a"
	"MmRraa.a.......a"
	"oooooooooooooooo"
	"........oooooooo"
	"...r.....r.rssss"
	"................"
	"????..XxMmRrmr.m"
	"????????ad.....a"
	"aa..ssss..ssssss"
	"OOOOOOOOoooooooo"
	"Mm..rrMm........"
	"MmMmaa.a........"
	"ccc.aa......aa.."
	"......??......??",

	"?drr............"
	"..............?."
	"mm..........??.."
	".ddd............"
	"????????????????"
	"r..............."
	"................"
	"........??....?."
	"................"
	"????????????????"
	"..i.mm.....mmm?r"
	"Mmrmrrrrr.?mrrrr"
	"Xx...r.?oooooooo"
	".......r........"
	"................"
	"................",
};

static const uint8_t invalid_in_64_bits[] = { 0x06, 0x07, 0x0e, 0x16, 0x17, 0x1e, 0x1f,
					      0x27, 0x2f, 0x37, 0x3f, 0x60, 0x61, 0x82,
					      0x9a, 0xce, 0xd4, 0xd5, 0xea };

/** An instruction, taken apart. Registers have the processor's numbers. */
struct fields {
	bool is_64_bit;
	bool has_short_operand, has_short_address, has_segment, has_rex, is_wide, is_vector;
	uint8_t repeat; // the prefix 0xf2 or 0xf3, which also selects among vector instructions
	uint8_t map, opcode;
	uint8_t high_reg, high_index, high_base; // 8 or 0
	uint8_t variant, reg, rm, second;	 // the variant is reg without its high bit
	bool is_register;			 // rm is one, and not memory
	bool is_fixed_address;
	uint8_t base; // of memory at base + displacement, or NO_REGISTER
	int32_t displacement;
	int64_t immediate;
};

static int64_t read_signed(struct cursor *in, unsigned size)
{
	return size == 1   ? (int8_t)cursor_u8(in)
	       : size == 2 ? (int16_t)cursor_u16(in)
	       : size == 4 ? (int32_t)cursor_u32(in)
			   : (int64_t)cursor_u64(in);
}

static void set_extensions(struct fields *fields, unsigned rxb)
{
	rxb = fields->is_64_bit ? rxb : 0;
	fields->high_reg = (rxb & 4) << 1;
	fields->high_index = (rxb & 2) << 2;
	fields->high_base = (rxb & 1) << 3;
}

/** Returns the first byte that is no prefix. */
static uint8_t read_prefixes(struct cursor *in, struct fields *fields)
{
	for (unsigned rex = 0;;) {
		uint8_t byte = cursor_u8(in);
		if (fields->is_64_bit && byte >> 4 == 4) {
			rex = byte;
			continue;
		}
		if (operands[MAP_PLAIN][byte] != 'p') {
			fields->has_rex = rex;
			fields->is_wide = rex & 8;
			set_extensions(fields, rex);
			return byte;
		}
		rex = 0;
		fields->has_short_operand |= byte == 0x66;
		fields->has_short_address |= byte == 0x67;
		fields->has_segment |= byte == 0x64 || byte == 0x65;
		if (byte == 0xf2 || byte == 0xf3)
			fields->repeat = byte;
	}
}

/** Reads the rest of a VEX, EVEX or XOP prefix, if @first begins one. */
static bool read_vector_prefix(struct cursor *in, uint8_t first, struct fields *fields)
{
	uint8_t next = cursor_at_end(in) ? 0 : *in->at;
	bool is_vex = first == 0xc4 || first == 0xc5 || first == 0x62;
	if (is_vex ? !fields->is_64_bit && next < 0xc0 : first != 0x8f || (next & 31) < MAP_XOP8)
		return false;
	cursor_u8(in);
	uint8_t last = first == 0xc5 ? next & 0x7f : cursor_u8(in);
	set_extensions(fields, ~next >> 5 & (first == 0xc5 ? 4 : 7));
	fields->map = first == 0xc5 ? MAP_0F : next & (first == 0x62 ? 7 : 31);
	fields->second = ~last >> 3 & (fields->is_64_bit ? 15 : 7);
	fields->repeat = (uint8_t[]){ 0, 0, 0xf3, 0xf2 }[last & 3];
	fields->is_vector = true;
	if (first == 0x62)
		cursor_u8(in);
	if (fields->map == MAP_PLAIN)
		cursor_fail(in);
	return true;
}

/** Returns the opcode's letter, as in operands[]. */
static char read_opcode(struct cursor *in, struct fields *fields)
{
	uint8_t byte = read_prefixes(in, fields);
	if (read_vector_prefix(in, byte, fields)) {
		byte = cursor_u8(in);
	} else if (byte == 0x0f) {
		byte = cursor_u8(in);
		fields->map = byte == 0x38 ? MAP_0F38 : byte == 0x3a ? MAP_0F3A : MAP_0F;
		byte = fields->map == MAP_0F ? byte : cursor_u8(in);
	} else if (fields->is_64_bit &&
		   memchr(invalid_in_64_bits, byte, sizeof(invalid_in_64_bits))) {
		return 'x';
	}
	fields->opcode = byte;
	switch (fields->map) {
	case MAP_PLAIN:
	case MAP_0F:
		return operands[fields->map][byte];
	case MAP_0F38:
	case 5: // half precision
	case 6:
	case MAP_XOP9:
		return 'm';
	case MAP_0F3A:
	case MAP_XOP8:
		return 'B';
	default:
		return fields->map == MAP_XOPA ? 'Z' : 'x';
	}
}

static void read_modrm(struct cursor *in, struct fields *fields)
{
	uint8_t byte = cursor_u8(in), mode = byte >> 6, low = byte & 7;
	fields->variant = byte >> 3 & 7;
	fields->reg = fields->variant | fields->high_reg;
	fields->rm = low | fields->high_base;
	// Moves of control and debug registers ignore the mode.
	fields->is_register = mode == 3 || (fields->map == MAP_0F && fields->opcode >> 2 == 8);
	if (fields->is_register)
		return;
	if (fields->has_short_address && !fields->is_64_bit) {
		cursor_bytes(in, !mode && low == 6 ? 2 : mode);
		return;
	}
	bool has_index = false;
	fields->is_fixed_address = !mode && low == BP;
	if (low == SP) {
		uint8_t scaled = cursor_u8(in);
		has_index = ((scaled >> 3 & 7) | fields->high_index) != SP;
		low = scaled & 7;
	}
	bool has_base = mode || low != BP;
	if (mode || !has_base)
		fields->displacement = read_signed(in, mode == 1 ? 1 : 4);
	if (has_base && !has_index && !fields->has_segment && !fields->has_short_address)
		fields->base = low | fields->high_base;
}

static unsigned immediate_size(const struct fields *fields, char form)
{
	unsigned operand = fields->has_short_operand && !fields->is_wide ? 2 : 4;
	switch (form) {
	case 'b':
	case 'B':
		return 1;
	case 'w':
	case 'e':
		return 2;
	case 'z':
	case 'Z':
	case 'f':
		return operand;
	case 'r':
		return fields->is_64_bit ? 4 : operand;
	case 'v':
		return fields->is_wide ? 8 : operand;
	case 'o':
		return (fields->is_64_bit ? 8 : 4) >> fields->has_short_address;
	case 'g':
		return fields->variant > 1 ? 0 : fields->opcode & 1 ? operand : 1;
	default:
		return 0;
	}
}

static bool read_fields(struct cursor *in, struct fields *fields)
{
	char form = read_opcode(in, fields);
	if (form == 'm' || form == 'B' || form == 'Z' || form == 'g')
		read_modrm(in, fields);
	unsigned size = immediate_size(fields, form);
	if (size)
		fields->immediate = read_signed(in, size);
	cursor_bytes(in, form == 'e' ? 1 : form == 'f' ? 2 : 0);
	return form != 'x' && !cursor_failed(in);
}

static unsigned dwarf_number(const struct fields *fields, unsigned number)
{
	static const uint8_t of_64_bits[] = { 0, 2, 1, 3, 7, 6, 4, 5 };
	return fields->is_64_bit && number < 8 ? of_64_bits[number] : number;
}

static uint64_t bit(const struct fields *fields, unsigned number)
{
	return (uint64_t)1 << dwarf_number(fields, number);
}

static char written_by_plain_variant(const struct fields *fields)
{
	char operand = fields->opcode & 1 ? 'm' : 'M';
	switch (fields->opcode) {
	case 0x80 ... 0x83:
		return fields->variant == 7 ? '.' : operand; // cmp
	case 0x90 ... 0x97:
		return fields->opcode == 0x90 && !fields->high_base ? '.' : 'e';
	case 0xf6:
	case 0xf7:
		return fields->variant < 2 ? '.' : fields->variant < 4 ? operand : 'd';
	default:
		return fields->variant < 2 ? operand : '.'; // inc, dec
	}
}

/** Also gives e: ax and o, v: the second register of a VEX prefix, and V: that and r. */
static char written_by_variant(const struct fields *fields)
{
	switch (fields->map << 8 | fields->opcode) {
	case 0x000 ... 0x0ff:
		return written_by_plain_variant(fields);
	case 0x100:
		return fields->variant < 2 ? 'm' : '.';
	case 0x11e: // rdssp
	case 0x1ae: // rdfsbase, rdgsbase
		return fields->repeat == 0xf3 && fields->variant < 2 ? 'm' : '.';
	case 0x12c ... 0x12d: // conversions to integers
	case 0x178 ... 0x179:
	case 0x52c ... 0x52d:
	case 0x578 ... 0x579:
		return fields->repeat ? 'r' : '.';
	case 0x140 ... 0x14f: // cmov, or on masks
		return fields->is_vector ? '.' : 'r';
	case 0x17e: // movd
	case 0x57e:
		return fields->repeat ? '.' : 'm';
	case 0x190 ... 0x19f: // set, or on masks
		return !fields->is_vector ? 'M' : fields->opcode == 0x93 ? 'r' : '.';
	case 0x1ba: // bt
		return fields->variant > 4 ? 'm' : '.';
	case 0x1c7: // rdrand, cmpxchg8b
		return fields->is_register ? 'm' : 'd';
	case 0x2f1: // crc32, or movbe to memory
		return fields->repeat ? 'r' : '.';
	case 0x2f3: // blsr
		return 'v';
	case 0x2f6: // mulx, adcx
		return fields->is_vector ? 'V' : 'r';
	case 0x2f0:
	case 0x2f2:
	case 0x2f5:
	case 0x2f7:
	case 0x3f0: // rorx
		return 'r';
	case 0x314 ... 0x317: // pextr
		return 'm';
	case 0x361: // pcmpestri, pcmpistri
	case 0x363:
		return 'c';
	default:
		return '.';
	}
}

static uint64_t find_clobbers(const struct fields *fields)
{
	char letter = fields->map <= MAP_0F ? written[fields->map][fields->opcode] : '?';
	if (letter == '?')
		letter = written_by_variant(fields);
	// Without a REX prefix, bytes 4 to 7 are the second bytes of the first four registers.
	unsigned mask = g_ascii_isupper(letter) && letter != 'V' && !fields->has_rex ? 3 : 15;
	uint64_t rm = fields->is_register ? bit(fields, fields->rm & mask) : 0;
	unsigned in_opcode = ((fields->opcode & 7) | fields->high_base) & mask;
	switch (letter) {
	case 'r':
	case 'R':
		return bit(fields, fields->reg & mask);
	case 'm':
	case 'M':
		return rm;
	case 'x':
	case 'X':
		return bit(fields, fields->reg & mask) | rm;
	case 'o':
	case 'O':
		return bit(fields, in_opcode);
	case 'e':
		return bit(fields, AX) | bit(fields, in_opcode);
	case 'v':
		return bit(fields, fields->second);
	case 'V':
		return bit(fields, fields->second) | bit(fields, fields->reg);
	case 'a':
		return bit(fields, AX);
	case 'c':
		return bit(fields, CX);
	case 'd':
		return bit(fields, AX) | bit(fields, DX);
	case 's':
		return bit(fields, AX) | bit(fields, CX) | bit(fields, SI) | bit(fields, DI);
	case 'i':
		return bit(fields, AX) | bit(fields, BX) | bit(fields, CX) | bit(fields, DX);
	default:
		return 0;
	}
}

/** What is described exactly is no longer a clobber. */
static void add(const struct fields *fields, struct instruction *out, enum effect_kind kind,
		unsigned subject, unsigned base, int64_t offset)
{
	if (base == NO_REGISTER || offset != (int32_t)offset)
		return;
	instruction_add(out, kind, dwarf_number(fields, subject), dwarf_number(fields, base),
			offset);
	if (kind != EFFECT_STORE)
		out->clobbers &= ~bit(fields, subject);
}

static int stack_step(const struct fields *fields)
{
	return fields->has_short_operand && !fields->is_wide ? 2 : fields->is_64_bit ? 8 : 4;
}

static void push(const struct fields *fields, struct instruction *out, unsigned subject)
{
	add(fields, out, EFFECT_STORE, subject, SP, -stack_step(fields));
	add(fields, out, EFFECT_SET, SP, SP, -stack_step(fields));
}

static void pop(const struct fields *fields, struct instruction *out, unsigned subject)
{
	if (subject != NO_REGISTER)
		add(fields, out, EFFECT_LOAD, subject, SP, 0);
	if (subject != SP)
		add(fields, out, EFFECT_SET, SP, SP, stack_step(fields));
}

static void describe_stack_use(const struct fields *fields, struct instruction *out)
{
	unsigned in_opcode = (fields->opcode & 7) | fields->high_base;
	unsigned rm = fields->is_register ? fields->rm : NO_REGISTER;
	int word = stack_step(fields);
	switch (fields->map << 8 | fields->opcode) {
	case 0x50 ... 0x57:
		push(fields, out, in_opcode);
		break;
	case 0x58 ... 0x5f:
		pop(fields, out, in_opcode);
		break;
	case 0x06: // segments
	case 0x0e:
	case 0x16:
	case 0x1e:
	case 0x1a0:
	case 0x1a8:
	case 0x68: // constants
	case 0x6a:
	case 0x9c: // flags
		push(fields, out, NO_REGISTER);
		break;
	case 0x07:
	case 0x17:
	case 0x1f:
	case 0x1a1:
	case 0x1a9:
	case 0x9d:
	case 0x8f:
		pop(fields, out, rm);
		break;
	case 0xff:
		if (fields->variant == 6)
			push(fields, out, rm);
		break;
	case 0x60: // pusha
		add(fields, out, EFFECT_SET, SP, SP, -8 * word);
		break;
	case 0x61:
		add(fields, out, EFFECT_SET, SP, SP, 8 * word);
		out->clobbers = 0xff & ~bit(fields, SP);
		break;
	case 0xc8: // enter
		add(fields, out, EFFECT_STORE, BP, SP, -word);
		add(fields, out, EFFECT_SET, BP, SP, -word);
		add(fields, out, EFFECT_SET, SP, BP, -(int64_t)(uint16_t)fields->immediate);
		break;
	case 0xc9: // leave
		add(fields, out, EFFECT_SET, SP, BP, word);
		add(fields, out, EFFECT_LOAD, BP, SP, -word);
		break;
	}
}

/** For instructions on whole words. */
static void describe_move(const struct fields *fields, struct instruction *out)
{
	switch (fields->opcode) {
	case 0x81:
	case 0x83:
		if (fields->is_register && (fields->variant == 0 || fields->variant == 5))
			add(fields, out, EFFECT_SET, fields->rm, fields->rm,
			    fields->variant ? -fields->immediate : fields->immediate);
		break;
	case 0x89:
		if (fields->is_register)
			add(fields, out, EFFECT_SET, fields->rm, fields->reg, 0);
		else
			add(fields, out, EFFECT_STORE, fields->reg, fields->base,
			    fields->displacement);
		break;
	case 0x8b:
		if (fields->is_register)
			add(fields, out, EFFECT_SET, fields->reg, fields->rm, 0);
		else
			add(fields, out, EFFECT_LOAD, fields->reg, fields->base,
			    fields->displacement);
		break;
	case 0x8d:
		add(fields, out, EFFECT_SET, fields->reg, fields->base, fields->displacement);
		break;
	}
}

static enum flow find_flow(const struct fields *fields)
{
	switch (fields->map << 8 | fields->opcode) {
	case 0x70 ... 0x7f:
	case 0xe0 ... 0xe3:
	case 0x180 ... 0x18f:
		return FLOW_BRANCH;
	case 0xe9:
	case 0xeb:
		return FLOW_JUMP;
	case 0xe8:
		return FLOW_CALL;
	case 0xc2:
	case 0xc3:
		return FLOW_RETURN;
	case 0xff:
		if (fields->variant == 4)
			return fields->is_fixed_address ? FLOW_LINKED_JUMP : FLOW_INDIRECT_JUMP;
		return fields->variant == 2			     ? FLOW_INDIRECT_CALL
		       : fields->variant < 2 || fields->variant == 6 ? FLOW_NEXT
								     : FLOW_TRAP;
	case 0xcd:
	case 0x105:
	case 0x134:
		return FLOW_SYSTEM_CALL;
	case 0x9a: // far calls, jumps and returns
	case 0xea:
	case 0xca ... 0xcb:
	case 0xcf:
	case 0xcc: // int3, hlt, and the undefined ones
	case 0xf4:
	case 0x10b:
	case 0x1b9:
	case 0x1ff:
		return FLOW_TRAP;
	default:
		return FLOW_NEXT;
	}
}

bool x86_decode(struct cursor in, uint64_t address, bool is_64_bit, struct instruction *out)
{
	struct fields fields = { is_64_bit, .base = NO_REGISTER };
	in = cursor_over(in.at, MIN(cursor_left(&in), MAX_INSTRUCTION_SIZE));
	if (!read_fields(&in, &fields))
		return false;
	*out = (struct instruction){ .size = cursor_offset(&in),
				     .return_register = NO_REGISTER,
				     .clobbers = find_clobbers(&fields) };
	if (fields.is_vector)
		return true;

	unsigned opcode = fields.map << 8 | fields.opcode;
	out->flow = find_flow(&fields);
	out->target = address + out->size + fields.immediate;
	out->is_padding = opcode == 0x11f || (opcode == 0x90 && !out->clobbers && !fields.repeat);
	out->is_entry = opcode == 0x11e && fields.repeat == 0xf3 && fields.variant == 7; // endbr
	describe_stack_use(&fields, out);
	if (fields.map == MAP_PLAIN && (is_64_bit ? fields.is_wide : !fields.has_short_operand))
		describe_move(&fields, out);
	if (out->flow == FLOW_SYSTEM_CALL)
		out->clobbers = bit(&fields, AX) | (is_64_bit ? bit(&fields, CX) | 1 << R11 : 0);
	// 32-bit code learns its own address by a call to the next instruction.
	if (out->flow == FLOW_CALL && !fields.immediate && !is_64_bit) {
		out->flow = FLOW_NEXT;
		push(&fields, out, NO_REGISTER);
	}
	return true;
}
