// What Emscripten's C library lacks, leaves to its JavaScript, or does otherwise than glibc.
#include <glib.h>
#include <math.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/time.h>
#include <sys/utsname.h>
#include <time.h>

#include "base/limits.h"
#include "base/os/file.h"
#include "base/os/wasm/host.h"

static int refuse(int cause)
{
	errno = cause;
	return -1;
}

int memfd_create(const char *name, unsigned flags)
{
	int fd = host_open_memory();
	return fd < 0 ? refuse(-fd) : fd;
}

ssize_t sendfile(int to, int from, off_t *offset, size_t size)
{
	size = MIN(size, MIB);
	g_autofree void *piece = g_malloc(size);
	ssize_t got = fd_read_at(from, piece, size, *offset);
	if (got < 0 || !fd_write_all(to, piece, got))
		return -1;
	*offset += got;
	return got;
}

int renameat2(int from_folder, const char *from, int to_folder, const char *to, unsigned flags)
{
	return refuse(ENOSYS);
}

// Emscripten would refuse every link.
typeof(link) make_link IN_PLACE_OF(link);
int make_link(const char *from, const char *to)
{
	int outcome = host_hard_link(from, to);
	return outcome < 0 ? refuse(-outcome) : 0;
}

long syscall(long number, ...)
{
	return refuse(ENOSYS);
}

// Emscripten would grant every lock.
typeof(flock) refuse_lock IN_PLACE_OF(flock);
int refuse_lock(int fd, int operation)
{
	return refuse(ENOLCK);
}

static struct statx_timestamp timestamp(struct timespec time)
{
	return (struct statx_timestamp){ time.tv_sec, time.tv_nsec };
}

static struct timespec split_seconds(double seconds)
{
	return (struct timespec){ (time_t)seconds, (long)(fmod(seconds, 1) * 1e9) };
}

int statx(int folder, const char *path, int flags, unsigned mask, struct statx *status)
{
	struct stat plain;
	if (*path ? fstatat(folder, path, &plain, flags) : fstat(folder, &plain))
		return -1;
	double birth = *path ? 0 : host_birth_time(folder);
	*status = (struct statx){
		.stx_mask = STATX_BASIC_STATS | (birth ? STATX_BTIME : 0),
		.stx_nlink = plain.st_nlink,
		.stx_uid = plain.st_uid,
		.stx_gid = plain.st_gid,
		.stx_mode = plain.st_mode,
		.stx_ino = plain.st_ino,
		.stx_size = plain.st_size,
		.stx_btime = timestamp(split_seconds(birth)),
		.stx_ctime = timestamp(plain.st_ctim),
		.stx_mtime = timestamp(plain.st_mtim),
		.stx_dev_major = major((uint64_t)plain.st_dev),
		.stx_dev_minor = minor((uint64_t)plain.st_dev),
	};
	return 0;
}

int uname(struct utsname *system)
{
	*system = (struct utsname){ 0 };
	host_describe(HOST_SYSTEM, system->sysname, sizeof(system->sysname));
	host_describe(HOST_NAME, system->nodename, sizeof(system->nodename));
	host_describe(HOST_RELEASE, system->release, sizeof(system->release));
	host_describe(HOST_MACHINE, system->machine, sizeof(system->machine));
	return 0;
}

int clock_gettime(clockid_t clock, struct timespec *now)
{
	*now = split_seconds(host_seconds(clock == CLOCK_REALTIME));
	return 0;
}

time_t time(time_t *copy)
{
	time_t now = (time_t)host_seconds(true);
	return copy ? *copy = now : now;
}

// These two are all that is needed of GLib's main loop.
gint64 g_get_real_time(void)
{
	return (gint64)(host_seconds(true) * G_USEC_PER_SEC);
}

gint64 g_get_monotonic_time(void)
{
	return (gint64)(host_seconds(false) * G_USEC_PER_SEC);
}

const void *map_zone_file(const char *path, size_t *size) __asm__("__map_file");
const void *map_zone_file(const char *path, size_t *size)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY);
	struct stat status;
	if (fd < 0 || fstat(fd, &status) || !S_ISREG(status.st_mode))
		return NULL;
	*size = status.st_size;
	void *bytes = mmap(NULL, *size, PROT_READ, MAP_PRIVATE, fd, 0);
	return bytes == MAP_FAILED ? NULL : bytes;
}

int unmap_zone_file(void *bytes, size_t size) __asm__("__munmap");
int unmap_zone_file(void *bytes, size_t size)
{
	return munmap(bytes, size);
}

void *emscripten_memcpy_big(void *to, const void *from, size_t size);
void *emscripten_memcpy_big(void *to, const void *from, size_t size)
{
	return __builtin_memcpy(to, from, size); // one instruction
}

static int compare_plainly(const void *a, const void *b, void *compare)
{
	return ((GCompareFunc)compare)(a, b);
}

// musl's is several times slower than glibc's merge sort, and leaves equals in another order.
void qsort(void *items, size_t count, size_t size, int (*compare)(const void *, const void *))
{
	g_qsort_with_data(items, (int)count, size, compare_plainly, (void *)compare);
}
