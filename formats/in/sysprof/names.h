// Turns the addresses of a sysprof capture into frames, by what the capture itself says: memory
// maps, JIT names, the kernel's symbols and the symbols that sysprof resolved when it saved.
#pragma once

#include "formats/in/common/importer.h"

/** The strings lie in the capture, and last as long as it does. */
struct sysprof_map {
	uint64_t start, end, offset, inode;
	const char *path;
	const char *build_id; // or NULL
};

struct sysprof_names;

/** @start_time is in seconds since 1970, or 0: a local file changed since is not the mapped one. */
struct sysprof_names *sysprof_names_new(struct importer *importer, int64_t start_time,
					bool big_endian);
void sysprof_names_free(struct sysprof_names *names);
typedef struct sysprof_names SysprofNames;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SysprofNames, sysprof_names_free)

/** Takes a piece of a file that the capture embeds. Files that name no code are ignored. */
void sysprof_names_add_chunk(struct sysprof_names *names, const char *path, const void *data,
			     size_t size, bool is_last);

void sysprof_names_add_jit(struct sysprof_names *names, uint64_t address, const char *name);

/** The new map replaces whatever it overlaps. */
void sysprof_names_add_map(struct sysprof_names *names, int32_t pid, const struct sysprof_map *map);
void sysprof_names_fork(struct sysprof_names *names, int32_t parent, int32_t child);

uint32_t sysprof_names_frame(struct sysprof_names *names, int32_t pid, uint64_t address,
			     bool in_kernel, bool is_return);
