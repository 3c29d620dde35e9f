#include "capture/runtimes/go/program.h"

#include "base/hash.h"
#include "base/os/file.h"

static const struct {
	const char *name;
	enum go_role role;
} roles[] = {
	{ "_rt0_amd64_linux", GO_OUTERMOST },
	{ "_rt0_amd64", GO_OUTERMOST },
	{ "_rt0_arm64_linux", GO_OUTERMOST },
	{ "runtime.gopreempt_m", GO_SCHEDULER },
	{ "runtime.goschedImpl", GO_SCHEDULER },
	{ "runtime.preemptPark", GO_SCHEDULER },
	{ "runtime.mcall", GO_ABANDON },
	{ "runtime.systemstack", GO_VISIT },
	{ "runtime.asmcgocall", GO_VISIT },
	{ "runtime.morestack", GO_GROW },
	{ "runtime.systemstack_switch", GO_PARKED },
	{ "gogo", GO_ABANDON },
	{ "runtime.cgocallback", GO_CALLBACK },
	{ "crosscall2", GO_FROM_C },
	{ "runtime.sigtramp", GO_SIGNAL_HANDLER },
	{ "runtime.cgoSigtramp", GO_SIGNAL_HANDLER },
	{ "runtime.sigreturn", GO_SIGNAL_RETURN },
	{ "runtime.sigreturn__sigaction", GO_SIGNAL_RETURN },
	{ "runtime.asyncPreempt", GO_INJECTED },
	{ "runtime.sigpanic", GO_INJECTED },
	{ "runtime.sigpanic0", GO_INJECTED },
	{ "runtime.debugCallV2", GO_INJECTED },
};

static enum go_role role_of(const struct go_function *function)
{
	for (size_t i = 0; i < G_N_ELEMENTS(roles); i++) {
		enum go_role role = roles[i].role;
		// A wrapper between Go's two calling conventions has the name of what it calls.
		bool switches = role == GO_ABANDON || role == GO_VISIT || role == GO_GROW ||
				role == GO_CALLBACK;
		if (g_str_equal(function->name, roles[i].name))
			return switches && !(function->flags & GO_WRITES_SP) ? GO_ORDINARY : role;
	}
	return function->flags & GO_IS_OUTERMOST ? GO_OUTERMOST : GO_ORDINARY;
}

void *go_program_read(struct runtime_file *file)
{
	struct go_module module;
	if (!go_module_find(file->elf, &module))
		return NULL;
	g_autofree uint8_t *bytes = g_malloc(module.table_size);
	struct go_table table;
	if (fd_read_at(file->fd, bytes, module.table_size, module.table_offset) !=
		    (ssize_t)module.table_size ||
	    !go_table_open(&table, &module, bytes))
		return NULL;
	struct go_program *program = g_new0(struct go_program, 1);
	program->table = table;
	program->module = module;
	program->machine = runtime_file_machine(file);
	program->bytes = g_steal_pointer(&bytes);
	return program;
}

void go_program_free(void *program)
{
	g_free(((struct go_program *)program)->bytes);
	g_free(program);
}

static struct go_known_frame look_up(const struct go_table *table, uint32_t offset)
{
	struct go_function function;
	if (!go_table_find(table, table->text + offset, &function))
		return (struct go_known_frame){ offset + 1, -1 };
	return (struct go_known_frame){ offset + 1,
					go_table_frame_size(table, &function, table->text + offset),
					role_of(&function), function.flags & GO_WRITES_SP };
}

bool go_program_describe(struct go_program *program, uint64_t offset, struct go_frame *frame)
{
	offset -= program->module.text_offset;
	if (offset >= program->module.text_size)
		return false;
	struct go_known_frame *known = &program->frames[hash_slot(offset, GO_KNOWN_FRAME_BITS)];
	if (G_UNLIKELY(known->offset_after != offset + 1))
		*known = look_up(&program->table, offset);
	*frame = (struct go_frame){ program,	       0,	    offset,
				    known->frame_size, known->role, known->writes_sp };
	return known->frame_size >= 0;
}

bool go_program_claims(void *program, const struct architecture *architecture, uint64_t offset)
{
	return ((struct go_program *)program)->machine == architecture->machine &&
	       go_program_describe(program, offset, &(struct go_frame){ 0 });
}
