#include "capture/convert/moved_code.h"

#include "base/os/file.h"

#define PAGE (4 * KIB)
#define PART (32 * KIB)

// The pages may be mapped before they are filled.
#define MAX_CHECKS 6
#define FIRST_PAUSE_NS 20000000ULL

void moved_code_clear(struct moved_code *moved)
{
	g_clear_pointer(&moved->covered, range_map_unref);
}

void moved_code_share(struct moved_code *to, const struct moved_code *from)
{
	moved_code_clear(to);
	*to = (struct moved_code){ from->covered ? range_map_share(from->covered) : NULL };
}

static void note_covered(struct moved_code *moved, const struct range_map *space, uint64_t start,
			 uint64_t size)
{
	uint64_t end = start + MIN(size, UINT64_MAX - start);
	for (const struct range *old = range_map_next(space, start); old && old->start < end;
	     old = range_map_next(space, old->end)) {
		if (!old->item)
			continue;
		uint64_t from = MAX(start, old->start);
		moved->covered = moved->covered ?: range_map_new(&code_file_items);
		range_map_add(&moved->covered, from, MIN(end, old->end) - from,
			      range_offset(old, from), old->item);
		moved->next_check = moved->nr_checks = 0;
	}
}

void moved_code_map(struct moved_code *moved, struct range_map **space,
		    const struct mapping *mapping, struct code_file *file)
{
	if (mapping_may_hold_copy(mapping))
		note_covered(moved, *space, mapping->start, mapping->size);
	else if (moved->covered)
		range_map_remove(&moved->covered, mapping->start, mapping->size);
	const struct provider *provider = file ? file->files->provider : NULL;
	uint64_t start = provider && provider->file_start
				 ? provider->file_start(provider->user, file->handle)
				 : 0;
	range_map_add(space, mapping->start, mapping->size, mapping->offset - start, file);
}

struct check {
	struct moved_code *moved;
	struct range_map **space;
	const struct provider *provider;
	int32_t pid;
};

/** Whether the page at @address has no file of its own that could name it. */
static bool is_nameless(const struct check *check, uint64_t address)
{
	const struct range *range = range_map_find(*check->space, address);
	return range && (!range->item || !code_file_rules(range->item));
}

static void give_back(const struct check *check, const struct range *range, uint64_t start,
		      uint64_t end)
{
	if (start == end)
		return;
	range_map_add(check->space, start, end - start, range_offset(range, start), range->item);
	range_map_remove(&check->moved->covered, start, end - start);
}

/** Goes on until a whole part differs, as the first does where a JIT has a former library's place.
 */
static void check_range(const struct check *check, const struct range *range)
{
	const struct provider *provider = check->provider;
	const struct code_file *file = range->item;
	AUTO_CLOSE int fd = provider->open_file(provider->user, file->handle, ROLE_BINARY);
	g_autofree uint8_t *stored = g_malloc(2 * PART);
	uint8_t *running = stored + PART;
	uint64_t same_from = range->start, at = range->start;
	for (bool has_match = true; has_match && at < range->end && fd >= 0;) {
		ssize_t size =
			fd_read_at(fd, stored, MIN(PART, range->end - at), range_offset(range, at));
		size = size > 0 ? (ssize_t)provider->read_memory(provider->user, check->pid, at,
								 running, size)
				: 0;
		has_match = false;
		for (ssize_t done = 0; done < size; done += PAGE) {
			uint64_t next = at + MIN(PAGE, range->end - at);
			if (memcmp(stored + done, running + done,
				   MIN(PAGE, (size_t)(size - done))) == 0 &&
			    is_nameless(check, at)) {
				has_match = true;
			} else {
				give_back(check, range, same_from, at);
				same_from = next;
			}
			at = next;
		}
	}
	give_back(check, range, same_from, at);
}

void moved_code_check(struct moved_code *moved, struct range_map **space,
		      const struct provider *provider, int32_t pid)
{
	if (!moved->covered || provider_now(provider) < moved->next_check)
		return;
	if (provider->read_memory) {
		struct range_map *all = range_map_share(moved->covered);
		for (const struct range *range = range_map_next(all, 0); range;
		     range = range_map_next(all, range->end))
			check_range(&(struct check){ moved, space, provider, pid }, range);
		range_map_unref(all);
	}
	moved->next_check = provider_now(provider) + (FIRST_PAUSE_NS << moved->nr_checks);
	if (!provider->read_memory || ++moved->nr_checks == MAX_CHECKS ||
	    !range_map_next(moved->covered, 0))
		moved_code_clear(moved);
}
