// Large blocks of memory.
#pragma once

#include <stddef.h>
#include <stdint.h>

/** Like g_malloc(), for a block that is about to be filled. */
void *memory_new_large(uint64_t size);

/** Copies, and frees the whole pages of @from on the way, so that nothing is in memory twice. */
void memory_move(void *to, void *from, size_t size);

/** Returns memory that a scratch file backs, which the kernel can thus take back; or NULL. */
void *memory_map_scratch(size_t size);
void memory_unmap(void *memory, size_t size);
