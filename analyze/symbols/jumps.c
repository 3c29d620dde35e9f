#include "analyze/symbols/jumps.h"

#define MAX_SIZE 32

/** What compilers put before the jump, which leaves the arguments alone. */
static const struct idle_instruction {
	bool is_x86;
	uint8_t size;
	uint8_t bytes[5];
} idle_instructions[] = {
	{ true, 4, { 0xf3, 0x0f, 0x1e, 0xfa } },  // endbr64
	{ true, 4, { 0xf3, 0x0f, 0x1e, 0xfb } },  // endbr32
	{ true, 5, { 0xe8, 0, 0, 0, 0 } },	  // a module's call of __fentry__
	{ true, 1, { 0x90 } },			  // nop
	{ true, 1, { 0x55 } },			  // push %rbp
	{ true, 3, { 0x48, 0x89, 0xe5 } },	  // mov %rsp,%rbp
	{ true, 2, { 0x89, 0xe5 } },		  // mov %esp,%ebp
	{ true, 1, { 0x5d } },			  // pop %rbp
	{ false, 4, { 0x5f, 0x24, 0x03, 0xd5 } }, // bti c
	{ false, 4, { 0x1f, 0x20, 0x03, 0xd5 } }, // nop
};

static struct cursor code_of(const struct elf_image *image, const struct elf_symbol *symbol)
{
	const GArray *segments = image->identity->segments;
	struct cursor file = cursor_over(image->bytes, image->size);
	if (image->identity->type == ET_REL) {
		file = elf_image_raw(image, elf_image_section(image, ".text"));
		return cursor_slice(&file, symbol->address - RELOCATABLE_TEXT_ADDRESS,
				    symbol->size);
	}
	for (size_t i = 0; i < segments->len; i++) {
		const struct load_segment *row = &g_array_index(segments, struct load_segment, i);
		if (symbol->address - row->address < row->size)
			return cursor_slice(&file, symbol->address - row->address + row->offset,
					    symbol->size);
	}
	return cursor_over(NULL, 0);
}

static bool skip_idle_instruction(struct cursor *code, bool is_x86)
{
	for (size_t i = 0; i < G_N_ELEMENTS(idle_instructions); i++) {
		const struct idle_instruction *idle = &idle_instructions[i];
		if (idle->is_x86 == is_x86 && cursor_left(code) > idle->size &&
		    memcmp(code->at, idle->bytes, idle->size) == 0)
			return cursor_bytes(code, idle->size);
	}
	return false;
}

/** Sets @distance, which counts from the end of @code. */
static bool decode_jump(unsigned machine, struct cursor code, int64_t *distance)
{
	bool is_x86 = machine == EM_X86_64 || machine == EM_386;
	code.big_endian = false; // even on big-endian arm64
	while (skip_idle_instruction(&code, is_x86))
		continue;
	size_t size = cursor_left(&code);
	if (machine == EM_AARCH64 && size == 4) {
		uint32_t word = cursor_u32(&code);
		*distance = (int32_t)(word << 6) / 16 - 4;
		return word >> 26 == 5;
	}
	if (!is_x86 || (size != 5 && size != 2) || cursor_u8(&code) != (size == 5 ? 0xe9 : 0xeb))
		return false;
	*distance =
		size == 5 ? (int32_t)cursor_u32(&code) : (int32_t)(cursor_u8(&code) ^ 0x80) - 0x80;
	return true;
}

bool symbol_jump_target(const struct elf_image *code, const struct elf_symbol *symbol,
			uint64_t *target)
{
	int64_t distance;
	if (!code || symbol->size > MAX_SIZE ||
	    !decode_jump(code->identity->machine, code_of(code, symbol), &distance))
		return false;
	*target = symbol->address + symbol->size + distance;
	// So reads a jump in a module that the kernel has yet to relocate.
	return distance || code->identity->type != ET_REL;
}
