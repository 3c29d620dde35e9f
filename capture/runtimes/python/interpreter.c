#include "capture/runtimes/python/interpreter.h"

#include <dwarf.h>

#include "base/sorted.h"

#define LIMIT_LOOP_SIZE MIB
#define LIMIT_FUNCTIONS (4 * 1000 * 1000) // in one file
#define LEAST_JUMPS 8			  // from the loop into a part of it
#define RELEASE_CANDIDATE 0xc		  // from which on a version's layouts are settled
#define ANY_OFFSET UINT64_MAX

struct symbols {
	GElf_Sym loop;
	uint64_t runtime, version;
	bool is_python, is_3_9, is_3_10; // or later
};

/** How _PyRuntime begins, from 3.13 on. */
struct debug_offsets {
	char cookie[8];
	uint64_t version, is_free_threaded;
	uint64_t offsets[128];
};

static struct symbols find_symbols(struct symbol_table table)
{
	struct symbols found = { 0 };
	while (symbol_table_next(&table)) {
		const char *name = table.name;
		if (table.row.st_shndx == SHN_UNDEF ||
		    !g_str_has_prefix(name + (*name == '_'), "Py"))
			continue;
		if (g_str_equal(name, "_PyEval_EvalFrameDefault"))
			found.loop = table.row;
		else if (g_str_equal(name, "_PyRuntime"))
			found.runtime = table.row.st_value;
		else if (g_str_equal(name, "Py_Version"))
			found.version = table.row.st_value;
		found.is_python |= g_str_equal(name, "PyEval_EvalCode");
		found.is_3_9 |= g_str_equal(name, "PyFrame_GetCode");
		found.is_3_10 |= g_str_equal(name, "Py_NewRef");
	}
	return found;
}

static bool publishes(const struct debug_offsets *debug, const uint64_t run[5])
{
	for (size_t start = 0; start + 5 <= G_N_ELEMENTS(debug->offsets); start++) {
		size_t i = 0;
		while (i < 5 && (run[i] == ANY_OFFSET || run[i] == debug->offsets[start + i]))
			i++;
		if (i == 5)
			return true;
	}
	return false;
}

/** Each version has its lists at other places, but in the same order. */
static bool confirms(const struct debug_offsets *debug, const struct python_layout *layout)
{
	const uint64_t frame[] = { layout->frame_previous, layout->frame_code,
				   layout->frame_instruction, ANY_OFFSET, layout->frame_entry };
	const uint64_t code[] = { layout->code_file, ANY_OFFSET, layout->code_name,
				  layout->code_lines, layout->code_first_line };
	return publishes(debug, frame) && publishes(debug, code);
}

/** Returns NULL, and sets the layout, if the interpreter is of a kind that is known. */
static char *identify(struct python_interpreter *interpreter, const struct runtime_file *file,
		      const struct symbols *symbols)
{
	if (gelf_getclass(file->elf) != ELFCLASS64)
		return g_strdup("a 32-bit Python");
	if (!symbols->is_3_9 || !symbols->loop.st_size)
		return g_strdup("a Python before 3.9");
	uint64_t version = symbols->is_3_10 ? 0x030a00f0 : 0x030900f0;
	if (symbols->version && !runtime_file_read(file, symbols->version, &version, 8))
		version = 0;
	unsigned major = version >> 24 & 0xff, minor = version >> 16 & 0xff;
	const struct python_layout *layout = NULL;
	for (size_t i = 0; i < NR_PYTHON_LAYOUTS; i++)
		if (major == 3 && python_layouts[i].minor == minor)
			layout = &python_layouts[i];
	if (!layout)
		return g_strdup_printf("Python %u.%u", major, minor);
	if ((version >> 4 & 0xf) < RELEASE_CANDIDATE)
		return g_strdup_printf("an alpha or beta of Python 3.%u", minor);
	struct debug_offsets debug = { 0 };
	runtime_file_read(file, symbols->runtime, &debug, sizeof(debug));
	if (minor >= 13 && debug.is_free_threaded)
		return g_strdup_printf("free-threaded Python 3.%u", minor);
	if (minor >= 13 && !confirms(&debug, layout))
		return g_strdup_printf("an unusual build of Python 3.%u", minor);
	interpreter->layout = layout;
	return NULL;
}

/** Returns where functions begin, of uint64_t and ascending, from the index of unwinding rules. */
static GArray *read_starts(const struct runtime_file *file)
{
	GArray *starts = g_array_new(false, false, sizeof(uint64_t));
	GElf_Phdr header = { 0 };
	for (int i = 0; header.p_type != PT_GNU_EH_FRAME; i++)
		if (!gelf_getphdr(file->elf, i, &header))
			return starts;
	struct {
		uint8_t version, pointer_form, count_form, row_form;
		uint32_t pointer, count;
	} head;
	if (!runtime_file_read(file, header.p_vaddr, &head, sizeof(head)) ||
	    head.row_form != (DW_EH_PE_datarel | DW_EH_PE_sdata4) || head.count > LIMIT_FUNCTIONS)
		return starts;
	size_t nr_words = (size_t)head.count * 2;
	g_autofree int32_t *rows = g_new(int32_t, nr_words);
	if (runtime_file_read(file, header.p_vaddr + sizeof(head), rows, nr_words * sizeof(*rows)))
		for (size_t i = 0; i < nr_words; i += 2)
			g_array_append_vals(starts, &(uint64_t){ header.p_vaddr + rows[i] }, 1);
	return starts;
}

/** How far the jump at @code leads, or 0. What only looks like one seldom leads into the file. */
static int64_t jump_distance(const uint8_t *code, bool is_x86)
{
	int32_t word;
	memcpy(&word, code + (is_x86 ? 2 : 0), sizeof(word));
	if (is_x86)
		return code[0] == 0x0f && code[1] >> 4 == 8 ? (int64_t)word + 6 : 0;
	return (uint32_t)word >> 26 == 5 ? (int32_t)((uint32_t)word << 6) >> 4 : 0;
}

/** In a stripped file, only the jumps tell which code is the loop's cold part. */
static void find_cold_parts(struct python_interpreter *interpreter, const struct runtime_file *file)
{
	struct code_range hot = interpreter->loop[0];
	size_t size = MIN(hot.end - hot.start, LIMIT_LOOP_SIZE);
	g_autofree uint8_t *code = g_malloc(size);
	GElf_Ehdr header;
	if (!gelf_getehdr(file->elf, &header) || !runtime_file_read(file, hot.start, code, size))
		return;
	bool is_x86 = header.e_machine == EM_X86_64;
	g_autoptr(GArray) functions = read_starts(file);
	const uint64_t *starts = (const uint64_t *)functions->data;
	g_autofree uint32_t *nr_jumps = g_new0(uint32_t, functions->len);
	for (size_t at = 0; at + 6 <= size; at += is_x86 ? 1 : 4) {
		uint64_t target = hot.start + at + jump_distance(code + at, is_x86);
		if (python_is_in_loop(interpreter, target))
			continue;
		size_t after = sorted_find(starts, functions->len, target + 1);
		if (after && after < functions->len && ++nr_jumps[after] == LEAST_JUMPS &&
		    interpreter->nr_parts < MAX_LOOP_PARTS)
			interpreter->loop[interpreter->nr_parts++] =
				(struct code_range){ starts[after - 1], starts[after] };
	}
}

void *python_interpreter_read(struct runtime_file *file)
{
	struct symbols symbols = find_symbols(runtime_file_exports(file));
	if (!symbols.is_python && runtime_file_is_named(file->path, "python"))
		symbols = find_symbols(symbol_table_of_type(file->elf, SHT_SYMTAB));
	if (!symbols.is_python)
		return NULL;
	struct python_interpreter *interpreter = g_new0(struct python_interpreter, 1);
	interpreter->description = identify(interpreter, file, &symbols);
	if (interpreter->layout) {
		interpreter->loop[interpreter->nr_parts++] =
			(struct code_range){ symbols.loop.st_value,
					     symbols.loop.st_value + symbols.loop.st_size };
		find_cold_parts(interpreter, file);
	}
	return interpreter;
}

void python_interpreter_free(void *interpreter)
{
	g_free(((struct python_interpreter *)interpreter)->description);
	g_free(interpreter);
}
