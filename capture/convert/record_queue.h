// Records that await their turn: each CPU's come in order of time, but the CPUs' are interleaved.
#pragma once

#include "capture/convert/task_event.h"

#define SAMPLE_HEAD_SIZE 512 // about as far as a sample's registers

struct queued_record {
	struct packed_record packed; // without a decoder: the start of a loss, whose end is pinned
	uint64_t arrival : 63;	     // set by the queue
	uint64_t pins_file : 1;	     // and not a birth
	void *pinned;		     // on its arrival
};

/** A binary heap. A zeroed one is empty, and its owner frees the heap. */
struct record_queue {
	struct queued_record *heap;
	size_t len, capacity;
	uint64_t arrivals;
};

void record_queue_push(struct record_queue *queue, struct queued_record record);

/** Takes out the oldest record, if it is not later than @time. */
bool record_queue_pop(struct record_queue *queue, uint64_t time, struct queued_record *record);
