#include "capture/unwind/generated.h"

#include "capture/unwind/jit_frames.h"

struct generated {
	const struct architecture *architecture;
	GBytes *instructions, *eh_frame;
	struct study *study;
	struct unwind_rule *last_rule;
};

static struct cursor view(void *instructions, uint64_t offset)
{
	struct cursor in = cursor_of_bytes(instructions);
	cursor_bytes(&in, offset);
	return in;
}

struct generated *generated_new(GBytes *instructions, GBytes *eh_frame,
				const struct architecture *architecture)
{
	struct generated *function = g_new(struct generated, 1);
	*function =
		(struct generated){ architecture, instructions, eh_frame,
				    study_new((struct code){ architecture, view, instructions }) };
	return function;
}

void generated_free(struct generated *function)
{
	if (!function)
		return;
	study_free(function->study);
	g_bytes_unref(function->instructions);
	g_bytes_unref(function->eh_frame);
	g_free(function->last_rule);
	g_free(function);
}

const struct unwind_rule *generated_rule(struct generated *function, uint64_t offset)
{
	g_free(function->last_rule);
	function->last_rule = jit_frames_rule(cursor_of_bytes(function->eh_frame),
					      g_bytes_get_size(function->instructions), offset,
					      function->architecture);
	return function->last_rule;
}

struct study *generated_study(const struct generated *function)
{
	return function->study;
}
