#include "capture/runtimes/v8/layout.h"

#include "archive/elf/section.h"
#include "base/limits.h"

#define PREFIX "v8dbg_"
#define MAJOR_SYMBOL "_ZN2v88internal7Version6major_E"
#define MINOR_SYMBOL "_ZN2v88internal7Version6minor_E"
#define COLLECTOR_SYMBOL "_ZN2v88internal4Heap11MarkCompactEv"
#define SIZES_SYMBOL "_ZN2v88internal11interpreter9Bytecodes14kBytecodeSizesE"

#define MAX_CONSTANT 4096
#define MAX_HEAP_SIZE (16 * KIB) // of the class
#define MIN_BUILTINS_SIZE MIB
#define RULES_CODE_SIZE 12 // where an entry of .eh_frame says how long its function is

// Those of Node.js 20 to 24.
static const struct v8_version versions[] = {
	{ 11, 3, .code_data = 16, .code_positions = 24, .code_instructions = 32, .code_flags = 48,
	  .code_size = 56, .bytecode_positions = 32, .page_heap = 16 },
	{ 11, 8, .code_data = 8, .code_positions = 16, .code_instructions = 24, .code_flags = 40,
	  .code_size = 44, .bytecode_positions = 32, .page_heap = 16 },
	{ 12, 4, .code_data = 8, .code_positions = 16, .code_instructions = 32, .code_flags = 48,
	  .code_size = 52, .bytecode_positions = 24, .page_heap = 24, .page_has_metadata = true },
	{ 12, 9, .code_data = 8, .code_positions = 16, .code_instructions = 32, .code_flags = 48,
	  .code_size = 52, .bytecode_positions = 24, .page_heap = 64, .page_has_metadata = true,
	  .scope_has_place_first = true, .wraps_shared = true },
	{ 13, 6, .code_data = 8, .code_positions = 16, .code_instructions = 32, .code_flags = 52,
	  .code_size = 56, .bytecode_positions = 24, .safepoint_count = 4, .page_heap = 64,
	  .page_has_metadata = true, .scope_has_place_first = true, .wraps_shared = true },
};

#define FIELD(name) offsetof(struct v8_published, name)

// A symbol's name ends with a type, which changes from release to release, so these are prefixes.
static const struct {
	const char *name;
	size_t field;
} constants[] = {
	{ "type_Code__", FIELD(code_type) },
	{ "type_InstructionStream__", FIELD(instructions_type) },
	{ "type_BytecodeArray__", FIELD(bytecode_type) },
	{ "type_SharedFunctionInfo__", FIELD(shared_type) },
	{ "type_ScopeInfo__", FIELD(scope_type) },
	{ "type_Script__", FIELD(script_type) },
	{ "type_DebugInfo__", FIELD(debug_info_type) },
	{ "FirstNonstringType", FIELD(first_nonstring_type) },
	{ "CodeKindBaseline", FIELD(baseline_kind) },
	{ "class_InstructionStream__instruction_start__", FIELD(instructions_header) },
	{ "class_BytecodeArray__data__", FIELD(bytecode_header) },
	{ "class_JSFunction__shared__", FIELD(function_shared) },
	{ "class_SharedFunctionInfo__name_or_scope_info__", FIELD(shared_name) },
	{ "class_SharedFunctionInfo__script_", FIELD(shared_script) },
	{ "scopeinfo_idx_first_vars", FIELD(scope_first_variable) },
	{ "DeoptimizationDataLiteralArrayIndex", FIELD(deopt_literals) },
	{ "DeoptimizationDataSharedFunctionInfoIndex", FIELD(deopt_shared) },
	{ "DeoptimizationDataSharedFunctionInfoWrapperIndex", FIELD(deopt_shared) },
	{ "DeoptimizationDataWrappedSharedFunctionInfoIndex", FIELD(deopt_shared) },
	{ "DeoptimizationDataInliningPositionsIndex", FIELD(deopt_inlinings) },
};

const struct v8_version *v8_version_find(int32_t major, int32_t minor)
{
	for (size_t i = 0; i < G_N_ELEMENTS(versions); i++)
		if (versions[i].major == major && versions[i].minor == minor)
			return &versions[i];
	return NULL;
}

static uint32_t read_number(const struct runtime_file *file, uint64_t address)
{
	uint32_t number;
	return runtime_file_read(file, address, &number, sizeof(number)) ? le32toh(number) : 0;
}

static uint32_t *field_of(struct v8_layout *layout, size_t constant)
{
	return G_STRUCT_MEMBER_P(&layout->is, constants[constant].field);
}

/** Returns whether they are all there, and those of a build without compressed pointers. */
static bool read_constants(const struct runtime_file *file, struct v8_layout *layout)
{
	uint32_t tagged_size = 0;
	for (struct symbol_table at = symbol_table_of_type(file->elf, SHT_DYNSYM);
	     symbol_table_next(&at);) {
		if (at.row.st_shndx == SHN_UNDEF || !g_str_has_prefix(at.name, PREFIX))
			continue;
		const char *name = at.name + strlen(PREFIX);
		if (g_str_equal(name, "TaggedSize"))
			tagged_size = read_number(file, at.row.st_value);
		for (size_t i = 0; i < G_N_ELEMENTS(constants); i++)
			if (g_str_has_prefix(name, constants[i].name))
				*field_of(layout, i) = read_number(file, at.row.st_value);
	}
	for (size_t i = 0; i < G_N_ELEMENTS(constants); i++)
		if (!*field_of(layout, i) || *field_of(layout, i) > MAX_CONSTANT)
			return false;
	return tagged_size == sizeof(uint64_t);
}

/** Not every build exports V8's internals. */
static GElf_Sym find_internal(const struct runtime_file *file, const char *name)
{
	GElf_Sym symbol = runtime_file_symbol(file, SHT_DYNSYM, name);
	return symbol.st_value ? symbol : runtime_file_symbol(file, SHT_SYMTAB, name);
}

static int32_t read_version(const struct runtime_file *file, const char *name)
{
	uint64_t address = find_internal(file, name).st_value;
	return address ? (int32_t)read_number(file, address) : 0;
}

/** If @in is at `incl N(%register)` or `addl $1, N(%register)`, returns N. */
static uint32_t incremented_field(struct cursor in)
{
	uint8_t prefix = cursor_u8(&in), opcode = cursor_u8(&in), operand = cursor_u8(&in);
	if ((prefix & 0xf8) == 0x48 || (opcode != 0xff && opcode != 0x83) ||
	    (operand & 0xf8) != 0x80 || (operand == 0x84 && cursor_u8(&in) != 0x24))
		return 0;
	uint32_t field = cursor_u32(&in);
	bool adds_one = opcode == 0xff || cursor_u8(&in) == 1;
	return adds_one && field % sizeof(uint32_t) == 0 && field < MAX_HEAP_SIZE ? field : 0;
}

/** The first 32-bit field that the collector increments is its count. */
static uint32_t find_collection_count(const struct runtime_file *file)
{
	GElf_Sym collector = find_internal(file, COLLECTOR_SYMBOL);
	uint8_t code[KIB];
	size_t size = MIN(sizeof(code), collector.st_size);
	if (!runtime_file_read(file, collector.st_value, code, size))
		return 0;
	uint32_t field = 0;
	for (size_t i = 0; i < size && !field; i++)
		field = incremented_field(cursor_over(code + i, size - i));
	return field;
}

static void read_bytecode_sizes(const struct runtime_file *file, struct v8_layout *layout)
{
	GElf_Sym sizes = find_internal(file, SIZES_SYMBOL);
	uint64_t count = sizes.st_size / V8_OPERAND_SCALES;
	for (unsigned i = 0; i < V8_OPERAND_SCALES && count <= V8_MAX_BYTECODES; i++)
		runtime_file_read(file, sizes.st_value + i * count, layout->bytecode_sizes[i],
				  count);
}

/** They are the one long stretch of code without unwinding rules, even in a stripped file. */
static bool find_builtins(const struct runtime_file *file, struct v8_layout *layout)
{
	g_autoptr(GArray) functions = runtime_file_functions(file);
	const struct indexed_function *all = (const struct indexed_function *)functions->data;
	for (size_t i = 0; i + 1 < functions->len; i++) {
		uint64_t start = all[i].start, end = all[i + 1].start, offset;
		if (end < start + MIN_BUILTINS_SIZE)
			continue;
		start += read_number(file, all[i].rules + RULES_CODE_SIZE);
		if (end >= start + MAX(MIN_BUILTINS_SIZE, layout->builtins_size) &&
		    elf_find_offset(file->elf, start, 1, &offset)) {
			layout->builtins_offset = offset;
			layout->builtins_size = end - start;
		}
	}
	return layout->builtins_size;
}

struct v8_layout *v8_layout_read(const struct runtime_file *file)
{
	if (!runtime_file_symbol(file, SHT_DYNSYM, PREFIX "SmiTag").st_value)
		return NULL;
	struct v8_layout *layout = g_new0(struct v8_layout, 1);
	layout->major = read_version(file, MAJOR_SYMBOL);
	layout->minor = read_version(file, MINOR_SYMBOL);
	if (runtime_file_machine(file) == EM_X86_64 && read_constants(file, layout) &&
	    find_builtins(file, layout))
		layout->version = v8_version_find(layout->major, layout->minor);
	layout->heap_collections = find_collection_count(file);
	read_bytecode_sizes(file, layout);
	return layout;
}
