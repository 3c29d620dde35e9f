#include "capture/record/worker/files/former_text.h"

#include <unistd.h>

#include "capture/target/maps.h"

#define MAX_GAP (4 * MIB) // between the segments of one file

/** The nearest line in @direction that maps a file other than that of lines[@at]; or NULL. */
static const struct maps_line *find_neighbour(const GArray *lines, unsigned at, int direction)
{
	const struct maps_line *all = (const void *)lines->data;
	const struct mapping *hole = &all[at].mapping;
	for (unsigned i = at + direction; i < lines->len; i += direction) {
		const struct mapping *other = &all[i].mapping;
		uint64_t gap = direction < 0 ? hole->start - (other->start + other->size)
					     : other->start - (hole->start + hole->size);
		if (gap > MAX_GAP || (other->inode && other->inode == hole->inode))
			break;
		if (other->kind == OBJECT_FILE)
			return &all[i];
	}
	return NULL;
}

/** Sets the place and offset of @former, by the segments of the file that @neighbour maps. */
static bool place_former(const GArray *segments, const struct mapping *neighbour,
			 unsigned first_segment, struct mapping *former)
{
	const struct load_segment *all = (const void *)segments->data;
	uint64_t page_mask = getpagesize() - 1;
	// Segments may share a page of the file. The first of them is the one next to the code.
	unsigned own = first_segment;
	while (own < segments->len && (neighbour->offset < (all[own].offset & ~page_mask) ||
				       neighbour->offset >= all[own].offset + all[own].size))
		own++;
	if (own >= segments->len)
		return false;
	uint64_t bias = neighbour->start - neighbour->offset + all[own].offset - all[own].address;
	uint64_t address = former->start - bias;
	for (unsigned i = 0; i < segments->len; i++) {
		uint64_t end = (all[i].address + all[i].size + page_mask) & ~page_mask;
		if (address < (all[i].address & ~page_mask) || address >= end)
			continue;
		former->offset = address - all[i].address + all[i].offset;
		former->size = MIN(former->size, end - address);
		return true;
	}
	return false;
}

static bool find_former(struct file_catalog *catalog, const struct maps_line *neighbour,
			const struct mapping *hole, struct mapping *former)
{
	if (!neighbour)
		return false;
	const struct mapping *beside = &neighbour->mapping;
	*former = *beside;
	former->start = hole->start;
	former->size = hole->size;
	bool is_after = beside->start > hole->start;
	if (neighbour->is_executable) { // a part of the same code, which was left where it was
		former->offset = beside->offset + (hole->start - beside->start);
		return is_after ? beside->start == hole->start + hole->size &&
					  beside->offset >= hole->size
				: beside->start + beside->size == hole->start;
	}
	struct mapped_file *file = file_catalog_pin(catalog, beside);
	bool is_found = file->identity && !file->start &&
			place_former(file->identity->segments, beside, is_after, former);
	file_catalog_unpin(catalog, file);
	return is_found;
}

GArray *former_text_add(struct file_catalog *catalog, const GArray *lines)
{
	GArray *mappings = g_array_new(false, false, sizeof(struct mapping));
	for (unsigned i = 0; i < lines->len; i++) {
		const struct maps_line *line = &g_array_index(lines, struct maps_line, i);
		if (!line->is_executable)
			continue;
		struct mapping former;
		if (mapping_may_hold_copy(&line->mapping) &&
		    (find_former(catalog, find_neighbour(lines, i, -1), &line->mapping, &former) ||
		     find_former(catalog, find_neighbour(lines, i, 1), &line->mapping, &former)))
			g_array_append_val(mappings, former);
		g_array_append_vals(mappings, &line->mapping, 1);
	}
	return mappings;
}
