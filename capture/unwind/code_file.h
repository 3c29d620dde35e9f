// The files that are mapped anywhere, each with its place in the profile and its unwinding rules.
#pragma once

#include "archive/elf/needs.h"
#include "base/range_map.h"
#include "capture/shared/output.h"
#include "capture/unwind/rule_cache.h"

// The next compiler of a build maps what the last one did, so unmapped files are kept for a while.
#define LIMIT_IDLE_FILES 64

struct runtime;

struct code_files {
	const struct provider *provider;
	struct text_pages *pages;
	const struct runtime *const *runtimes; // ends with NULL; the owner may set it
	GHashTable *by_handle;
	GQueue idle; // the least recently used first
};

struct code_file {
	struct code_files *files;
	void *handle; // the provider's, pinned once
	char *path;
	unsigned references;
	GList idle_link;
	bool is_vdso, is_memfd, tried_rules;
	struct rule_cache *rules;
	const struct runtime *runtime; // that recognized the file, or NULL
	void *runtime_code;
	struct needs *needs; // NULL until they are asked for
	struct cached_id object;
};

void code_files_init(struct code_files *files, const struct provider *provider);

/** Every reference must be gone. */
void code_files_clear(struct code_files *files);

/** Returns a reference to the file behind @mapping. */
struct code_file *code_file_pin(struct code_files *files, const struct mapping *mapping);
struct code_file *code_file_ref(struct code_file *file);

/** @file may be NULL. */
void code_file_unref(struct code_file *file);

/** For an address space: a map of code files, in which anonymous code is NULL. */
extern const struct range_item_type code_file_items;

uint32_t code_file_object(struct code_file *file, const struct output *output);

/** Returns NULL if the file cannot be had or is not ELF. */
struct rule_cache *code_file_rules(struct code_file *file);

static inline const struct runtime *code_file_runtime(struct code_file *file)
{
	if (G_UNLIKELY(!file->tried_rules))
		code_file_rules(file);
	return file->runtime;
}

const struct needs *code_file_needs(struct code_file *file);
