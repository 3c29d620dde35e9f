#include "formats/in/perf/this_machine.h"

#include <fcntl.h>
#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "archive/elf/identity.h"
#include "archive/locate/file_opener.h"
#include "base/os/file.h"
#include "base/quantity.h"
#include "base/text.h"
#include "capture/convert/kernel/kernel_notes.h"
#include "capture/kernel/features.h"

#define FILE_CLOCK_SLACK (SECOND / 50) // files get their times from a coarse clock
#define LATEST_TIME (INT64_MAX / 4)    // so that sums of times cannot overflow

static int64_t nanoseconds(struct statx_timestamp time)
{
	return CLAMP(time.tv_sec, 0, LATEST_TIME / SECOND) * SECOND + time.tv_nsec;
}

static bool stat_fd(int fd, struct statx *status)
{
	return fd >= 0 && !statx(fd, "", AT_EMPTY_PATH, STATX_BASIC_STATS | STATX_BTIME, status);
}

/** Unless perf has noted its clock, the file cannot have been written before its last record. */
static int64_t find_clock_start(const struct perf_header *header, struct statx_timestamp written,
				uint64_t last_time)
{
	if (header->wall_offset)
		return MIN(header->wall_offset, LATEST_TIME);
	int64_t lost_fraction = written.tv_nsec ? 0 : SECOND; // as in a tarball
	return nanoseconds(written) + lost_fraction - (int64_t)MIN(last_time, LATEST_TIME);
}

struct this_machine this_machine_compare(const struct perf_header *header, int fd,
					 uint64_t last_time)
{
	struct utsname system;
	struct statx status;
	if (uname(&system) || !stat_fd(fd, &status))
		return (struct this_machine){ 0 };
	struct this_machine machine = {
		.may_be_origin = (!header->host || g_str_equal(header->host, system.nodename)) &&
				 (!header->release || g_str_equal(header->release, system.release)),
		.boot_time = (g_get_real_time() - g_get_monotonic_time()) * 1000,
		.recording_start =
			status.stx_mask & STATX_BTIME ? nanoseconds(status.stx_btime) : INT64_MAX,
		.recording_end = nanoseconds(status.stx_mtime),
		.latest_clock_start = find_clock_start(header, status.stx_mtime, last_time),
		.recording_owner = status.stx_uid,
	};
	if (machine.may_be_origin && machine.recording_end > machine.boot_time)
		machine.max_stack = kernel_max_stack();
	return machine;
}

static int64_t latest_time_of(const struct this_machine *machine, const struct mapping *mapping)
{
	return machine->latest_clock_start + (int64_t)MIN(mapping->time, LATEST_TIME) +
	       FILE_CLOCK_SLACK;
}

static bool is_same_device(const struct mapping *mapping, const struct statx *status)
{
	return status->stx_dev_major == mapping->major && status->stx_dev_minor == mapping->minor;
}

static bool is_same_inode(const struct mapping *mapping, int fd, const struct statx *status)
{
	long generation = 0;
	return status->stx_ino == mapping->inode &&
	       (!mapping->inode_generation || ioctl(fd, FS_IOC_GETVERSION, &generation) ||
		(uint32_t)generation == (uint32_t)mapping->inode_generation);
}

/** The status also changes when perf links the file into its cache. */
static int64_t last_write(const struct statx *status)
{
	int64_t changed = nanoseconds(status->stx_ctime), written = nanoseconds(status->stx_mtime);
	return status->stx_nlink == 1 ? changed : written <= changed ? written : 0;
}

/** Whether `perf inject --jit` made up @mapping, and wrote its file after the recording. */
static bool mapping_is_injected(const struct mapping *mapping)
{
	return g_pattern_match_simple("jitted-*-*.so", text_base_name(mapping->path));
}

bool this_machine_saw_change(const struct this_machine *machine, const struct mapping *mapping,
			     const char *build_id)
{
	if (!machine->may_be_origin || mapping->kind != OBJECT_FILE || mapping_is_injected(mapping))
		return false;
	AUTO_CLOSE int fd = file_opener_open(&local_opener, mapping->path);
	struct statx status;
	if (!stat_fd(fd, &status) || nanoseconds(status.stx_ctime) > machine->recording_end)
		return false;
	// Another inode shows the change even where the times are too close to tell.
	bool is_successor = is_same_device(mapping, &status) &&
			    !is_same_inode(mapping, fd, &status) &&
			    nanoseconds(status.stx_ctime) >= machine->recording_start;
	if (!is_successor && last_write(&status) <= latest_time_of(machine, mapping))
		return false;
	// Copying the perf.data makes the recording seem later, so this may not be what perf read.
	g_autoptr(ElfIdentity) identity = elf_identity_read(fd, NULL);
	return identity && build_id_equal(identity->build_id, build_id);
}

static bool is_unchanged(const struct this_machine *machine, const struct mapping *mapping,
			 const struct statx *status)
{
	// Its record has the time at which its code was compiled.
	if (mapping_is_injected(mapping))
		return nanoseconds(status->stx_mtime) <= machine->recording_end;
	// perf's clock counts from boot, though it strays a little from the system's.
	int64_t since_boot = machine->boot_time + MIN(mapping->time, LATEST_TIME) + SECOND;
	int64_t mapped_at = MIN(since_boot, latest_time_of(machine, mapping));
	return nanoseconds(status->stx_ctime) <= MIN(mapped_at, machine->recording_end);
}

const char *this_machine_doubt(const struct this_machine *machine, const struct mapping *mapping,
			       int fd)
{
	struct statx status;
	// An injected record has a made-up generation.
	if (!stat_fd(fd, &status) || !is_same_device(mapping, &status) ||
	    !(mapping_is_injected(mapping) ? status.stx_ino == mapping->inode
					   : is_same_inode(mapping, fd, &status)))
		return "is not the inode that was mapped";
	return is_unchanged(machine, mapping, &status)
		       ? NULL
		       : "has changed since it was mapped, by its ctime";
}

int this_machine_open_jit_file(const struct this_machine *machine, const char *path)
{
	if (!machine->may_be_origin || machine->recording_end < machine->boot_time)
		return -1;
	AUTO_CLOSE int fd = file_opener_open(&local_opener, path);
	struct statx status;
	if (!stat_fd(fd, &status))
		return -1;
	// Pids are used again, so the file must be of this boot and no younger than the recording.
	int64_t born =
		status.stx_mask & STATX_BTIME ? status.stx_btime.tv_sec : status.stx_mtime.tv_sec;
	bool is_of_the_time = status.stx_mtime.tv_sec >= machine->boot_time / SECOND &&
			      born <= machine->recording_end / SECOND;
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
	struct mapping kernel = { 0 };
	kernel_notes_identify(notes, &kernel);
	g_autofree char *running = text_hex(kernel.build_id, kernel.build_id_size);
	return kernel.build_id_size && build_id_equal(running, build_id);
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
