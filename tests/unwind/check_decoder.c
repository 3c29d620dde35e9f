// Usage: objdump -dw --insn-width=16 FILE | check_decoder MACHINE
// Holds our decoder against objdump's: each instruction's length, where it leads, and whether it
// writes the stack pointer or a register that calls preserve. Prints the differences to standard
// error, and then their number and that of the instructions.
#include <stdio.h>
#include <stdlib.h>

#include "capture/unwind/code/instruction.h"

struct line {
	uint64_t address;
	uint8_t bytes[32];
	size_t size;
	char *mnemonic, *operands;
};

static const struct architecture *architecture;

static bool is_x86(void)
{
	return architecture->link == NO_REGISTER;
}

/** Whether @word is in @list, or begins with an entry that ends in a star. */
static bool is_one_of(const char *word, const char *list)
{
	while (*list) {
		size_t size = strcspn(list, " "), stem = strcspn(list, " *");
		if (!strncmp(word, list, stem) && (stem < size || !word[stem]))
			return true;
		list += size + (list[size] != 0);
	}
	return false;
}

static bool parse(char *text, struct line *line)
{
	line->address = strtoull(strsep(&text, "\t"), NULL, 16);
	char *hex = strsep(&text, "\t");
	if (!text || strstr(text, "(bad)"))
		return false;
	for (line->size = 0; g_ascii_isxdigit(*hex) && line->size < 16; hex++) {
		uint32_t bytes = htole32(strtoul(hex, &hex, 16));
		memcpy(line->bytes + line->size, &bytes, sizeof(bytes));
		line->size += is_x86() ? 1 : 4;
	}
	text[strcspn(text, is_x86() ? "#<\n" : "/<\n")] = '\0';
	do
		line->mnemonic = strsep(&text, " \t");
	while (text && is_x86() &&
	       is_one_of(line->mnemonic,
			 "rep* lock notrack bnd data16 addr* cs ds es ss fs gs rex* {*"));
	line->operands = text ? g_strstrip(text) : "";
	return *line->mnemonic &&
	       !is_one_of(line->mnemonic, ".* rex* rep* lock data16 addr* cs ds es ss fs gs");
}

static enum flow x86_flow(const struct line *line)
{
	const char *name = line->mnemonic;
	bool is_indirect = *line->operands == '*';
	if (is_one_of(name, "jmp jmpw"))
		return is_indirect ? FLOW_INDIRECT_JUMP : FLOW_JUMP;
	if (is_one_of(name, "call callw"))
		return is_indirect ? FLOW_INDIRECT_CALL : FLOW_CALL;
	return is_one_of(name, "j* loop*")				  ? FLOW_BRANCH
	       : is_one_of(name, "ret retw")				  ? FLOW_RETURN
	       : is_one_of(name, "syscall sysenter int")		  ? FLOW_SYSTEM_CALL
	       : is_one_of(name, "ud* hlt int3 ljmp* lcall* lret* iret*") ? FLOW_TRAP
									  : FLOW_NEXT;
}

static enum flow arm64_flow(const char *name)
{
	return is_one_of(name, "b")			  ? FLOW_JUMP
	       : is_one_of(name, "b.* cbz cbnz tbz tbnz") ? FLOW_BRANCH
	       : is_one_of(name, "bl")			  ? FLOW_CALL
	       : is_one_of(name, "blr*")		  ? FLOW_INDIRECT_CALL
	       : is_one_of(name, "br bra*")		  ? FLOW_INDIRECT_JUMP
	       : is_one_of(name, "ret*")		  ? FLOW_RETURN
	       : is_one_of(name, "svc")			  ? FLOW_SYSTEM_CALL
	       : is_one_of(name, "brk udf hlt")		  ? FLOW_TRAP
							  : FLOW_NEXT;
}

/** The bit of the register that @operand names, if it is one that we check. */
static uint64_t bit_of(const char *operand)
{
	static const struct {
		const char *names;
		uint8_t numbers[2]; // in 32-bit and 64-bit code
	} x86[] = {
		{ "%rbx %ebx %bx %bl %bh", { 3, 3 } },
		{ "%rbp %ebp %bp %bpl", { 5, 6 } },
		{ "%rsp %esp %sp %spl", { 4, 7 } },
		{ "%r12*", { 0, 12 } },
		{ "%r13*", { 0, 13 } },
		{ "%r14*", { 0, 14 } },
		{ "%r15*", { 0, 15 } },
	};
	for (size_t i = 0; i < G_N_ELEMENTS(x86); i++)
		if (is_one_of(operand, x86[i].names))
			return 1u << x86[i].numbers[architecture->word_size == 8];
	if (is_one_of(operand, "sp wsp"))
		return 1u << 31;
	unsigned number = is_one_of(operand, "x* w*") ? atoi(operand + 1) : 0;
	return number >= 19 && number <= 30 ? 1u << number : 0;
}

static uint64_t x86_writes(const char *name, char **operands, unsigned count)
{
	uint64_t last = count ? bit_of(operands[count - 1]) : 0;
	uint64_t other = count > 1 ? bit_of(operands[count - 2]) : 0, sp = bit_of("%rsp");
	if (is_one_of(name, "push*"))
		return sp;
	if (is_one_of(name, "pop popw popq popl popf*"))
		return sp | last;
	if (is_one_of(name, "leave* enter*"))
		return sp | bit_of("%rbp");
	if (is_one_of(name, "xchg xadd mulx"))
		return last | other;
	if (is_one_of(name, "cpuid"))
		return bit_of("%rbx");
	if (is_one_of(name, "cmp test bt mul div idiv nop incssp* wr*") ||
	    (count == 1 && is_one_of(name, "imul")))
		return 0;
	return last;
}

static uint64_t arm64_writes(const struct line *line, char **operands, unsigned count)
{
	const char *name = line->mnemonic;
	uint64_t writes = 0;
	if (count && is_one_of(name, "ldadd* ldclr* ldset* ldeor* swp*"))
		writes = bit_of(operands[1]);
	else if (count && (is_one_of(name, "stx* stlx*") ||
			   !is_one_of(name, "st* cmp cmn tst ccm* cb* tb* br blr ret msr")))
		writes = bit_of(operands[0]);
	if (is_one_of(name, "ldp* ldnp ldxp ldaxp"))
		writes |= bit_of(operands[1]);
	const char *open = strrchr(line->operands, '[');
	if (open && (strstr(open, "]!") || strstr(open, "],"))) {
		g_autofree char *base = g_strndup(open + 1, strcspn(open + 1, ",]"));
		writes |= bit_of(base);
	}
	return writes;
}

static uint64_t our_writes(const struct instruction *instruction)
{
	uint64_t writes = instruction->clobbers;
	for (unsigned i = 0; i < instruction->nr_effects; i++)
		if (instruction->effects[i].kind != EFFECT_STORE)
			writes |= (uint64_t)1 << instruction->effects[i].subject;
	return writes & (!is_x86() ? 0xfff80000 : architecture->word_size == 8 ? 0xf0c8 : 0x38);
}

static struct cursor view(void *user, uint64_t address)
{
	const struct line *line = user;
	return cursor_over(line->bytes, sizeof(line->bytes));
}

static const char *find_difference(struct line *line)
{
	struct instruction ours;
	// objdump joins a wait to the floating-point instruction behind it.
	if (is_x86() && line->bytes[0] == 0x9b && line->size > 1)
		return NULL;
	if (!code_decode(&(struct code){ architecture, view, line }, line->address, &ours) ||
	    ours.size != line->size)
		return "length";
	g_auto(GStrv) operands = g_strsplit(line->operands, is_x86() ? "," : ", ", -1);
	unsigned count = g_strv_length(operands);
	enum flow flow = is_x86() ? x86_flow(line) : arm64_flow(line->mnemonic);
	if (flow == FLOW_JUMP || flow == FLOW_BRANCH || flow == FLOW_CALL) {
		if (ours.target != strtoull(operands[count - 1], NULL, 16))
			return "target";
		if (flow == FLOW_CALL && ours.nr_effects)
			return ours.target == line->address + ours.size ? NULL : "flow";
	}
	if (flow != (ours.flow == FLOW_LINKED_JUMP ? FLOW_INDIRECT_JUMP : ours.flow))
		return "flow";
	uint64_t writes = is_x86() ? x86_writes(line->mnemonic, operands, count)
				   : arm64_writes(line, operands, count);
	return writes == our_writes(&ours) ? NULL : "registers";
}

int main(int argc, char **argv)
{
	architecture = architecture_find(argv[1], false);
	unsigned total = 0, different = 0;
	for (char text[4096]; fgets(text, sizeof(text), stdin);) {
		struct line line = { 0 };
		if (!parse(text, &line))
			continue;
		const char *what = find_difference(&line);
		total++;
		if (what && different++ < 30)
			fprintf(stderr, "%s: %" G_GINT64_MODIFIER "x %s %s\n", what, line.address,
				line.mnemonic, line.operands);
	}
	printf("%u %u\n", different, total);
	return 0;
}
