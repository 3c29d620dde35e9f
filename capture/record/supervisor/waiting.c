#include "capture/record/supervisor/waiting.h"

#include <errno.h>
#include <unistd.h>

#include "base/os/file.h"
#include "capture/kernel/features.h"
#include "capture/target/tasks.h"

#define WORDS_IN_CALL 9 // its number, six arguments, the stack pointer and the program counter

static char *read_of_thread(const struct request *request, const char *name)
{
	return file_text("/proc/%d/task/%d/%s", request->pid, request->tid, name) ?: g_strdup("");
}

/** The line is "running", or ends with the stack pointer and the program counter. */
static bool read_registers(const struct request *request, struct open_wait *wait)
{
	g_autofree char *line = read_of_thread(request, "syscall");
	g_auto(GStrv) words = g_strsplit(line, " ", -1);
	unsigned nr_words = g_strv_length(words);
	if (nr_words < 3)
		return !g_str_has_prefix(line, "running");
	uint64_t sp = g_ascii_strtoull(words[nr_words - 2], NULL, 16);
	uint64_t pc = g_ascii_strtoull(words[nr_words - 1], NULL, 16);
	wait->is_32_bit = !((pc | sp) >> 32);
	struct machine_state state = { architecture_find(kernel_features()->system.machine,
							 wait->is_32_bit) };
	if (!state.architecture || !pc)
		return true;
	machine_set(&state, state.architecture->pc, pc);
	machine_set(&state, state.architecture->sp, sp);
	if (nr_words == WORDS_IN_CALL)
		machine_set(&state, state.architecture->first_argument,
			    g_ascii_strtoull(words[1], NULL, 16));
	wait->known = state.known;
	memcpy(wait->registers, state.registers, sizeof(wait->registers));
	return true;
}

bool waiting_describe(const struct sampler *sampler, const struct request *request,
		      struct reply *reply)
{
	if (!sampler->plan->options->off_cpu)
		return false;
	struct open_wait wait = { request->pid, request->tid, .cpu = task_last_cpu(request->tid) };
	g_autofree char *kernel_stack = read_of_thread(request, "stack");
	if (sampler->plan->has_whole_waits)
		wait.since = sampler->type->waits_since(sampler, request->tid);
	else if (!read_registers(request, &wait))
		return false;
	memcpy(reply->text, &wait, sizeof(wait));
	size_t size = MIN(strlen(kernel_stack), sizeof(reply->text) - sizeof(wait));
	memcpy(reply->text + sizeof(wait), kernel_stack, size);
	reply->size = sizeof(wait) + size;
	return true;
}

int waiting_open_list(const struct sampler *sampler, struct reply *reply)
{
	reply->error = EINVAL;
	if (!sampler->plan->has_whole_waits)
		return -1;
	g_autoptr(GArray) waits = sampler->type->list_waits(sampler);
	int fd = fd_open_copy(waits->data, waits->len * sizeof(struct open_wait));
	reply->error = fd < 0 ? errno : 0;
	return fd;
}
