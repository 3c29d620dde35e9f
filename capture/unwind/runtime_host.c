#include "capture/unwind/runtime_host.h"

#include "base/os/file.h"
#include "base/text.h"
#include "capture/unwind/code_file.h"
#include "capture/unwind/runtime.h"

#define MAX_NOTES 8

struct runtime_host *runtime_host_new(int32_t pid, const struct provider *provider,
				      struct process_memory *memory)
{
	struct runtime_host *host = g_new(struct runtime_host, 1);
	*host = (struct runtime_host){ pid, provider, memory, named_frames_new(provider, pid),
				       .notes = g_ptr_array_new_with_free_func(g_free) };
	return host;
}

static void hurry_for(const struct runtime_host *host, const struct attachment *attachment,
		      bool begins)
{
	if (attachment->state && attachment->runtime->claims_address && host->provider &&
	    host->provider->hurry)
		host->provider->hurry(host->provider->user, begins);
}

static void detach(struct runtime_host *host, unsigned index)
{
	struct attachment *attachment = &host->attachments[index];
	hurry_for(host, attachment, false);
	if (attachment->state && attachment->runtime->detach)
		attachment->runtime->detach(attachment->state);
	code_file_unref(attachment->file);
	*attachment = host->attachments[--host->nr_attachments];
}

void runtime_host_free(struct runtime_host *host)
{
	if (!host)
		return;
	while (host->nr_attachments)
		detach(host, 0);
	process_memory_free(host->memory);
	named_frames_free(host->names);
	g_ptr_array_unref(host->notes);
	g_free(host);
}

static bool is_mapped(struct range_map *space, const struct code_file *file)
{
	const struct range *range = range_map_next(space, 0);
	while (range && range->item != file)
		range = range_map_next(space, range->end);
	return range;
}

static const struct runtime *runtime_by_name(const struct code_file *file)
{
	for (__auto_type runtime = file->files->runtimes; runtime && *runtime; runtime++)
		if (runtime_file_is_named(file->path, (*runtime)->library))
			return *runtime;
	return NULL;
}

bool runtime_host_is_urgent(const struct code_file *file)
{
	const struct runtime *runtime = runtime_by_name(file);
	return runtime && runtime->is_urgent;
}

static void attach(struct runtime_host *host, struct code_file *file, const struct range *range)
{
	for (unsigned i = 0; i < host->nr_attachments; i++)
		if (host->attachments[i].runtime == file->runtime)
			return;
	const struct provider *provider = host->provider;
	AUTO_CLOSE int fd = provider->open_file(provider->user, file->handle, ROLE_BINARY);
	uint64_t bias;
	if (host->nr_attachments == MAX_ATTACHMENTS || !runtime_file_bias(fd, range, &bias))
		return;
	void *state = file->runtime->attach(file->runtime_code, host, bias);
	struct attachment *attachment = &host->attachments[host->nr_attachments++];
	*attachment = (struct attachment){ file->runtime, state, code_file_ref(file) };
	hurry_for(host, attachment, true);
}

void runtime_host_survey(struct runtime_host **host, int32_t pid, struct range_map *space,
			 const struct code_file *program)
{
	for (unsigned i = *host ? (*host)->nr_attachments : 0; i--;)
		if (!is_mapped(space, (*host)->attachments[i].file))
			detach(*host, i);
	for (const struct range *range = range_map_next(space, 0); range;
	     range = range_map_next(space, range->end)) {
		struct code_file *file = range->item;
		const struct provider *provider = file ? file->files->provider : NULL;
		if (!file || !provider->open_memory ||
		    (file != program && !runtime_by_name(file)) || !code_file_runtime(file) ||
		    !file->runtime->attach)
			continue;
		if (!*host)
			*host = runtime_host_new(
				pid, provider,
				process_memory_of_file(provider->open_memory(provider->user, pid)));
		attach(*host, file, range);
	}
}

void runtime_host_begin(struct runtime_host *host, const struct hosted_sample *sample)
{
	host->sample = *sample;
	process_memory_begin(host->memory, sample->time, sample->now);
	for (const struct attachment *one = host->attachments;
	     one < host->attachments + host->nr_attachments; one++)
		if (one->state && one->runtime->begin)
			one->runtime->begin(one->state);
}

void runtime_host_finish(struct runtime_host *host, struct trace *trace,
			 const struct output *output)
{
	for (const struct attachment *one = host->attachments;
	     one < host->attachments + host->nr_attachments; one++)
		if (one->state && one->runtime->revise)
			one->runtime->revise(one->state, trace);
	if (host->told_epoch != output->epoch)
		host->nr_told = 0;
	host->told_epoch = output->epoch;
	while (output->profile && host->nr_told < host->notes->len)
		output_remark(output, host->notes->pdata[host->nr_told++]);
}

const struct runtime *runtime_host_claimant(const struct runtime_host *host, uint64_t address)
{
	for (const struct attachment *one = host->attachments;
	     one < host->attachments + host->nr_attachments; one++)
		if (one->state && one->runtime->claims_address &&
		    one->runtime->claims_address(one->state, address))
			return one->runtime;
	return NULL;
}

void *runtime_state(const struct walk *walk, const struct runtime *runtime)
{
	const struct runtime_host *host = walk->generated ? walk->generated->host : NULL;
	for (unsigned i = 0; host && i < host->nr_attachments; i++)
		if (host->attachments[i].runtime == runtime)
			return host->attachments[i].state;
	return NULL;
}

bool runtime_is_in_trace(const struct runtime_host *host, const void *code,
			 const struct trace *trace)
{
	for (uint32_t i = 0; i < trace->len; i++) {
		if (trace->entries[i].realm != REALM_USER)
			continue;
		const struct range *range =
			range_map_find(host->sample.space, trace->entries[i].address);
		const struct code_file *file = range ? range->item : NULL;
		if (code ? file && file->runtime_code == code : range && !file)
			return true;
	}
	return false;
}

void runtime_note(struct runtime_host *host, const char *format, ...)
{
	g_autofree char *note = TEXT_OF_ARGUMENTS(format);
	if (host->notes->len == MAX_NOTES ||
	    g_ptr_array_find_with_equal_func(host->notes, note, g_str_equal, NULL))
		return;
	if (host->provider && host->provider->tell)
		host->provider->tell(host->provider->user, note);
	g_ptr_array_add(host->notes, g_steal_pointer(&note));
}
