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
#define MAX_FUNCTIONS (4 * MIB)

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

struct survey {
	const struct runtime_file *file;
	struct v8_layout *layout;
	GElf_Sym collector, sizes;
	uint32_t tagged_size;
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

static void take_constant(struct survey *survey, const char *name, uint64_t address)
{
	if (g_str_equal(name, "TaggedSize"))
		survey->tagged_size = read_number(survey->file, address);
	for (size_t i = 0; i < G_N_ELEMENTS(constants); i++)
		if (g_str_has_prefix(name, constants[i].name))
			*field_of(survey->layout, i) = read_number(survey->file, address);
}

static void take_symbols(struct survey *survey, struct symbol_table table)
{
	while (symbol_table_next(&table)) {
		if (table.row.st_shndx == SHN_UNDEF)
			continue;
		if (g_str_has_prefix(table.name, PREFIX))
			take_constant(survey, table.name + strlen(PREFIX), table.row.st_value);
		else if (g_str_equal(table.name, MAJOR_SYMBOL))
			survey->layout->major = read_number(survey->file, table.row.st_value);
		else if (g_str_equal(table.name, MINOR_SYMBOL))
			survey->layout->minor = read_number(survey->file, table.row.st_value);
		else if (g_str_equal(table.name, COLLECTOR_SYMBOL))
			survey->collector = table.row;
		else if (g_str_equal(table.name, SIZES_SYMBOL))
			survey->sizes = table.row;
	}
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
static uint32_t find_collection_count(const struct survey *survey)
{
	uint8_t code[KIB];
	size_t size = MIN(sizeof(code), survey->collector.st_size);
	if (!runtime_file_read(survey->file, survey->collector.st_value, code, size))
		return 0;
	uint32_t field = 0;
	for (size_t i = 0; i < size && !field; i++)
		field = incremented_field(cursor_over(code + i, size - i));
	return field;
}

static void read_bytecode_sizes(const struct survey *survey)
{
	uint64_t count = survey->sizes.st_size / V8_OPERAND_SCALES;
	for (unsigned i = 0; i < V8_OPERAND_SCALES && count <= V8_MAX_BYTECODES; i++)
		runtime_file_read(survey->file, survey->sizes.st_value + i * count,
				  survey->layout->bytecode_sizes[i], count);
}

static bool find_segment(Elf *elf, uint32_t type, uint64_t address, GElf_Phdr *header)
{
	for (int i = 0; gelf_getphdr(elf, i, header); i++)
		if (header->p_type == type &&
		    (type != PT_LOAD || address - header->p_vaddr < header->p_filesz))
			return true;
	return false;
}

/** They are the one long stretch of code without unwinding rules, which a stripped file shows too.
 */
static void find_builtins(const struct runtime_file *file, struct v8_layout *layout)
{
	// Version 1, with a count and then pairs of 32-bit offsets: a function's, and its rules'.
	static const uint32_t usual_form = 0x3b031b01;
	GElf_Phdr index, text;
	if (!find_segment(file->elf, PT_GNU_EH_FRAME, 0, &index) ||
	    read_number(file, index.p_vaddr) != usual_form)
		return;
	size_t count = MIN(read_number(file, index.p_vaddr + 8), MAX_FUNCTIONS);
	g_autofree int32_t *pairs = g_new(int32_t, 2 * count + 1);
	if (!runtime_file_read(file, index.p_vaddr + 12, pairs, 2 * count * sizeof(*pairs)))
		return;
	for (size_t i = 0; i + 1 < count; i++) {
		uint64_t start = index.p_vaddr + pairs[2 * i],
			 end = index.p_vaddr + pairs[2 * i + 2];
		if (end < start + MIN_BUILTINS_SIZE)
			continue;
		start += read_number(file, index.p_vaddr + pairs[2 * i + 1] + 12);
		if (end >= start + MAX(MIN_BUILTINS_SIZE, layout->builtins_size) &&
		    find_segment(file->elf, PT_LOAD, start, &text)) {
			layout->builtins_offset = start - text.p_vaddr + text.p_offset;
			layout->builtins_size = end - start;
		}
	}
}

static bool is_readable(const struct survey *survey)
{
	GElf_Ehdr header;
	if (!gelf_getehdr(survey->file->elf, &header) || header.e_machine != EM_X86_64 ||
	    survey->tagged_size != sizeof(uint64_t))
		return false;
	for (size_t i = 0; i < G_N_ELEMENTS(constants); i++)
		if (!*field_of(survey->layout, i) || *field_of(survey->layout, i) > MAX_CONSTANT)
			return false;
	find_builtins(survey->file, survey->layout);
	return survey->layout->builtins_size;
}

struct v8_layout *v8_layout_read(const struct runtime_file *file)
{
	if (!runtime_file_symbol(file, PREFIX "SmiTag"))
		return NULL;
	struct survey survey = { file, g_new0(struct v8_layout, 1) };
	struct v8_layout *layout = survey.layout;
	take_symbols(&survey, runtime_file_exports(file));
	if (!survey.collector.st_size || !survey.sizes.st_size)
		take_symbols(&survey, symbol_table_of_type(file->elf, SHT_SYMTAB));
	layout->version =
		is_readable(&survey) ? v8_version_find(layout->major, layout->minor) : NULL;
	layout->heap_collections = find_collection_count(&survey);
	read_bytecode_sizes(&survey);
	return layout;
}
