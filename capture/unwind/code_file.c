#include "capture/unwind/code_file.h"

#include "archive/elf/section.h"
#include "base/os/file.h"
#include "base/text.h"
#include "capture/unwind/runtime.h"

#define DELETED " (deleted)"

static void code_file_free(void *data)
{
	struct code_file *file = data;
	const struct provider *provider = file->files->provider;
	rule_cache_free(file->rules);
	if (file->runtime)
		file->runtime->close(file->runtime_code);
	provider->unpin_file(provider->user, file->handle);
	needs_free(file->needs);
	g_free(file->path);
	g_free(file);
}

void code_files_init(struct code_files *files, const struct provider *provider)
{
	*files = (struct code_files){
		.provider = provider,
		.pages = text_pages_new(provider),
		.by_handle = g_hash_table_new_full(NULL, NULL, NULL, code_file_free),
	};
}

void code_files_clear(struct code_files *files)
{
	g_hash_table_unref(files->by_handle);
	text_pages_free(files->pages);
}

struct code_file *code_file_pin(struct code_files *files, const struct mapping *mapping)
{
	const struct provider *provider = files->provider;
	void *handle = provider->pin_file(provider->user, mapping);
	struct code_file *file = g_hash_table_lookup(files->by_handle, handle);
	if (file) {
		provider->unpin_file(provider->user, handle);
		// A file that could not be had for one process may be within reach through this
		// one.
		file->tried_rules = file->rules != NULL;
		return code_file_ref(file);
	}
	file = g_new(struct code_file, 1);
	*file = (struct code_file){
		.files = files,
		.handle = handle,
		.path = g_strdup(mapping->path),
		.references = 1,
		.idle_link.data = file,
		.is_vdso = mapping->kind == OBJECT_VDSO,
		.is_memfd = g_str_has_prefix(mapping->path, "/memfd:"),
	};
	if (g_str_has_suffix(file->path, DELETED))
		file->path[strlen(file->path) - strlen(DELETED)] = '\0';
	g_hash_table_insert(files->by_handle, handle, file);
	return file;
}

struct code_file *code_file_ref(struct code_file *file)
{
	if (!file->references++)
		g_queue_unlink(&file->files->idle, &file->idle_link);
	return file;
}

void code_file_unref(struct code_file *file)
{
	if (!file || --file->references)
		return;
	struct code_files *files = file->files;
	g_queue_push_tail_link(&files->idle, &file->idle_link);
	if (files->idle.length > LIMIT_IDLE_FILES) {
		const struct code_file *oldest = g_queue_pop_head_link(&files->idle)->data;
		g_hash_table_remove(files->by_handle, oldest->handle);
	}
}

static void *ref_item(void *item)
{
	return code_file_ref(item);
}

static void unref_item(void *item)
{
	code_file_unref(item);
}

const struct range_item_type code_file_items = { ref_item, unref_item };

uint32_t code_file_object(struct code_file *file, const struct output *output)
{
	const struct provider *provider = file->files->provider;
	return output_recall(output, file->object)
		       ?: output_remember(output, &file->object,
					  provider->add_object(provider->user, file->handle,
							       output->profile));
}

static void recognize_runtime(struct code_file *file)
{
	const struct provider *provider = file->files->provider;
	AUTO_CLOSE int fd = provider->open_file(provider->user, file->handle, ROLE_BINARY);
	g_autoptr(Elf) elf = elf_open(fd);
	bool is_library = strstr(text_base_name(file->path), ".so");
	for (__auto_type runtime = file->files->runtimes; *runtime && !file->runtime; runtime++) {
		const char *library = (*runtime)->library;
		if (library && is_library && !runtime_file_is_named(file->path, library))
			continue;
		file->runtime_code =
			(*runtime)->open(&(struct runtime_file){ fd, file->path, elf });
		file->runtime = file->runtime_code ? *runtime : NULL;
	}
}

struct rule_cache *code_file_rules(struct code_file *file)
{
	if (G_UNLIKELY(!file->tried_rules)) {
		file->tried_rules = true;
		file->rules = rule_cache_new(file->files->provider, file->files->pages,
					     file->handle, file->is_vdso);
		if (file->rules && file->files->runtimes)
			recognize_runtime(file);
	}
	return file->rules;
}

const struct needs *code_file_needs(struct code_file *file)
{
	if (!file->needs) {
		const struct provider *provider = file->files->provider;
		AUTO_CLOSE int fd = provider->open_file(provider->user, file->handle, ROLE_BINARY);
		file->needs = needs_read(fd);
	}
	return file->needs;
}
