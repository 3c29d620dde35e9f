// Records that await their turn: each CPU's come in order of time, but the CPUs' are interleaved.
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#define SAMPLE_HEAD_SIZE 512 // about as far as a sample's registers

struct queued_record {
	uint64_t time;
	uint64_t arrival;     // set by the queue: keeps records of one time in order
	const uint8_t *bytes; // NULL for the start of a loss, whose end is pinned
	GBytes *owner;	      // a reference that keeps the bytes
	void *pinned;	      // what was pinned for the record on its arrival
	uint32_t size, event;
};

/** A binary heap. A zeroed one is empty. */
struct record_queue {
	struct queued_record *heap;
	size_t len, capacity;
	uint64_t arrivals;
};

void record_queue_push(struct record_queue *queue, struct queued_record record);

/** Takes out the oldest record, if it is not later than @time. */
bool record_queue_pop(struct record_queue *queue, uint64_t time, struct queued_record *record);

/** The queue must be empty. */
void record_queue_clear(struct record_queue *queue);
