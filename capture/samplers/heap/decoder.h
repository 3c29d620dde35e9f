// Checks a heap's records, which the target may have made up, and gives them to the converter.
#pragma once

#include "capture/convert/converter.h"
#include "capture/samplers/heap/mailbox.h"

#define LIMIT_HEAP_QUEUE (64 * MIB) // of records in the converter, before more are taken

struct heap_decoder {
	struct decoder base;
	struct converter *converter;
	const struct architecture *architecture;
	uint64_t period;
	uint64_t until;	   // later records are passed over
	GRand *rounding;   // of counts, so that they add up without bias
	uint32_t thinning; // of the mailbox
	int64_t thinned_at;
	bool has_thinned;
	uint64_t nr_samples, nr_invalid;
};

void heap_decoder_init(struct heap_decoder *decoder, struct converter *converter,
		       const char *machine, uint64_t period);
void heap_decoder_clear(struct heap_decoder *decoder);

/**
 * Copies the record in the @size bytes at @bytes, which may be changing. Returns whether there is
 * room for more.
 */
bool heap_decoder_add(struct heap_decoder *decoder, const void *bytes, size_t size);

/** Adds the records that are ready, and frees their slots. With @all, whatever the room. */
void heap_decoder_empty(struct heap_decoder *decoder, struct mailbox *mailbox, int64_t now,
			bool all);
