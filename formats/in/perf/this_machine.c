#include "formats/in/perf/this_machine.h"

#include <elf.h>
#include <fcntl.h>
#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "archive/objects/elf_identity.h"
#include "archive/objects/file_opener.h"
#include "base/file.h"
#include "base/quantity.h"
#include "base/text.h"

static int64_t nanoseconds(struct timespec time)
{
	return (uint64_t)time.tv_sec * NS_PER_SECOND + time.tv_nsec;
}

struct this_machine this_machine_compare(const struct perf_header *header, int fd)
{
	struct utsname system;
	struct stat status;
	if (uname(&system) || fstat(fd, &status))
		return (struct this_machine){ 0 };
	return (struct this_machine){
		.may_be_origin = (!header->host || g_str_equal(header->host, system.nodename)) &&
				 (!header->release || g_str_equal(header->release, system.release)),
		.boot_time = (g_get_real_time() - g_get_monotonic_time()) * 1000,
		.recording_end = nanoseconds(status.st_mtim),
		.recording_owner = status.st_uid,
	};
}

bool this_machine_has_mapped(const struct this_machine *machine, const struct mapping *mapping,
			     int fd)
{
	struct stat status;
	if (!machine->may_be_origin || fstat(fd, &status) || status.st_ino != mapping->inode ||
	    status.st_dev != makedev(mapping->major, mapping->minor))
		return false;
	long generation = 0;
	if (mapping->inode_generation && !ioctl(fd, FS_IOC_GETVERSION, &generation) &&
	    (uint32_t)generation != (uint32_t)mapping->inode_generation)
		return false;
	// perf's clock counts from boot, though it strays a little from the system's.
	int64_t mapped_at = machine->boot_time + MIN(mapping->time, INT64_MAX / 2) + NS_PER_SECOND;
	return nanoseconds(status.st_ctim) <= MIN(mapped_at, machine->recording_end);
}

int this_machine_open_jit_file(const struct this_machine *machine, const char *path)
{
	if (!machine->may_be_origin || machine->recording_end < machine->boot_time)
		return -1;
	AUTO_CLOSE int fd = file_opener_open(&local_opener, path);
	struct statx status;
	if (fd < 0 || statx(fd, "", AT_EMPTY_PATH, STATX_UID | STATX_MTIME | STATX_BTIME, &status))
		return -1;
	// Pids are used again, so the file must be of this boot and no younger than the recording.
	int64_t born =
		status.stx_mask & STATX_BTIME ? status.stx_btime.tv_sec : status.stx_mtime.tv_sec;
	bool is_of_the_time = status.stx_mtime.tv_sec >= machine->boot_time / NS_PER_SECOND &&
			      born <= machine->recording_end / NS_PER_SECOND;
	bool is_trusted = status.stx_uid == machine->recording_owner || status.stx_uid == geteuid();
	return is_of_the_time && is_trusted ? fd_steal(&fd) : -1;
}

static GBytes *read_file(const char *path)
{
	char *text;
	size_t size;
	return g_file_get_contents(path, &text, &size, NULL) ? g_bytes_new_take(text, size) : NULL;
}

static bool is_running_kernel(const char *build_id)
{
	g_autoptr(GBytes) notes = read_file("/sys/kernel/notes");
	if (!notes)
		return false;
	struct cursor in = cursor_over(g_bytes_get_data(notes, NULL), g_bytes_get_size(notes));
	in.big_endian = G_BYTE_ORDER == G_BIG_ENDIAN;
	while (!cursor_at_end(&in)) {
		uint64_t name_size = cursor_u32(&in), size = cursor_u32(&in),
			 type = cursor_u32(&in);
		const char *name = cursor_bytes(&in, (name_size + 3) / 4 * 4);
		const void *id = cursor_bytes(&in, (size + 3) / 4 * 4);
		if (id && type == NT_GNU_BUILD_ID && name_size == 4 && !memcmp(name, "GNU", 4)) {
			g_autofree char *hex = text_hex(id, size);
			return build_id_equal(hex, build_id);
		}
	}
	return false;
}

GBytes *this_machine_kallsyms(const char *build_id)
{
	// The running kernel shows zeros for its addresses to those without privileges.
	GBytes *text = is_running_kernel(build_id) ? read_file("/proc/kallsyms") : NULL;
	const char *start = text ? g_bytes_get_data(text, NULL) : NULL;
	if (start &&
	    !g_strstr_len(start, MIN(g_bytes_get_size(text), 64 * KIB), "00000000 T _stext"))
		return text;
	g_clear_pointer(&text, g_bytes_unref);
	g_autofree char *cached = g_build_filename(
		g_get_home_dir(), ".debug", KERNEL_MAPPING_PREFIX, build_id, "kallsyms", NULL);
	return read_file(cached);
}
