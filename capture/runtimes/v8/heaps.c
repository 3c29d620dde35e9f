#include "capture/runtimes/v8/heaps.h"

#include "base/hash.h"
#include "base/quantity.h"
#include "capture/shared/provider.h"

#define HEAP_PAGE_SIZE (256 * KIB)
#define UNCOUNTED_ERA (SECOND / 4)

GHashTable *v8_heaps_new(void)
{
	return g_hash_table_new_full(hash_int64, g_int64_equal, NULL, g_free);
}

static uint32_t read_count(const struct v8_reader *reader, const struct v8_heap *heap)
{
	return process_memory_number(reader->host->memory,
				     heap->address + reader->layout->heap_collections,
				     sizeof(uint32_t));
}

struct v8_heap *v8_heap_of(const struct v8_reader *reader, GHashTable *heaps, uint64_t object)
{
	const struct v8_version *version = reader->layout->version;
	struct process_memory *memory = reader->host->memory;
	uint64_t page = object & ~(uint64_t)(HEAP_PAGE_SIZE - 1);
	if (version->page_has_metadata)
		page = process_memory_word(memory, page + V8_WORD);
	uint64_t address = process_memory_word(memory, page + version->page_heap);
	struct v8_heap *heap = g_hash_table_lookup(heaps, &address);
	if (heap || !v8_is_object(address + 1) || g_hash_table_size(heaps) >= LIMIT_V8_HEAPS)
		return heap;
	heap = g_new0(struct v8_heap, 1);
	heap->address = address;
	heap->count = read_count(reader, heap);
	v8_heap_doubt(reader, heap);
	// Another heap may have had these addresses, but the first has no past if it has not
	// collected.
	if (reader->layout->heap_collections && !heap->count && !g_hash_table_size(heaps))
		heap->stable_since = 0;
	g_hash_table_insert(heaps, &heap->address, heap);
	return heap;
}

void v8_heap_doubt(const struct v8_reader *reader, struct v8_heap *heap)
{
	heap->era++;
	heap->read_at = reader->host->sample.now;
	heap->stable_since = reader->layout->heap_collections ? provider_now(reader->host->provider)
							      : UINT64_MAX;
}

void v8_heap_refresh(const struct v8_reader *reader, struct v8_heap *heap)
{
	if (!reader->layout->heap_collections) {
		if (reader->host->sample.now - heap->read_at > UNCOUNTED_ERA)
			v8_heap_doubt(reader, heap);
		return;
	}
	process_memory_forget(reader->host->memory);
	uint32_t count = read_count(reader, heap);
	if (process_memory_is_gone(reader->host->memory))
		return;
	heap->read_at = reader->host->sample.now;
	if (count == heap->count)
		return;
	heap->count = count;
	heap->has_collected = true;
	v8_heap_doubt(reader, heap);
}

void v8_heap_follow(const struct v8_reader *reader, struct v8_heap *heap)
{
	if (reader->host->sample.time <= heap->read_at)
		return;
	v8_heap_refresh(reader, heap);
	// Nothing more will be read, so what is known stays, but nothing vouches for it.
	if (process_memory_is_gone(reader->host->memory))
		heap->stable_since = UINT64_MAX;
}
