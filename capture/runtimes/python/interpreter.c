#include "capture/runtimes/python/interpreter.h"

#include "base/sorted.h"

#define LIMIT_LOOP_SIZE MIB
#define LEAST_JUMPS 8	      // from the loop into a part of it
#define RELEASE_CANDIDATE 0xc // from which on a version's layouts are settled
#define ANY_OFFSET UINT64_MAX
#define PYTHON_MARK "PyEval_EvalCode" // which every version has

/** How _PyRuntime begins, from 3.13 on. */
struct debug_offsets {
	char cookie[8];
	uint64_t version, is_free_threaded;
	uint64_t offsets[128];
};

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

/** Returns NULL, and sets the layout and the loop, if the interpreter is of a kind that is known.
 */
static char *identify(struct python_interpreter *interpreter, const struct runtime_file *file,
		      unsigned table)
{
	if (gelf_getclass(file->elf) != ELFCLASS64)
		return g_strdup("a 32-bit Python");
	GElf_Sym loop = runtime_file_symbol(file, table, "_PyEval_EvalFrameDefault");
	if (!loop.st_size || !runtime_file_symbol(file, table, "PyFrame_GetCode").st_value)
		return g_strdup("a Python before 3.9");
	// Only from 3.11 on does it state its version.
	bool is_3_10 = runtime_file_symbol(file, table, "Py_NewRef").st_value;
	uint64_t version = is_3_10 ? 0x030a00f0 : 0x030900f0;
	uint64_t stated = runtime_file_symbol(file, table, "Py_Version").st_value;
	if (stated && !runtime_file_read(file, stated, &version, sizeof(version)))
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
	runtime_file_read(file, runtime_file_symbol(file, table, "_PyRuntime").st_value, &debug,
			  sizeof(debug));
	if (minor >= 13 && debug.is_free_threaded)
		return g_strdup_printf("free-threaded Python 3.%u", minor);
	if (minor >= 13 && !confirms(&debug, layout))
		return g_strdup_printf("an unusual build of Python 3.%u", minor);
	interpreter->layout = layout;
	interpreter->loop[interpreter->nr_parts++] =
		(struct code_range){ loop.st_value, loop.st_value + loop.st_size };
	return NULL;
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
	if (!runtime_file_read(file, hot.start, code, size))
		return;
	bool is_x86 = runtime_file_machine(file) == EM_X86_64;
	g_autoptr(GArray) functions = runtime_file_functions(file);
	const struct indexed_function *all = (const struct indexed_function *)functions->data;
	g_autofree uint32_t *nr_jumps = g_new0(uint32_t, functions->len);
	for (size_t at = 0; at + 6 <= size; at += is_x86 ? 1 : 4) {
		uint64_t target = hot.start + at + jump_distance(code + at, is_x86);
		if (python_is_in_loop(interpreter, target))
			continue;
		size_t after = sorted_find(all, functions->len, target + 1);
		if (after && after < functions->len && ++nr_jumps[after] == LEAST_JUMPS &&
		    interpreter->nr_parts < MAX_LOOP_PARTS)
			interpreter->loop[interpreter->nr_parts++] =
				(struct code_range){ all[after - 1].start, all[after].start };
	}
}

void *python_interpreter_read(struct runtime_file *file)
{
	unsigned table = SHT_DYNSYM;
	if (!runtime_file_symbol(file, table, PYTHON_MARK).st_value) {
		table = SHT_SYMTAB;
		if (!runtime_file_is_named(file->path, "python") ||
		    !runtime_file_symbol(file, table, PYTHON_MARK).st_value)
			return NULL;
	}
	struct python_interpreter *interpreter = g_new0(struct python_interpreter, 1);
	interpreter->description = identify(interpreter, file, table);
	if (interpreter->layout)
		find_cold_parts(interpreter, file);
	return interpreter;
}

void python_interpreter_free(void *interpreter)
{
	g_free(((struct python_interpreter *)interpreter)->description);
	g_free(interpreter);
}
