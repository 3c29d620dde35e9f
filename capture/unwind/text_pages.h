// The instructions of mapped files, read a page at a time. All files share a few pages and
// descriptors, so that their number does not matter.
#pragma once

#include "base/cursor.h"
#include "capture/shared/provider.h"

struct text_pages;

struct text_pages *text_pages_new(const struct provider *provider);
void text_pages_free(struct text_pages *pages);

/** To be called before the provider's @file is unpinned. */
void text_pages_forget(struct text_pages *pages, void *file);

/** The instructions of one file, by link-time address. */
struct paged_text {
	struct text_pages *pages;
	void *file;
	const GArray *segments; // of struct load_segment
};

/** A code.view for a file_text. It is empty if the file has gone or changed. */
struct cursor paged_text_view(void *user, uint64_t address);
