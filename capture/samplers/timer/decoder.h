// Gives the timer sampler's records to the converter, in the worker.
#pragma once

#include "capture/convert/converter.h"
#include "capture/record/plan.h"

struct timer_decoder {
	struct decoder base;
	const struct architecture *architectures[2]; // of 64 and 32 bits
	enum call_graph_method call_graph;
	struct event_value weight;
	uint64_t chain[TRACE_CAPACITY];
};

void timer_decoder_init(struct timer_decoder *decoder, enum call_graph_method call_graph);
void timer_decoder_add_records(struct timer_decoder *decoder, GBytes *block,
			       struct converter *converter);
