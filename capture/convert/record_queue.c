#include "capture/convert/record_queue.h"

#include "base/prefetch.h"

static bool precedes(const struct queued_record *a, const struct queued_record *b)
{
	return a->packed.time != b->packed.time ? a->packed.time < b->packed.time
						: a->arrival < b->arrival;
}

void record_queue_push(struct record_queue *queue, struct queued_record record)
{
	if (queue->len == queue->capacity) {
		queue->capacity = MAX(256, 2 * queue->capacity);
		queue->heap = g_renew(struct queued_record, queue->heap, queue->capacity);
	}
	record.arrival = queue->arrivals++;
	size_t hole = queue->len++;
	for (; hole && precedes(&record, &queue->heap[(hole - 1) / 2]); hole = (hole - 1) / 2)
		queue->heap[hole] = queue->heap[(hole - 1) / 2];
	queue->heap[hole] = record;
}

bool record_queue_pop(struct record_queue *queue, uint64_t time, struct queued_record *record)
{
	struct queued_record *heap = queue->heap;
	if (!queue->len || heap[0].packed.time > time)
		return false;
	*record = heap[0];

	struct queued_record last = heap[--queue->len];
	size_t hole = 0;
	for (size_t child = 1; child < queue->len; child = 2 * hole + 1) {
		if (child + 1 < queue->len && precedes(&heap[child + 1], &heap[child]))
			child++;
		if (!precedes(&heap[child], &last))
			break;
		heap[hole] = heap[child];
		hole = child;
	}
	heap[hole] = last;
	prefetch(heap[0].packed.bytes, MIN(heap[0].packed.size, SAMPLE_HEAD_SIZE));
	return true;
}
