#include "capture/samplers/timer/exchange.h"

#include <sys/eventfd.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/error.h"
#include "base/os/file.h"
#include "capture/target/clock.h"

#define ROOM_FOR_SAMPLES (EXCHANGE_RING_SIZE / 4 * 3)
#define WATERMARK (EXCHANGE_RING_SIZE / 8)

struct exchange *exchange_new(GError **error)
{
	AUTO_CLOSE int bell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	struct exchange *exchange = bell < 0 ? MAP_FAILED
					     : mmap(NULL, sizeof(*exchange), PROT_READ | PROT_WRITE,
						    MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (exchange == MAP_FAILED) {
		fail_errno(error, "cannot allocate the timer sampler's buffer");
		return NULL;
	}
	exchange->bell = fd_steal(&bell);
	return exchange;
}

void exchange_free(struct exchange *exchange)
{
	close(exchange->bell);
	munmap(exchange, sizeof(*exchange));
}

void exchange_ring_bell(struct exchange *exchange)
{
	eventfd_write(exchange->bell, 1);
}

static struct timer_record *record_at(struct exchange *exchange, uint64_t position)
{
	return (struct timer_record *)(exchange->ring + position % EXCHANGE_RING_SIZE);
}

void exchange_put(struct exchange *exchange, const struct timer_record *record, const void *bytes)
{
	bool is_sample = record->kind == TASK_SAMPLE;
	size_t size = timer_record_size(record->nr_bytes);
	uint64_t used = exchange->head - exchange->tail + size;
	if (used > (is_sample ? ROOM_FOR_SAMPLES : EXCHANGE_RING_SIZE)) {
		exchange->nr_lost++;
		if (!is_sample)
			exchange->has_lost_track = true;
		return;
	}
	struct timer_record *room = record_at(exchange, exchange->head);
	*room = *record;
	room->time = clock_now();
	if (record->nr_bytes)
		memcpy(room->bytes, bytes, record->nr_bytes);
	exchange->head += size;
	if (used > WATERMARK)
		exchange_ring_bell(exchange);
}

void exchange_put_text(struct exchange *exchange, struct timer_record record, const char *text)
{
	record.nr_bytes = strlen(text) + 1;
	record.cpu = NUMBER_UNKNOWN;
	exchange_put(exchange, &record, text);
}

const struct timer_record *exchange_peek(struct exchange *exchange)
{
	return exchange->tail == exchange->head ? NULL : record_at(exchange, exchange->tail);
}

void exchange_consume(struct exchange *exchange)
{
	exchange->tail += timer_record_size(record_at(exchange, exchange->tail)->nr_bytes);
}

struct task_event timer_record_event(const struct timer_record *record)
{
	struct task_event event = { record->kind, record->pid, record->tid, record->cpu,
				    record->time };
	if (record->kind == TASK_FORK || record->kind == TASK_EXIT) {
		event.fork = (struct fork){ record->pid,	record->parent_pid, record->tid,
					    record->parent_pid, record->time,	    true };
	} else if (record->kind == TASK_EXEC || record->kind == TASK_NAME) {
		event.name.pid = record->pid;
		event.name.tid = record->tid;
		event.name.text = record->bytes;
		event.name.is_of_process = true;
	} else if (record->kind == TASK_MAPPING) {
		event.mapping = record->mapping;
		event.mapping.path = record->bytes;
		event.mapping.time = record->time;
	}
	return event;
}
