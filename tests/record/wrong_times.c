// Preloaded into the recorder: a busy event's times leap, as a new cgroup's do now and then.
#include <linux/perf_event.h>
#include <stdint.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define BUSY 60000000 // nanoseconds
#define LEAP 1000000000000

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
ssize_t read(int fd, void *buffer, size_t size)
{
	ssize_t got = syscall(SYS_read, fd, buffer, size);
	uint64_t id, *counts = buffer; // the value, and the times enabled and running
	if ((got == 24 || got == 32) && !ioctl(fd, PERF_EVENT_IOC_ID, &id) && counts[2] > BUSY) {
		counts[1] += LEAP;
		counts[2] += LEAP;
	}
	return got;
}
