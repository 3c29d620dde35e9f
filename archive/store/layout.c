#include "archive/store/layout.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "archive/model/content.h"
#include "base/error.h"
#include "base/os/file.h"
#include "base/os/folder.h"
#include "base/quantity.h"
#include "base/sorted.h"
#include "base/text.h"

#define MARK_PREFIX "opar store "
#define MARK_TEXT MARK_PREFIX "1\n"
#define LAST_SECOND 7258118400 // 2200-01-01
#define DIGITS "0123456789"
#define LOCK_DIGITS 15
#define OPEN_FLAGS (O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC)

// Samples that the kernel hands over late are in the piece after their own.
#define LATENESS SECOND

static bool fill_name(struct piece_name *name, int64_t second, uint64_t nr_seconds, uint64_t run,
		      uint32_t number)
{
	if (second < 0 || second > LAST_SECOND || nr_seconds > LIMIT_PIECE_SECONDS + 1)
		return false;
	*name = (struct piece_name){ .start = second * SECOND,
				     .end = (second + (int64_t)nr_seconds) * SECOND,
				     .run = run,
				     .number = number };
	g_autoptr(GDateTime) date = g_date_time_new_from_unix_utc(second);
	g_snprintf(name->day, sizeof(name->day), "%04d%02d%02d", g_date_time_get_year(date),
		   g_date_time_get_month(date), g_date_time_get_day_of_month(date));
	g_snprintf(name->id, sizeof(name->id), "%sT%02d%02d%02dZ-%016" PRIx64 "-%06u-%" PRIu64 "s",
		   name->day, g_date_time_get_hour(date), g_date_time_get_minute(date),
		   g_date_time_get_second(date), run, number, nr_seconds);
	return true;
}

bool piece_name_make(struct piece_name *name, int64_t start, int64_t length, uint64_t run,
		     uint32_t number)
{
	uint64_t reach = (uint64_t)(start % SECOND) + length + SECOND - 1;
	return start >= 0 && fill_name(name, start / SECOND, reach / SECOND, run, number);
}

/** Seconds since 1970, or -1. */
static int64_t parse_time(const char *text)
{
	g_autoptr(GDateTime) date = g_date_time_new_from_iso8601(text, NULL);
	return date ? g_date_time_to_unix(date) : -1;
}

bool piece_name_parse(struct piece_name *name, const char *text, const char *extension)
{
	if (!g_str_has_suffix(text, extension) || !g_str_is_ascii(text))
		return false;
	g_autofree char *id = g_strndup(text, strlen(text) - strlen(extension));
	g_auto(GStrv) words = g_strsplit(id, "-", 4);
	return g_strv_length(words) == 4 &&
	       fill_name(name, parse_time(words[0]), g_ascii_strtoull(words[3], NULL, 10),
			 g_ascii_strtoull(words[1], NULL, 16),
			 g_ascii_strtoull(words[2], NULL, 10)) &&
	       g_str_equal(id, name->id);
}

bool store_is_hash(const char *text)
{
	return strspn(text, HEX_DIGITS) == SHA256_HEX_SIZE - 1 && !text[SHA256_HEX_SIZE - 1];
}

bool store_is_part_name(const char *text)
{
	return strspn(text, DIGITS) == 6 && g_str_equal(text + 6, ".zst");
}

char *store_draft_name(uint64_t run, uint32_t number)
{
	return g_strdup_printf("%016" PRIx64 "%08x.part", run, number);
}

bool store_is_draft_name(const char *text)
{
	return strspn(text, HEX_DIGITS) == 24 && g_str_equal(text + 24, ".part");
}

bool store_is_marked(int root)
{
	struct stat status;
	return fstatat(root, STORE_MARK, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
	       S_ISREG(status.st_mode);
}

int store_open_mark(int root, const char *name, bool writes, GError **error)
{
	AUTO_CLOSE int fd = openat(root, STORE_MARK, (writes ? O_RDWR : O_RDONLY) | OPEN_FLAGS);
	char text[sizeof(MARK_TEXT) + 1] = "";
	ssize_t size = fd < 0 ? -1 : fd_read_at(fd, text, sizeof(text) - 1, 0);
	// An empty one is of a store whose making has just begun, or was cut short.
	if (size < 0 || (!size && writes && pwrite(fd, MARK_TEXT, strlen(MARK_TEXT), 0) < 0))
		fail_errno(error, "cannot %s the store %s", writes ? "write to" : "open", name);
	else if (!size || g_str_equal(text, MARK_TEXT))
		return fd_steal(&fd);
	else if (g_str_has_prefix(text, MARK_PREFIX))
		fail(error, ERROR_UNSUPPORTED,
		     "%s is a store of a later version; upgrade to a newer opar", name);
	else
		fail(error, ERROR_INVALID, "%s is not a store: its file %s says something else",
		     name, STORE_MARK);
	return -1;
}

static bool is_empty(int root)
{
	g_autoptr(GPtrArray) names = store_list_folder(root, ".", NULL);
	return names &&
	       (!names->len || (names->len == 1 && g_str_equal(names->pdata[0], "lost+found")));
}

int store_create(const char *path, GError **error)
{
	AUTO_CLOSE int root = mkdir(path, 0700) == 0 || errno == EEXIST
				      ? open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC)
				      : -1;
	bool is_new = root >= 0 && is_empty(root);
	AUTO_CLOSE int mark =
		is_new ? openat(root, STORE_MARK, O_RDWR | O_CREAT | OPEN_FLAGS, 0600) : -1;
	if (root < 0 || (is_new && mark < 0))
		fail_errno(error, "cannot create the store %s", path);
	else if (!store_is_marked(root))
		fail(error, ERROR_INVALID,
		     "%s is neither a store nor empty; give --store a new or an empty folder",
		     path);
	else
		return fd_steal(&root);
	return -1;
}

int64_t store_lock_of(const char *name, const char *extension)
{
	g_autofree char *whole = g_strconcat(name, extension, NULL);
	char hex[SHA256_HEX_SIZE];
	sha256_hex(whole, strlen(whole), hex);
	hex[LOCK_DIGITS] = '\0';
	return g_ascii_strtoll(hex, NULL, 16) + 1;
}

static int open_within(int parent, const char *name, bool creates)
{
	if (creates && mkdirat(parent, name, 0700) != 0 && errno != EEXIST)
		return -1;
	return openat(parent, name, O_RDONLY | O_DIRECTORY | OPEN_FLAGS);
}

int store_open_folder(int root, const char *top, const char *sub, bool creates)
{
	AUTO_CLOSE int outer = open_within(root, top, creates);
	return outer >= 0 && sub ? open_within(outer, sub, creates) : fd_steal(&outer);
}

GPtrArray *store_list_folder(int root, const char *top, const char *sub)
{
	AUTO_CLOSE int fd = store_open_folder(root, top, sub, false);
	GPtrArray *names = fd < 0 ? NULL : folder_list(fd, ".");
	return names || errno != ENOENT ? names : g_ptr_array_new();
}

static bool overlaps(struct date_range window, int64_t start, int64_t end)
{
	return date_range_meets(&window, start - LATENESS, end);
}

static bool is_day_of(const char *day, struct date_range window)
{
	g_autofree char *midnight = g_strconcat(day, "T000000Z", NULL);
	int64_t second = strspn(day, DIGITS) == 8 && !day[8] ? parse_time(midnight) : -1;
	return second >= 0 && second <= LAST_SECOND &&
	       overlaps(window, second * SECOND, (second + 2LL * LIMIT_PIECE_SECONDS) * SECOND);
}

static int compare_names(const void *left, const void *right)
{
	const struct piece_name *a = left, *b = right;
	if (a->start == b->start && a->run == b->run && a->number != b->number)
		return COMPARE(a->number, b->number);
	return strcmp(a->id, b->id);
}

GArray *store_list_names(int root, const char *extension, struct date_range window)
{
	g_autoptr(GPtrArray) days = store_list_folder(root, STORE_PIECES, NULL);
	if (!days)
		return NULL;
	g_autoptr(GArray) pieces = g_array_new(false, false, sizeof(struct piece_name));
	for (unsigned i = 0; i < days->len; i++) {
		const char *day = days->pdata[i];
		if (!is_day_of(day, window))
			continue;
		g_autoptr(GPtrArray) names = store_list_folder(root, STORE_PIECES, day);
		if (!names)
			return NULL;
		struct piece_name name;
		for (unsigned j = 0; j < names->len; j++)
			if (piece_name_parse(&name, names->pdata[j], extension) &&
			    g_str_equal(name.day, day) && overlaps(window, name.start, name.end))
				g_array_append_val(pieces, name);
	}
	g_array_sort(pieces, compare_names);
	return g_steal_pointer(&pieces);
}

int store_open_piece(int root, const struct piece_name *name, const char *extension)
{
	AUTO_CLOSE int day = store_open_folder(root, STORE_PIECES, name->day, false);
	g_autofree char *file = g_strconcat(name->id, extension, NULL);
	AUTO_CLOSE int fd = day < 0 ? -1 : openat(day, file, O_RDONLY | OPEN_FLAGS);
	struct stat status;
	if (fd < 0 || fstat(fd, &status) != 0)
		return -1;
	errno = EINVAL;
	return S_ISREG(status.st_mode) ? fd_steal(&fd) : -1;
}

GArray *store_find_parts(int root, const char *sha256, uint64_t size)
{
	if (!store_is_hash(sha256) || size > LIMIT_FILE_SIZE)
		return NULL;
	AUTO_CLOSE int folder = store_open_folder(root, STORE_FILES, sha256, false);
	g_autoptr(GArray) sizes = g_array_new(false, false, sizeof(uint64_t));
	for (uint32_t i = 0; i < content_nr_parts(size); i++) {
		g_autofree char *name = g_strdup_printf(STORE_PART_FORMAT, i);
		struct stat status;
		if (folder < 0 || fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW) != 0 ||
		    !S_ISREG(status.st_mode) || !status.st_size)
			return NULL;
		g_array_append_vals(sizes, &(uint64_t){ status.st_size }, 1);
	}
	return g_steal_pointer(&sizes);
}
