#include "capture/unwind/text_pages.h"

#include <sys/stat.h>

#include "archive/model/object_facts.h"
#include "base/hash.h"
#include "base/os/file.h"
#include "capture/unwind/code/instruction.h"

#define PAGE 2048
#define PAGE_BITS 8
#define NR_OPEN 16

struct page {
	void *file;
	uint64_t number;
	size_t size;
	uint8_t bytes[PAGE + MAX_INSTRUCTION_SIZE];
};

struct open_file {
	void *file;
	int fd;
	struct stat status; // when it was opened
};

struct text_pages {
	const struct provider *provider;
	struct open_file open[NR_OPEN];
	unsigned next_to_close;
	struct page pages[1 << PAGE_BITS];
};

struct text_pages *text_pages_new(const struct provider *provider)
{
	struct text_pages *pages = g_new0(struct text_pages, 1);
	pages->provider = provider;
	return pages;
}

static void close_file(struct open_file *open)
{
	if (g_steal_pointer(&open->file))
		fd_clear(&open->fd);
}

void text_pages_free(struct text_pages *pages)
{
	for (unsigned i = 0; i < NR_OPEN; i++)
		close_file(&pages->open[i]);
	g_free(pages);
}

void text_pages_forget(struct text_pages *pages, void *file)
{
	for (unsigned i = 0; i < NR_OPEN; i++)
		if (pages->open[i].file == file)
			close_file(&pages->open[i]);
	for (size_t i = 0; i < G_N_ELEMENTS(pages->pages); i++)
		if (pages->pages[i].file == file)
			pages->pages[i].file = NULL;
}

static const struct open_file *open_file(struct text_pages *pages, void *file)
{
	for (unsigned i = 0; i < NR_OPEN; i++)
		if (pages->open[i].file == file)
			return &pages->open[i];
	struct open_file *open = &pages->open[pages->next_to_close++ % NR_OPEN];
	close_file(open);
	open->file = file;
	open->fd = pages->provider->open_file(pages->provider->user, file, ROLE_BINARY);
	if (open->fd >= 0 && fstat(open->fd, &open->status))
		fd_clear(&open->fd);
	return open;
}

/** A descriptor does not keep a file from being overwritten in place. */
static bool is_unchanged(const struct open_file *open)
{
	struct stat now;
	return !fstat(open->fd, &now) && now.st_size == open->status.st_size &&
	       !memcmp(&now.st_mtim, &open->status.st_mtim, sizeof(now.st_mtim));
}

static struct cursor view_at_offset(struct text_pages *pages, void *file, uint64_t offset)
{
	uint64_t number = offset / PAGE;
	uint64_t first = hash_slot((uintptr_t)file, PAGE_BITS);
	struct page *page = &pages->pages[(first + number) % G_N_ELEMENTS(pages->pages)];
	if (page->file != file || page->number != number) {
		const struct open_file *open = open_file(pages, file);
		ssize_t got = fd_read_at(open->fd, page->bytes, sizeof(page->bytes), number * PAGE);
		page->file = file;
		page->number = number;
		page->size = got > 0 && is_unchanged(open) ? got : 0;
	}
	size_t skipped = MIN(offset % PAGE, page->size);
	return cursor_over(page->bytes + skipped, page->size - skipped);
}

struct cursor paged_text_view(void *user, uint64_t address)
{
	const struct paged_text *text = user;
	const struct load_segment *segment = load_segment_at(text->segments, address);
	if (!segment)
		return cursor_over(NULL, 0);
	uint64_t inside = address - segment->address;
	struct cursor in = view_at_offset(text->pages, text->file, segment->offset + inside);
	return cursor_over(in.at, MIN(cursor_left(&in), segment->size - inside));
}
