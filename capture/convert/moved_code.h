// Programs copy their code to anonymous or huge pages, at the addresses that it had. Such pages go
// back to their file once the process's memory has been seen to hold that file's bytes.
#pragma once

#include "capture/unwind/code_file.h"

/** A zeroed one has nothing to check. */
struct moved_code {
	struct range_map *covered; // of code files: what other pages have replaced; or NULL
	uint64_t next_check;	   // on the provider's clock
	unsigned nr_checks;
};

void moved_code_clear(struct moved_code *moved);

/** Makes @to like @from. */
void moved_code_share(struct moved_code *to, const struct moved_code *from);

/** Adds @mapping to @space. @file is NULL for anonymous code. */
void moved_code_map(struct moved_code *moved, struct range_map **space,
		    const struct mapping *mapping, struct code_file *file);

/** Call it before a sample of @pid uses @space. */
void moved_code_check(struct moved_code *moved, struct range_map **space,
		      const struct provider *provider, int32_t pid);
