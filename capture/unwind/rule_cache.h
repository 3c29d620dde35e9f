// The unwinding rules of one file. libdw takes microseconds to work one out, so each is kept.
#pragma once

#include "capture/shared/provider.h"
#include "capture/unwind/code/study.h"
#include "capture/unwind/text_pages.h"

#define LIMIT_CACHED_RULES 200000 // addresses of one file; then its cache starts afresh

struct rule_cache;

/** Reads the provider's @file. Returns NULL if it is missing or is not ELF. */
struct rule_cache *rule_cache_new(const struct provider *provider, struct text_pages *pages,
				  void *file, bool is_vdso);
void rule_cache_free(struct rule_cache *cache);

/** The rule at a file offset below 4 GiB, or NULL. It lasts until the next call. */
const struct unwind_rule *rule_cache_find(struct rule_cache *cache, uint64_t offset,
					  const struct architecture *architecture);

/** The file's instructions, or NULL. They go by link-time address: @address is that of @offset. */
struct study *rule_cache_study(struct rule_cache *cache, uint64_t offset,
			       const struct architecture *architecture, uint64_t *address);
