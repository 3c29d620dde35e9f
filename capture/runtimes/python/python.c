#include "capture/runtimes/python/python.h"

#include "capture/runtimes/python/blocked.h"
#include "capture/runtimes/python/weave.h"

#define PATIENCE 20 // samples in the loop that have no frames, before the first that has

struct python_process {
	struct runtime_host *host;
	struct python_loop loop;
	struct python_stack stack;
	bool has_had_frames;
	unsigned nr_misses;
};

static void *attach(void *code, struct runtime_host *host, uint64_t bias)
{
	const struct python_interpreter *interpreter = code;
	if (!interpreter->layout) {
		runtime_note(host,
			     "the functions of %s are not shown, only native ones: opar knows "
			     "CPython 3.%u to 3.%u, for 64 bits and with the GIL",
			     interpreter->description, python_layouts[0].minor,
			     python_layouts[NR_PYTHON_LAYOUTS - 1].minor);
		return NULL;
	}
	struct python_process *process = g_new(struct python_process, 1);
	*process = (struct python_process){ host, { interpreter, bias } };
	python_stack_init(&process->stack, host);
	return process;
}

static void detach(void *state)
{
	struct python_process *process = state;
	python_stack_clear(&process->stack);
	g_free(process);
}

static void explain_miss(struct python_process *process)
{
	struct runtime_host *host = process->host;
	if (!host->sample.runtime_data.start)
		runtime_note(host, "Python's functions are not shown for tracepoints, nor with "
				   "perf's sampler. "
				   "For CPU time, give --sampler timer and no -e, "
				   "which stops the process's threads for a moment at each sample, "
				   "or allow BPF: root, or CAP_BPF and CAP_PERFMON");
	else if (!process->has_had_frames && ++process->nr_misses == PATIENCE)
		runtime_note(host,
			     "the functions of a Python 3.%u are not shown, only native ones: its "
			     "threads are not laid out as in an ordinary build",
			     process->loop.interpreter->layout->minor);
}

static void revise(void *state, struct trace *trace)
{
	struct python_process *process = state;
	const struct hosted_sample *sample = &process->host->sample;
	const struct python_layout *layout = process->loop.interpreter->layout;
	struct cursor copy = sample->runtime_data;
	g_autofree uint8_t *room = sample->is_blocked ? g_malloc(LIMIT_PYTHON_COPY) : NULL;
	if (room)
		copy = cursor_over(room, python_copy_blocked(process->host, layout, room));
	python_stack_read(&process->stack, copy, layout->minor);
	if (process->stack.frames->len) {
		process->has_had_frames = true;
		python_weave(&process->loop, &process->stack, trace);
	} else if (!sample->is_blocked && !cursor_at_end(&sample->leaf.stack) &&
		   python_count_calls(&process->loop, trace)) {
		explain_miss(process);
	} else if (!sample->leaf.architecture && !process->has_had_frames &&
		   runtime_is_in_trace(process->host, process->loop.interpreter, trace)) {
		runtime_note(process->host,
			     "Python's functions are not shown without copies of stacks, "
			     "which --call-graph dwarf takes, or operf's -g");
	}
}

const struct runtime python_runtime = {
	.open = python_interpreter_read,
	.close = python_interpreter_free,
	.library = "libpython",
	.attach = attach,
	.detach = detach,
	.revise = revise,
};
