#include "capture/samplers/perf/ring.h"

#include <limits.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "base/error.h"
#include "base/limits.h"
#include "base/os/file.h"
#include "base/prefetch.h"
#include "capture/convert/record_queue.h"

bool ring_open(struct ring *ring, const struct kernel_event *tracker, int cpu, uint64_t size,
	       uint32_t wake_size, GError **error)
{
	// The ring belongs to an idle event on ourselves, as a target's would hang up at its exit.
	struct perf_event_attr attr = tracker->parts[0].attr;
	attr.disabled = attr.watermark = attr.use_clockid = 1;
	attr.clockid = CLOCK_MONOTONIC;
	attr.wakeup_watermark = wake_size;
	AUTO_CLOSE int fd = kernel_event_open(tracker, &attr, 0, cpu, 0, error);
	if (fd < 0)
		return false;
	size_t page = getpagesize();
	uint8_t *memory = mmap(NULL, page + size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (memory == MAP_FAILED)
		return fail_errno(error,
				  "cannot lock %" G_GUINT64_FORMAT
				  " KiB for the samples of CPU %d; "
				  "raise `ulimit -l` or kernel.perf_event_mlock_kb, end other "
				  "recordings, or lower --stack-size",
				  size / KIB, cpu);
	*ring = (struct ring){
		.fd = fd_steal(&fd), .control = (void *)memory, .data = memory + page, .size = size
	};
	return true;
}

void ring_close(struct ring *ring)
{
	munmap(ring->control, getpagesize() + ring->size);
	fd_clear(&ring->fd);
}

bool ring_is_full_at(const struct ring *ring, uint64_t used)
{
	return used + MIN(PATH_MAX + 256, ring->size / 4) > ring->size;
}

uint64_t ring_written(const struct ring *ring)
{
	return __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
}

void ring_begin(struct ring *ring)
{
	ring->head = ring_written(ring);
}

const struct perf_event_header *ring_peek(const struct ring *ring, uint64_t spare[8192])
{
	if (ring->tail == ring->head)
		return NULL;
	uint64_t offset = ring->tail & (ring->size - 1);
	const struct perf_event_header *record = (const void *)(ring->data + offset);
	uint64_t before_end = ring->size - offset;
	if (record->size <= before_end) {
		prefetch((const uint8_t *)record + record->size,
			 MIN(ring->head - ring->tail - record->size, SAMPLE_HEAD_SIZE));
		return record;
	}
	memcpy(spare, record, before_end);
	memcpy((uint8_t *)spare + before_end, ring->data, record->size - before_end);
	return (const void *)spare;
}

void ring_consume(struct ring *ring, const struct perf_event_header *record)
{
	ring_consume_until(ring, ring->tail + record->size);
}

void ring_consume_until(struct ring *ring, uint64_t place)
{
	ring->tail = place;
	__atomic_store_n(&ring->control->data_tail, ring->tail, __ATOMIC_RELEASE);
}
