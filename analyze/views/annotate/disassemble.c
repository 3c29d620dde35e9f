#include "analyze/views/annotate/disassemble.h"

#define CAPSTONE_AARCH64_COMPAT_HEADER // capstone 6 then has the ARM64 names too
#include <capstone/capstone.h>
#include <elf.h>

#include "base/cursor.h"
#include "base/error.h"
#include "base/os/library.h"
#include "base/os/sandbox.h"
#include "base/text.h"

#define SONAME "libcapstone.so." G_STRINGIFY(CS_API_MAJOR)
// clang-format off
#define FUNCTIONS(X) \
	X(cs_open) X(cs_close) X(cs_option) X(cs_strerror) X(cs_malloc) X(cs_free) \
	X(cs_disasm_iter) X(cs_insn_group)
// clang-format on

static struct {
	FUNCTIONS(LIBRARY_POINTER)
} capstone;

static const struct machine {
	uint32_t elf_machine;
	cs_arch arch;
	cs_mode mode;
	size_t word; // the size of every instruction, or 0
} machines[] = {
	{ EM_X86_64, CS_ARCH_X86, CS_MODE_64 },
	{ EM_386, CS_ARCH_X86, CS_MODE_32 },
	// Its instructions are little-endian even where its data is not.
	{ EM_AARCH64, CS_ARCH_ARM64, CS_MODE_LITTLE_ENDIAN, 4 },
};

struct request {
	const struct machine *machine;
	const struct object_code *code;
	const GArray *ranges;
	enum assembly_syntax syntax;
};

// The reply has one of these and a string for each instruction. One of size 0 ends a range.
struct reply_head {
	uint64_t target;
	uint32_t size, has_target;
};

static struct cursor range_bytes(const struct object_code *code, const struct decode_range *range)
{
	struct cursor all = cursor_of_bytes(code->bytes);
	size_t size = cursor_left(&all);
	uint64_t start = MIN(range->offset - code->first_offset, size);
	return cursor_slice(&all, start, MIN(range->size, size - start));
}

// capstone lacks much of AVX-512, which hot code is full of. Stepping over one byte would turn the
// rest of such an instruction into plausible nonsense. Returns 0 unless it begins as VEX or EVEX.
static size_t x86_vector_length(struct cursor in, bool is_64_bit)
{
	struct instruction decoded;
	bool is_vector = *in.at == 0xc4 || *in.at == 0xc5 || *in.at == 0x62;
	return is_vector && x86_decode(in, 0, is_64_bit, &decoded) ? decoded.size : 0;
}

static bool find_target(csh handle, const struct machine *machine, const cs_insn *insn,
			uint64_t *target)
{
	if (!capstone.cs_insn_group(handle, insn, CS_GRP_JUMP) &&
	    !capstone.cs_insn_group(handle, insn, CS_GRP_CALL) &&
	    !capstone.cs_insn_group(handle, insn, CS_GRP_BRANCH_RELATIVE))
		return false;
	if (machine->arch == CS_ARCH_X86) {
		const cs_x86 *x86 = &insn->detail->x86;
		*target = x86->operands[0].imm;
		return x86->op_count == 1 && x86->operands[0].type == X86_OP_IMM;
	}
	const cs_arm64 *arm64 = &insn->detail->arm64;
	if (!arm64->op_count)
		return false;
	*target = arm64->operands[arm64->op_count - 1].imm;
	return (int)arm64->operands[arm64->op_count - 1].type == ARM64_OP_IMM;
}

/** Appends the instruction at the start of @in to @reply, and returns its size. */
static size_t decode_one(csh handle, const struct machine *machine, cs_insn *insn, struct cursor in,
			 uint64_t address, GByteArray *reply)
{
	const uint8_t *at = in.at;
	size_t left = cursor_left(&in);
	size_t known_size = machine->word ?: x86_vector_length(in, machine->mode == CS_MODE_64);
	struct reply_head head = { .size = CLAMP(known_size, 1, left) };
	char text[sizeof(insn->mnemonic) + sizeof(insn->op_str) + 8] = UNDECODABLE;

	if (capstone.cs_disasm_iter(handle, &at, &left, &address, insn) &&
	    (!known_size || insn->size == known_size)) {
		head.size = insn->size;
		head.has_target = find_target(handle, machine, insn, &head.target);
		g_snprintf(text, sizeof(text), "%-7s %s", insn->mnemonic, insn->op_str);
		g_strchomp(text);
	}
	g_byte_array_append(reply, (const uint8_t *)&head, sizeof(head));
	g_byte_array_append(reply, (const uint8_t *)text, strlen(text) + 1);
	return head.size;
}

static bool decode_ranges(void *user, GByteArray *reply, GError **error)
{
	const struct request *request = user;
	const struct machine *machine = request->machine;
	csh handle;
	cs_err status = capstone.cs_open(machine->arch, machine->mode, &handle);
	if (status != CS_ERR_OK)
		return fail(error, ERROR_UNSUPPORTED, "capstone: %s", capstone.cs_strerror(status));
	capstone.cs_option(handle, CS_OPT_DETAIL, CS_OPT_ON);
	if (machine->arch == CS_ARCH_X86 && request->syntax == SYNTAX_ATT)
		capstone.cs_option(handle, CS_OPT_SYNTAX, CS_OPT_SYNTAX_ATT);

	cs_insn *insn = capstone.cs_malloc(handle);
	for (guint i = 0; i < request->ranges->len; i++) {
		const struct decode_range *range =
			&g_array_index(request->ranges, struct decode_range, i);
		struct cursor in = range_bytes(request->code, range);
		while (!cursor_at_end(&in) && !(range->first_only && cursor_offset(&in))) {
			uint64_t address = range->address + cursor_offset(&in);
			cursor_bytes(&in, decode_one(handle, machine, insn, in, address, reply));
		}
		struct reply_head end = { 0 };
		g_byte_array_append(reply, (const uint8_t *)&end, sizeof(end));
	}
	capstone.cs_free(insn, 1);
	capstone.cs_close(&handle);
	return true;
}

static bool read_range(struct cursor *reply, const struct object_code *code,
		       const struct decode_range *range, GArray *instructions,
		       GStringChunk *strings)
{
	struct cursor in = range_bytes(code, range);
	for (;;) {
		struct reply_head head;
		const void *raw_head = cursor_bytes(reply, sizeof(head));
		if (!raw_head)
			return false;
		memcpy(&head, raw_head, sizeof(head));
		if (!head.size)
			return true;

		size_t start = cursor_offset(&in);
		const void *bytes = cursor_bytes(&in, head.size);
		const char *text = cursor_string(reply);
		if (!bytes || !text || head.size > MAX_INSTRUCTION_SIZE)
			return false;
		g_autofree char *hex = text_hex(bytes, head.size);
		g_autofree char *clean = text_clean(text);
		struct disassembled instruction = {
			.offset = range->offset + start,
			.address = range->address + start,
			.size = head.size,
			.has_target = head.has_target,
			.target = head.target,
			.bytes = g_string_chunk_insert(strings, hex),
			.text = g_string_chunk_insert(strings, clean),
		};
		g_array_append_val(instructions, instruction);
	}
}

bool disassemble(const struct object_code *code, const GArray *ranges, enum assembly_syntax syntax,
		 GArray *instructions, GStringChunk *strings, struct feedback *feedback,
		 GError **error)
{
	struct request request = { .code = code, .ranges = ranges, .syntax = syntax };
	for (size_t i = 0; i < G_N_ELEMENTS(machines); i++)
		if (machines[i].elf_machine == code->machine)
			request.machine = &machines[i];
	if (!request.machine)
		return fail(error, ERROR_UNSUPPORTED,
			    "ELF machine %u is none of x86-64, i386 and arm64", code->machine);
	if (!library_load(SONAME, FUNCTIONS(LIBRARY_NAME), &capstone, error))
		return false;

	g_autoptr(GBytes) reply =
		sandbox_run(&(struct sandbox_job){ decode_ranges, &request }, feedback, error);
	if (!reply)
		return false;
	struct cursor in = cursor_of_bytes(reply);
	for (guint i = 0; i < ranges->len; i++)
		if (!read_range(&in, code, &g_array_index(ranges, struct decode_range, i),
				instructions, strings))
			return fail(error, ERROR_INVALID, "the disassembler's reply is damaged");
	return true;
}
