#include "archive/container/member_scan.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <zstd.h>

#include "base/error.h"
#include "base/limits.h"
#include "base/os/file.h"
#include "base/os/folder.h"

// RFC 8878, 3.1.1.
#define FRAME_START_SIZE 5 // the magic number and the descriptor
#define BLOCK_HEADER_SIZE 3
#define BLOCK_REPEATS_A_BYTE 1
#define CHECKSUM_SIZE 4

// A frame is followed through this many blocks: those of the largest member, and our own breaks.
#define MAX_FRAME_BLOCKS 2048
#define MAX_FAULTS 100000
#define MAX_FOLDER_DEPTH 2

struct scan {
	const struct member_source *source;
	int fd;
	uint64_t size;
	GPtrArray *lists;
	struct member_list *list; // the last of those
	uint64_t end;		  // of its last whole entry
	uint32_t nr_entries;
};

static bool has(const struct member_list *list, const char *name)
{
	return g_hash_table_contains(list->places, name);
}

/** The size of the zstd frame at @start, going by its blocks' headers alone; or 0. */
static uint64_t frame_size(const struct scan *scan, uint64_t start)
{
	uint8_t bytes[FRAME_START_SIZE];
	if (fd_read_at(scan->fd, bytes, sizeof(bytes), start) != sizeof(bytes) ||
	    memcmp(bytes, "\x28\xb5\x2f\xfd", 4) != 0)
		return 0;
	// We use no dictionary. A frame of one segment has no window, and at least a byte of size.
	unsigned size_code = bytes[4] >> 6;
	bool is_one_segment = bytes[4] & 0x20;
	uint64_t size =
		sizeof(bytes) + !is_one_segment + (size_code ? 1U << size_code : is_one_segment);
	for (unsigned i = 0; i < MAX_FRAME_BLOCKS; i++) {
		uint32_t block = 0;
		if (fd_read_at(scan->fd, &block, BLOCK_HEADER_SIZE, start + size) !=
		    BLOCK_HEADER_SIZE)
			break;
		block = GUINT32_FROM_LE(block);
		if (!block || block >> 3 > ZSTD_BLOCKSIZE_MAX)
			break;
		size += BLOCK_HEADER_SIZE +
			((block >> 1 & 3) == BLOCK_REPEATS_A_BYTE ? 1 : block >> 3);
		if (block & 1)
			return size + CHECKSUM_SIZE;
	}
	return 0;
}

static bool is_sound(const struct scan *scan, struct member_place place)
{
	g_autoptr(GBytes) expanded = member_load(scan->source, "", place, LIMIT_MEMBER_SIZE, NULL);
	return expanded != NULL;
}

static uint64_t find_archive(const struct scan *scan, uint64_t from, uint64_t to)
{
	struct tar_header header;
	while ((from = tar_find_header(scan->fd, from, to, &header)) < to &&
	       !g_str_equal(header.name, MEMBER_HEADER))
		from++;
	return from;
}

/**
 * Where the member at @place and its padding end. That is early if the archive was cut there and
 * another was appended. In a frame whose blocks add up, a cut can only be in the last one.
 */
static uint64_t find_member_end(const struct scan *scan, struct member_place place)
{
	uint64_t data_end = place.offset + place.size, from = place.offset;
	uint64_t end = MIN(place.offset + tar_padded(place.size), scan->size);
	if (place.size > ZSTD_BLOCKSIZE_MAX + CHECKSUM_SIZE && frame_size(scan, from) == place.size)
		from = data_end - ZSTD_BLOCKSIZE_MAX - CHECKSUM_SIZE;
	uint64_t next = find_archive(scan, from, end);
	return next < MIN(data_end, end) && is_sound(scan, place)
		       ? find_archive(scan, data_end, end)
		       : next;
}

/** Judges what lies between the list's last entry and @end. */
static void close_list(struct scan *scan, uint64_t end)
{
	struct member_list *list = scan->list;
	uint64_t zeros_end = tar_skip_zeros(scan->fd, scan->end, end);
	list->end = end;
	list->rest_size = end - zeros_end;
	list->cut |= zeros_end - scan->end < TAR_END_SIZE;
}

static void begin_list(struct scan *scan, uint64_t start)
{
	close_list(scan, start);
	g_ptr_array_add(scan->lists, scan->list = member_list_new());
	scan->list->start = scan->end = start;
}

static bool is_aligned(const struct member_list *list, uint64_t offset)
{
	return (offset - list->start) % TAR_BLOCK == 0;
}

/**
 * Whether the member @name at @offset goes on with the archive before the present one. If so, the
 * present one is but the bytes of a stored file, into which we came through damage.
 */
static bool resumes_outer(const struct scan *scan, uint64_t offset, const char *name)
{
	if (scan->lists->len < 2 || g_str_equal(name, MEMBER_HEADER))
		return false;
	const struct member_list *outer = scan->lists->pdata[scan->lists->len - 2];
	return !has(outer, MEMBER_MANIFEST) && !has(outer, name) && is_aligned(outer, offset) &&
	       (has(scan->list, MEMBER_MANIFEST) || !is_aligned(scan->list, offset));
}

static void resume_outer(struct scan *scan)
{
	g_ptr_array_remove_index(scan->lists, scan->lists->len - 1);
	scan->list = scan->lists->pdata[scan->lists->len - 1];
	scan->end = scan->list->end - scan->list->rest_size;
	scan->list->cut = false;
}

static bool begins_archive(const struct scan *scan, uint64_t offset, const char *name)
{
	const struct member_list *list = scan->list;
	bool follows_gap = offset > scan->end;
	if (g_str_equal(name, MEMBER_HEADER))
		return has(list, name) || follows_gap || list->cut;
	// The rest is for an archive whose first header is damaged.
	if (has(list, name) && !g_str_has_prefix(name, "files/"))
		return follows_gap || list->nr_gaps;
	return has(list, MEMBER_MANIFEST) && offset - scan->end > TAR_END_SIZE &&
	       tar_skip_zeros(scan->fd, scan->end, offset) >= scan->end + TAR_END_SIZE;
}

/** Settles to which archive the entry at @offset belongs, and counts what was passed over. */
static void arrive(struct scan *scan, uint64_t offset, const char *name)
{
	if (offset > scan->end && resumes_outer(scan, offset, name))
		resume_outer(scan);
	else if (member_is_name(name) && begins_archive(scan, offset, name))
		begin_list(scan, offset);
	if (offset == scan->end)
		return;
	struct member_list *list = scan->list;
	struct member_place place = { scan->end + TAR_BLOCK };
	place.size = frame_size(scan, place.offset);
	bool is_alone = !list->nr_gaps++ && place.offset + tar_padded(place.size) == offset;
	list->nameless = is_alone ? place : (struct member_place){ 0 };
	list->gaps_size += offset - scan->end;
}

/** Returns where the next header should be. */
static uint64_t take_entry(struct scan *scan, uint64_t offset, const struct tar_header *header)
{
	arrive(scan, offset, header->name);
	struct member_list *list = scan->list;
	struct member_place place = { offset + TAR_BLOCK, header->size };
	uint64_t data_end = place.offset + place.size;
	uint64_t padded_end = place.offset + tar_padded(place.size);
	uint64_t end = member_is_name(header->name) ? find_member_end(scan, place)
						    : MIN(padded_end, scan->size);
	list->last_data = place.offset;
	list->cut = end < padded_end;
	list->has_others |= header->kind == TAR_OTHER;
	if (end < data_end) {
		scan->end = offset;
		return end;
	}
	if (header->kind == TAR_FILE)
		member_list_add(list, header->name, place);
	list->untidy |= tar_skip_zeros(scan->fd, data_end, end) < end;
	return scan->end = end;
}

/** The next header after the unreadable one at @offset that we can trust, or the file's end. */
static uint64_t find_next(const struct scan *scan, uint64_t offset)
{
	// If only the header is lost, its member is stepped over: it may hold a tar of its own.
	struct member_place place = { offset + TAR_BLOCK, frame_size(scan, offset + TAR_BLOCK) };
	uint64_t from = place.size ? find_member_end(scan, place) : offset + 1;
	struct tar_header header;
	for (; (from = tar_find_header(scan->fd, from, scan->size, &header)) < scan->size; from++)
		if (g_str_equal(header.name, MEMBER_HEADER) ||
		    (member_is_name(header.name) &&
		     (is_aligned(scan->list, from) || resumes_outer(scan, from, header.name))))
			break;
	return from;
}

/** Fills the one empty list in @lists, and adds another for each further archive. */
static bool list_tar(GPtrArray *lists, const struct input *input,
		     const struct member_source *source, GError **error)
{
	struct scan scan = { source, input->fd, input->size, lists, lists->pdata[0] };
	uint32_t nr_faults = 0;
	for (uint64_t offset = 0; offset + TAR_BLOCK <= scan.size;) {
		struct tar_header header;
		if (tar_header_read(scan.fd, offset, &header))
			offset = take_entry(&scan, offset, &header);
		else if (++nr_faults <= MAX_FAULTS)
			offset = find_next(&scan, offset);
		else
			return fail(error, ERROR_LIMIT,
				    "it has more archives or damaged places than the limit of %d",
				    MAX_FAULTS);
		if (!member_count(&scan.nr_entries, error))
			return false;
	}
	close_list(&scan, scan.size);
	scan.list->cut |= input->cut;
	// What came before the first header of all is damage to that archive, and not another.
	const struct member_list *first = lists->pdata[0];
	if (lists->len > 1 && !g_hash_table_size(first->places) && !first->has_others) {
		struct member_list *second = lists->pdata[1];
		second->nr_gaps++;
		second->gaps_size += first->end;
		second->nameless.size = 0;
		g_ptr_array_remove_index(lists, 0);
	}
	return true;
}

// Symbolic links are not followed: a stranger's tar must not lead outside its folder.
static bool list_folder(struct member_list *list, int parent, const char *name, const char *prefix,
			unsigned depth, uint32_t *count, GError **error)
{
	AUTO_CLOSE int fd = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	g_autoptr(GPtrArray) entries = fd < 0 ? NULL : folder_list(fd, ".");
	if (!entries)
		return fail_errno(error, "cannot list %s", *prefix ? prefix : "it");
	for (unsigned i = 0; i < entries->len; i++) {
		const char *entry = entries->pdata[i];
		struct stat status;
		if (*entry == '.' || fstatat(fd, entry, &status, AT_SYMLINK_NOFOLLOW) != 0)
			continue;
		bool is_folder = S_ISDIR(status.st_mode);
		g_autofree char *path = g_strconcat(prefix, entry, is_folder ? "/" : "", NULL);
		bool is_ours =
			g_str_has_prefix(path, "segments/") || g_str_has_prefix(path, "files/");
		if (is_folder && is_ours && depth < MAX_FOLDER_DEPTH &&
		    !list_folder(list, fd, entry, path, depth + 1, count, error))
			return false;
		if (!S_ISREG(status.st_mode))
			continue;
		if (!member_count(count, error))
			return false;
		member_list_add(list, path, (struct member_place){ 0, status.st_size });
	}
	return true;
}

GPtrArray *member_scan(const struct input *input, const struct member_source *source,
		       GError **error)
{
	g_autoptr(GPtrArray) lists =
		g_ptr_array_new_with_free_func((GDestroyNotify)member_list_free);
	g_ptr_array_add(lists, member_list_new());
	uint32_t count = 0;
	bool listed = input->is_folder
			      ? list_folder(lists->pdata[0], input->fd, ".", "", 0, &count, error)
			      : list_tar(lists, input, source, error);
	return listed ? g_steal_pointer(&lists) : NULL;
}
