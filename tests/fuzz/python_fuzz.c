// The input as each thing that a Python process controls: its memory, the copy of its frames, a
// source file, a makefile and the interpreter's file. The first byte picks the version.
#include "archive/elf/section.h"
#include "capture/runtimes/python/blocked.h"
#include "capture/runtimes/python/makefile.h"
#include "capture/runtimes/python/outline.h"
#include "capture/runtimes/python/weave.h"
#include "capture/shared/provider.h"
#include "tests/fuzz/fuzz.h"

#define PYTHON_READ(walk, to, size, address) process_memory_read((walk)->reader, address, to, size)
#include "capture/runtimes/python/copy.h"

#define BASE 0x10000 // the address of the input, and the thread pointer

static ssize_t read_input(void *user, uint64_t address, void *bytes, size_t size)
{
	struct cursor in = *(const struct cursor *)user;
	if (!cursor_bytes(&in, address - BASE) || cursor_at_end(&in))
		return -1;
	memset(bytes, 0, size);
	memcpy(bytes, in.at, MIN(size, cursor_left(&in)));
	return (ssize_t)size;
}

static int open_source(void *user, int32_t pid, const char *path)
{
	const struct cursor *in = user;
	return fuzz_file(in->at, cursor_left(in));
}

static void name_copy(struct python_stack *stack, struct cursor copy, unsigned minor)
{
	static struct trace_entry entries[TRACE_CAPACITY];
	const struct python_interpreter interpreter = { .loop = { { 1, 2 } }, .nr_parts = 1 };
	struct trace trace = { entries };
	for (size_t i = 0; i < cursor_left(&copy) % 8; i++)
		trace_add(&trace, i % 2, REALM_USER, false);
	python_stack_read(stack, copy, minor);
	python_weave(&(struct python_loop){ &interpreter }, stack, &trace);
}

static void read_as_interpreter(const uint8_t *data, size_t size)
{
	AUTO_CLOSE int fd = fuzz_file(data, size);
	g_autoptr(Elf) elf = elf_open(fd);
	void *interpreter = python_interpreter_read(&(struct runtime_file){ fd, "python", elf });
	if (interpreter)
		python_interpreter_free(interpreter);
}

static void read_as_source(const uint8_t *data, size_t size)
{
	struct outline *outline = outline_new((const char *)data, size);
	for (uint32_t line = 0; line < 16; line++) {
		g_autoptr(GString) name = g_string_new(line < 8 ? "<lambda>" : "f");
		outline_qualify(outline, name, line % 8);
	}
	outline_free(outline);
}

static void read_as_makefile(const uint8_t *data, size_t size)
{
	g_autofree char *text = g_strndup((const char *)data, size);
	g_autoptr(GPtrArray) goals = g_ptr_array_new();
	g_free(makefile_commands(text, goals));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (!size)
		return 0;
	read_as_interpreter(data, size);
	read_as_source(data, size);
	read_as_makefile(data, size);

	const struct python_layout *layout = &python_layouts[*data % NR_PYTHON_LAYOUTS];
	struct cursor in = cursor_over(data, size);
	struct provider provider = { &in, .open_source = open_source };
	struct runtime_host *host =
		runtime_host_new(1, &provider, process_memory_new(read_input, &in));
	runtime_host_begin(
		host, &(struct hosted_sample){ 1 + *data / 128, .leaf = { .stack = in, BASE } });
	struct python_stack stack;
	python_stack_init(&stack, host);
	name_copy(&stack, in, *data);

	static uint8_t copy[LIMIT_PYTHON_COPY];
	struct python_walk walk = { host->memory };
	python_copy_begin(&walk, BASE, true);
	name_copy(&stack, cursor_over(copy, python_copy_rest(&walk, copy)), layout->minor);
	name_copy(&stack, cursor_over(copy, python_copy_blocked(host, layout, copy)),
		  layout->minor);
	python_stack_clear(&stack);
	runtime_host_free(host);
	return 0;
}
