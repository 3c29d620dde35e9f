#include "capture/counting/watch.h"

#include <errno.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

#include "base/error.h"
#include "base/os/locker.h"
#include "capture/samplers/perf/ring.h"
#include "capture/target/cpus.h"

#define RING_PAGES 16

void watch_free(struct watch *watch)
{
	lookout_clear(&watch->lookout);
	g_array_unref(watch->fds);
	g_array_unref(watch->rings);
	g_clear_pointer(&watch->cpus, g_array_unref);
	kernel_event_free(watch->tracker);
	g_free(watch);
}

struct watch *watch_new(GError **error)
{
	g_autoptr(Watch) watch = g_new(struct watch, 1);
	*watch = (struct watch){ .tracker = kernel_event_new_tracker(),
				 .cpus = cpus_select(NULL, error),
				 .rings = g_array_new(false, false, sizeof(struct ring)),
				 .fds = g_array_new(false, false, sizeof(int)) };
	g_array_set_clear_func(watch->rings, (GDestroyNotify)ring_close);
	g_array_set_clear_func(watch->fds, (GDestroyNotify)locker_discard);
	lookout_init(&watch->lookout);
	if (!watch->cpus)
		return NULL;
	for (unsigned i = 0; i < watch->cpus->len; i++) {
		struct ring ring;
		if (!ring_open(&ring, watch->tracker, g_array_index(watch->cpus, int, i),
			       (uint64_t)RING_PAGES * getpagesize(), 1, error))
			return NULL;
		g_array_append_val(watch->rings, ring);
	}
	return g_steal_pointer(&watch);
}

bool watch_add_thread(struct watch *watch, pid_t tid, bool with_descendants, GError **error)
{
	struct perf_event_attr attr = watch->tracker->parts[0].attr;
	attr.sample_type = COMMON_SAMPLE_TYPE;
	attr.sample_id_all = attr.use_clockid = 1;
	attr.clockid = CLOCK_MONOTONIC;
	attr.mmap = attr.comm = attr.comm_exec = attr.task = 1;
	attr.inherit = with_descendants;
	for (unsigned i = 0; i < watch->cpus->len; i++) {
		int fd = kernel_event_open(watch->tracker, &attr, tid,
					   g_array_index(watch->cpus, int, i), 0, error);
		if (fd < 0 && errno == ESRCH) {
			g_clear_error(error);
			return true;
		}
		if (fd < 0)
			return false;
		bool is_joined = !ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT,
					g_array_index(watch->rings, struct ring, i).fd);
		g_array_append_vals(watch->fds, &(int){ locker_deposit(fd) }, 1);
		if (!is_joined)
			return fail_errno(error, "cannot give %s a buffer", watch->tracker->name);
	}
	return true;
}

void watch_list_fds(const struct watch *watch, GArray *fds)
{
	for (unsigned i = 0; i < watch->rings->len; i++) {
		struct pollfd ring = { g_array_index(watch->rings, struct ring, i).fd, POLLIN };
		g_array_append_val(fds, ring);
	}
}

static void read_ring(struct watch *watch, struct ring *ring)
{
	uint64_t spare[8192];
	ring_begin(ring);
	for (const struct perf_event_header *record; (record = ring_peek(ring, spare));) {
		lookout_see(&watch->lookout, record, false);
		ring_consume(ring, record);
	}
}

void watch_take_dropped(struct watch *watch, GArray *all)
{
	do {
		for (unsigned i = 0; i < watch->rings->len; i++)
			read_ring(watch, &g_array_index(watch->rings, struct ring, i));
		g_autoptr(GArray) dropped = lookout_end_pass(&watch->lookout);
		g_array_append_vals(all, dropped->data, dropped->len);
	} while (lookout_has_suspect(&watch->lookout));
}
