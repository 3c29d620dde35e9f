#include "archive/symbols/cache.h"

#include <elfutils/libdwfl.h>
#include <fcntl.h>
#include <libdeflate.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/os/file.h"
#include "base/os/library.h"
#include "base/sorted.h"
#include "base/text.h"
#include "base/version.h"

#define KEY_LENGTH 64
#define CACHE_VERSION 6 // raised when the same files come to give other answers

/** Begins an entry. */
struct seal {
	uint32_t crc;	 // of the key and the content
	uint32_t writer; // tells apart builds of opar and of elfutils, whose answers may differ
};

static char *folder_path(void)
{
	return g_build_filename(g_get_user_cache_dir(), "opar", NULL);
}

static struct seal seal_of(const char *key, const void *content, size_t size)
{
	g_autoptr(GString) build = g_string_new(NULL);
	g_string_printf(build, "%d %s %s", CACHE_VERSION, OPAR_VERSION, dwfl_version(NULL));
	library_describe_build(build);
	return (struct seal){ libdeflate_crc32(libdeflate_crc32(0, (const void *)key, strlen(key)),
					       content, size),
			      libdeflate_crc32(0, build->str, build->len) };
}

GBytes *cache_read(const char *key)
{
	g_autofree char *folder = folder_path();
	g_autofree char *path = g_build_filename(folder, key, NULL);
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOFOLLOW);
	struct stat status;
	struct seal seal;
	// Another user's entry could say anything.
	if (fd < 0 || fstat(fd, &status) < 0 || status.st_uid != geteuid() ||
	    fd_read_at(fd, &seal, sizeof(seal), 0) != sizeof(seal) ||
	    (uint64_t)status.st_size - sizeof(seal) > CACHE_MAX_ENTRY_SIZE)
		return NULL;
	ssize_t size = status.st_size - sizeof(seal);
	g_autofree void *content = g_malloc(size);
	if (fd_read_at(fd, content, size, sizeof(seal)) != size)
		return NULL;
	struct seal wanted = seal_of(key, content, size);
	if (seal.crc != wanted.crc || seal.writer != wanted.writer)
		return NULL;
	futimens(fd, NULL);
	return g_bytes_new_take(g_steal_pointer(&content), size);
}

/** Makes @folder, but not in another user's home, where sudo may have left us. */
static bool make_folder(const char *folder)
{
	g_autofree char *parent = g_path_get_dirname(folder);
	g_autofree char *home = g_path_get_dirname(parent);
	struct stat status;
	bool is_foreign = (stat(parent, &status) == 0 || stat(home, &status) == 0) &&
			  status.st_uid != geteuid() && status.st_uid != 0;
	return !is_foreign && g_mkdir_with_parents(folder, 0700) == 0;
}

void cache_write(const char *key, GBytes *older, GBytes *newer)
{
	size_t size = g_bytes_get_size(newer);
	g_autofree char *folder = folder_path();
	if (size > CACHE_MAX_ENTRY_SIZE || !make_folder(folder))
		return;
	g_autoptr(GByteArray) entry =
		g_byte_array_set_size(g_byte_array_new(), sizeof(struct seal));
	if (older && g_bytes_get_size(older) + size <= CACHE_MAX_ENTRY_SIZE)
		g_byte_array_append(entry, g_bytes_get_data(older, NULL), g_bytes_get_size(older));
	g_byte_array_append(entry, g_bytes_get_data(newer, NULL), size);
	*(struct seal *)entry->data =
		seal_of(key, entry->data + sizeof(struct seal), entry->len - sizeof(struct seal));

	// No fsync: an entry that a power cut tears fails its checksum.
	g_autofree char *path = g_build_filename(folder, key, NULL);
	g_autofree char *draft = g_strconcat(path, ".XXXXXX", NULL);
	AUTO_CLOSE int fd = g_mkstemp_full(draft, O_WRONLY | O_CLOEXEC, 0600);
	if (fd >= 0 && (!fd_write_all(fd, entry->data, entry->len) || rename(draft, path) < 0))
		unlink(draft);
}

struct entry {
	uint64_t used; // nanoseconds
	uint64_t size;
	const char *path;
};

void cache_trim(uint64_t size)
{
	g_autofree char *folder = folder_path();
	g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);
	g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GArray) entries = g_array_new(false, false, sizeof(struct entry));
	uint64_t total = 0;
	for (const char *name; listing && (name = g_dir_read_name(listing));) {
		char *path = g_build_filename(folder, name, NULL);
		g_ptr_array_add(paths, path);
		struct stat status;
		if (strspn(name, HEX_DIGITS) != KEY_LENGTH || lstat(path, &status) < 0)
			continue;
		struct entry entry = { status.st_mtim.tv_sec * 1000000000ULL +
					       status.st_mtim.tv_nsec,
				       MAX(status.st_size, status.st_blocks * 512), path };
		g_array_append_val(entries, entry);
		total += entry.size;
	}
	g_array_sort(entries, sorted_compare);
	for (size_t i = 0; i < entries->len && total > size; i++) {
		unlink(g_array_index(entries, struct entry, i).path);
		total -= g_array_index(entries, struct entry, i).size;
	}
}
