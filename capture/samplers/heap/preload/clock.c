#include "capture/samplers/heap/preload/clock.h"

#include <fcntl.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <time.h>

#include "capture/samplers/heap/preload/symbols.h"

#define VDSO_REACH (4 * SMALLEST_PAGE)
#define SECOND INT64_C(1000000000)

static int (*vdso_clock)(clockid_t, struct timespec *);
static uint64_t last_time;
static int64_t offset; // by which this process's clock is ahead
static bool children_differ;

/** Old versions of glibc have a variable of the same name. */
static void *find_in_vdso(const char *name)
{
	struct definition found = symbols_find(name);
	void *address = found.earlier ?: found.address;
	return (uintptr_t)address - getauxval(AT_SYSINFO_EHDR) < VDSO_REACH ? address : NULL;
}

void clock_open(void)
{
	// The C library's may have been replaced by one that tells another time.
	vdso_clock = find_in_vdso("__vdso_clock_gettime") ?: find_in_vdso("__kernel_clock_gettime");
	clock_find_namespace();
}

static int64_t take_number(const char **text)
{
	while (**text == ' ')
		++*text;
	bool is_negative = **text == '-';
	int64_t number = 0;
	for (*text += is_negative; **text >= '0' && **text <= '9'; ++*text)
		number = 10 * number + (**text - '0');
	return is_negative ? -number : number;
}

static uint64_t inode_of(const char *path)
{
	struct stat status;
	status.st_ino = 0;
	SYSTEM_CALL(newfstatat, AT_FDCWD, (uintptr_t)path, (uintptr_t)&status);
	return status.st_ino;
}

void clock_find_namespace(void)
{
	long fd = SYSTEM_CALL(openat, AT_FDCWD, (uintptr_t) "/proc/self/timens_offsets",
			      O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return;
	char text[128];
	long size = SYSTEM_CALL(read, fd, (uintptr_t)text, sizeof(text) - 1);
	SYSTEM_CALL(close, fd);
	text[size < 0 ? 0 : size] = '\0';
	const char *numbers = text_after(text, "monotonic");
	if (!numbers)
		return;
	int64_t found = take_number(&numbers) * SECOND;
	found += take_number(&numbers);
	// The file is about the namespace that children get, which unshare() sets apart.
	children_differ = found != offset && inode_of("/proc/self/ns/time") !=
						     inode_of("/proc/self/ns/time_for_children");
	if (!children_differ)
		offset = found;
}

void clock_expect_namespace(void)
{
	children_differ = true;
}

void clock_begin_child(void)
{
	if (children_differ)
		clock_find_namespace();
}

uint64_t clock_time(void)
{
	struct timespec now = { 0 };
	if (!vdso_clock || vdso_clock(CLOCK_MONOTONIC, &now))
		SYSTEM_CALL(clock_gettime, CLOCK_MONOTONIC, (uintptr_t)&now);
	uint64_t time = now.tv_sec * SECOND + now.tv_nsec - offset, last;
	do {
		last = __atomic_load_n(&last_time, __ATOMIC_RELAXED);
		time = time > last ? time : last + 1;
	} while (!__sync_bool_compare_and_swap(&last_time, last, time));
	return time;
}
