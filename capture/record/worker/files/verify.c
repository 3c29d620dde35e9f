#include "capture/record/worker/files/verify.h"

#include <linux/fs.h>
#include <linux/magic.h>
#include <sys/ioctl.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>

#include "archive/elf/embedded.h"
#include "base/error.h"
#include "base/os/file.h"
#include "capture/target/clock.h"
#include "capture/target/maps.h"

static bool has_inode(int fd, const struct stat *info, const struct mapping *mapping)
{
	if (info->st_ino != mapping->inode)
		return false;
	long generation = 0; // of which file systems fill in 32 bits
	if (mapping->inode_generation && !ioctl(fd, FS_IOC_GETVERSION, &generation) &&
	    (uint32_t)(generation | generation >> 16 >> 16) != mapping->inode_generation)
		return false;
	if (info->st_dev == makedev(mapping->major, mapping->minor))
		return true;
	// These give stat() a device of their own making.
	struct statfs system;
	return !fstatfs(fd, &system) && (system.f_type == OVERLAYFS_SUPER_MAGIC ||
					 (uint32_t)system.f_type == BTRFS_SUPER_MAGIC);
}

static bool is_as_mapped(int fd, const struct stat *info, const struct mapping *mapping,
			 const char *path)
{
	int64_t mapped = clock_to_wall(CLOCK_MONOTONIC, (int64_t)mapping->time);
	if (clock_nanoseconds(info->st_ctim) <= mapped)
		return true;
	// Deleting and renaming move the change time too, and leave the contents alone.
	g_autofree char *name = fd_path(fd);
	return clock_nanoseconds(info->st_mtim) <= mapped && name && !g_str_has_suffix(name, path);
}

static bool check_inode(const struct mapped_file *file, const struct mapping *mapping, int fd,
			const struct stat *info, GError **error)
{
	if (!has_inode(fd, info, mapping))
		return fail(error, ERROR_INVALID, "another file has taken its place");
	if (!is_as_mapped(fd, info, mapping, file->path))
		return fail(error, ERROR_INVALID, "it was changed after it had been mapped");
	return true;
}

/** The holder's build ID, if it has one, says nothing of what was put after it. */
static bool take_embedded(struct mapped_file *file, const struct mapping *mapping, int fd,
			  const struct stat *info)
{
	// A JIT's memfd is mapped thousands of times, and holds none.
	if (g_str_has_prefix(file->path, "/memfd:") || !is_as_mapped(fd, info, mapping, file->path))
		return false;
	uint64_t start;
	AUTO_CLOSE int copy = elf_copy_embedded(fd, mapping->offset, &start);
	struct stat copy_info;
	struct elf_identity *identity =
		copy < 0 || fstat(copy, &copy_info) ? NULL : elf_identity_read(copy, NULL);
	if (!identity)
		return false;
	g_autofree char *path = file->path;
	file->path = g_strdup_printf("%s!0x%jx", path, (uintmax_t)start);
	file->start = start;
	file->holder = *info;
	identity->mtime = info->st_mtime;
	enum verdict_kind verdict = file->build_id ? VERDICT_BUILD_ID : VERDICT_INODE;
	g_clear_pointer(&file->build_id, g_free);
	mapped_file_set(file, fd_steal(&copy), &copy_info, identity, verdict);
	g_free(file->instance);
	file->instance = file->build_id ? NULL : file_version(info);
	return true;
}

bool lies_past_segments(const struct mapping *mapping, const struct elf_identity *identity)
{
	for (unsigned i = 0; identity && i < identity->segments->len; i++) {
		const struct load_segment *segment =
			&g_array_index(identity->segments, struct load_segment, i);
		if (mapping->offset < segment->offset + segment->size)
			return false;
	}
	return true;
}

bool verify_mapped_file(struct mapped_file *file, const struct mapping *mapping, int fd,
			GError **error)
{
	AUTO_CLOSE int candidate = fd;
	struct stat info;
	if (fstat(candidate, &info))
		return fail_errno(error, "it cannot be examined");
	if (!file->build_id && !check_inode(file, mapping, candidate, &info, error))
		return false;
	g_autoptr(ElfIdentity) identity = elf_identity_read(candidate, error);
	if (identity && file->build_id && !build_id_equal(file->build_id, identity->build_id))
		return fail(error, ERROR_INVALID, "another build has taken its place");
	if ((identity || !file->build_id) && lies_past_segments(mapping, identity) &&
	    take_embedded(file, mapping, candidate, &info)) {
		g_clear_error(error);
		return true;
	}
	if (!identity)
		return false;
	if (!(identity->contents & ELF_HAS_CODE) && identity->contents & ELF_HAS_DWARF)
		return fail(error, ERROR_INVALID, "its debug file has taken its place");
	mapped_file_set(file, fd_steal(&candidate), &info, g_steal_pointer(&identity),
			file->build_id ? VERDICT_BUILD_ID : VERDICT_INODE);
	return true;
}

static struct mapping find_own_vdso(void)
{
	g_autofree char *text = file_text("/proc/self/maps");
	g_autoptr(GArray) lines = maps_read(text, 0);
	for (unsigned i = 0; i < lines->len; i++) {
		const struct mapping *line = &g_array_index(lines, struct maps_line, i).mapping;
		if (line->kind == OBJECT_VDSO)
			return (struct mapping){ .start = line->start, .size = line->size };
	}
	return (struct mapping){ 0 };
}

bool verify_vdso(struct mapped_file *file, const struct mapping *mapping, GError **error)
{
	struct mapping ours = find_own_vdso();
	if (!ours.size || (ours.start > UINT32_MAX) != (mapping->start > UINT32_MAX))
		return fail(error, ERROR_UNSUPPORTED,
			    "it belongs to a process of another word size");

	// NOLINTNEXTLINE(performance-no-int-to-ptr): the kernel gives the address as a number
	AUTO_CLOSE int fd = fd_open_copy((const void *)(uintptr_t)ours.start, ours.size);
	struct stat info;
	if (fd < 0 || fstat(fd, &info))
		return fail_errno(error, "it cannot be copied");
	struct elf_identity *identity = elf_identity_read(fd, error);
	if (!identity)
		return false;
	identity->mtime = 0;
	mapped_file_set(file, fd_steal(&fd), &info, identity, VERDICT_MEMORY);
	return true;
}
