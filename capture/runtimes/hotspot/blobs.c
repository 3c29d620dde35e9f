#include "capture/runtimes/hotspot/blobs.h"

#include "capture/runtimes/hotspot/nmethod.h"

#define FREE_SEGMENT 0xff
#define MAX_HOPS 4096
#define MAX_BLOB_SIZE (64 * MIB)
#define MAX_FRAME_SIZE MIB
#define MAX_NAME 100
#define MAX_STUBS 4096
#define OVERHEAD 150 // about what the map and the allocator add

struct stub_part {
	uint64_t start, end;
	uint32_t place;
};

static void blob_clear(void *data)
{
	struct code_blob *blob = data;
	g_clear_pointer(&blob->points, g_array_unref);
	g_clear_pointer(&blob->parts, g_array_unref);
}

static void blob_unref(void *blob)
{
	g_rc_box_release_full(blob, blob_clear);
}

const struct range_item_type blob_items = { g_rc_box_acquire, blob_unref };

bool blobs_find_heaps(struct jvm *jvm)
{
	struct process_memory *memory = jvm->memory;
	const struct hotspot_layout *layout = &jvm->layout;
	// The call stub is made after all the heaps, and before any Java runs.
	jvm->call_stub_return = hotspot_get(memory, 0, layout->call_stub_return);
	uint64_t list = jvm->call_stub_return ? hotspot_get(memory, 0, layout->heaps) : 0;
	uint64_t count = list ? hotspot_get(memory, list, layout->array_length) : 0;
	for (jvm->nr_heaps = 0; jvm->nr_heaps < MIN(count, MAX_CODE_HEAPS); jvm->nr_heaps++) {
		uint64_t heap =
			process_memory_word(memory, hotspot_get(memory, list, layout->array_data) +
							    jvm->nr_heaps * WORD);
		jvm->heaps[jvm->nr_heaps] = (struct code_heap){
			hotspot_get(memory, heap + layout->heap_memory.at, layout->space_low),
			hotspot_get(memory, heap + layout->heap_memory.at, layout->space_end),
			hotspot_get(memory, heap + layout->heap_map.at, layout->space_low),
			hotspot_get(memory, heap, layout->heap_shift) % 32,
		};
	}
	return blobs_cover(jvm, jvm->call_stub_return);
}

static const struct code_heap *heap_at(const struct jvm *jvm, uint64_t address)
{
	for (const struct code_heap *heap = jvm->heaps; heap < jvm->heaps + jvm->nr_heaps; heap++)
		if (address >= heap->start && address < heap->end)
			return heap;
	return NULL;
}

bool blobs_cover(const struct jvm *jvm, uint64_t address)
{
	return heap_at(jvm, address);
}

static struct cursor view(void *user, uint64_t address)
{
	struct jvm *jvm = user;
	bool is_read = blobs_cover(jvm, address) &&
		       process_memory_read(jvm->memory, address, jvm->instruction,
					   sizeof(jvm->instruction));
	return cursor_over(jvm->instruction, is_read ? sizeof(jvm->instruction) : 0);
}

struct code blobs_code(struct jvm *jvm, const struct architecture *architecture)
{
	return (struct code){ architecture, view, jvm };
}

static bool is_in_use(struct jvm *jvm, uint64_t start)
{
	return hotspot_get(jvm->memory, start - jvm->layout.sizeof_block,
			   jvm->layout.block_is_used);
}

/** A heap's map has a byte for each segment: how many to go back, towards the block's first. */
static uint64_t find_start(struct jvm *jvm, uint64_t address)
{
	const struct code_heap *heap = heap_at(jvm, address);
	uint64_t segment = heap ? (address - heap->start) >> heap->shift : 0;
	for (unsigned i = 0; heap && i < MAX_HOPS; i++) {
		uint8_t hop;
		if (!process_memory_read(jvm->memory, heap->segment_map + segment, &hop, 1) ||
		    hop == FREE_SEGMENT || hop > segment)
			return 0;
		if (!hop)
			return heap->start + (segment << heap->shift) + jvm->layout.sizeof_block;
		segment -= hop;
	}
	return 0;
}

static char *read_name(struct jvm *jvm, uint64_t address)
{
	g_autofree char *name = process_memory_string(jvm->memory, address, MAX_NAME);
	for (const char *at = name; at && *at; at++)
		if (!g_ascii_isprint(*at))
			return NULL;
	return name && *name ? g_steal_pointer(&name) : NULL;
}

static uint32_t name_stub(struct jvm *jvm, const char *name)
{
	g_autofree char *marked = g_strconcat("[", name, "]", NULL);
	struct named_frames *names = jvm->host->names;
	uint32_t function =
		named_frames_function(names, &(struct named_function){ LANGUAGE_JAVA, marked });
	return named_frames_place(names, function, 0, 0);
}

static bool read_blob(struct jvm *jvm, struct code_blob *blob)
{
	struct process_memory *memory = jvm->memory;
	const struct hotspot_layout *layout = &jvm->layout;
	uint64_t start = blob->start;
	blob->name = hotspot_get(memory, start, layout->blob_name);
	g_autofree char *name = read_name(jvm, blob->name);
	// Nothing runs in the compilers' buffers.
	if (!name || strstr(name, "CodeBuffer") || g_str_has_prefix(name, "Compile::"))
		return false;
	blob->code = hotspot_get(memory, start, layout->code_begin)
			     ?: start + hotspot_get(memory, start, layout->code_offset);
	uint64_t frame_size = hotspot_get(memory, start, layout->frame_size);
	blob->frame_size = frame_size <= MAX_FRAME_SIZE / WORD ? frame_size * WORD : 0;
	uint64_t complete = hotspot_get(memory, start, layout->frame_complete);
	blob->frame_complete = blob->code + (complete < MIN(blob->size, INT16_MAX) ? complete : 0);
	if (g_str_equal(name, "nmethod") || g_str_equal(name, "native nmethod")) {
		blob->kind = BLOB_METHOD;
		return nmethod_read(jvm, blob);
	}
	blob->kind = g_str_equal(name, "Interpreter") ? BLOB_INTERPRETER
		     : strstr(name, "C2I")	      ? BLOB_ADAPTER
						      : BLOB_STUB;
	blob->is_upcall = strstr(name, "upcall") || strstr(name, "Upcall");
	blob->place = name_stub(jvm, name);
	return true;
}

static bool is_still_there(struct jvm *jvm, const struct code_blob *blob)
{
	const struct hotspot_layout *layout = &jvm->layout;
	return is_in_use(jvm, blob->start) &&
	       hotspot_get(jvm->memory, blob->start, layout->blob_name) == blob->name &&
	       hotspot_get(jvm->memory, blob->start, layout->blob_size) == blob->size &&
	       (blob->kind != BLOB_METHOD ||
		hotspot_get(jvm->memory, blob->start, layout->compile_id) == blob->compile_id);
}

/** Makes room for @blob, which remembers whether a method that it overlaps was called the same. */
static void displace(struct jvm *jvm, struct code_blob *blob)
{
	for (const struct range *range; (range = range_map_next(jvm->blobs, blob->start)) &&
					range->start < blob->start + blob->size;) {
		struct code_blob *old = range->item;
		blob->sighting.has_rival = true;
		if (old->key == blob->key)
			blob->sighting.rival_key = old->key;
		g_ptr_array_add(jvm->replaced, g_rc_box_acquire(old));
		range_map_remove(&jvm->blobs, range->start, range->end - range->start);
	}
}

struct code_blob *blob_at(struct jvm *jvm, uint64_t address)
{
	const struct range *range = range_map_find(jvm->blobs, address);
	struct code_blob *old = range ? range->item : NULL;
	if (old && sighting_is_due(jvm, &old->sighting))
		sighting_note(jvm, &old->sighting, is_still_there(jvm, old));
	if (old && old->sighting.last == old->sighting.checked)
		return old;

	struct code_blob found = { .start = find_start(jvm, address) };
	if (!found.start || !is_in_use(jvm, found.start))
		return old;
	found.size = hotspot_get(jvm->memory, found.start, jvm->layout.blob_size);
	if (found.size > MAX_BLOB_SIZE || address - found.start >= found.size ||
	    found.start > INT64_MAX || !read_blob(jvm, &found) ||
	    !sighting_init(jvm, &found.sighting)) {
		blob_clear(&found);
		return old;
	}
	struct code_blob *blob = g_rc_box_dup(sizeof(found), &found);
	displace(jvm, blob);
	range_map_add(&jvm->blobs, blob->start, blob->size, 0, blob);
	blob_unref(blob);
	jvm->size += OVERHEAD + sizeof(found);
	return blob;
}

/**
 * Intrinsics share a few blobs. The JVM lists them for its crash reports, in entries of five words:
 * the next, the group, the name, the start and the end. Those words are not in its tables.
 */
static void read_parts(struct jvm *jvm, struct code_blob *blob)
{
	blob->parts = g_array_new(false, false, sizeof(struct stub_part));
	uint64_t list = jvm->library->stub_list, entry[5];
	*entry = list ? process_memory_word(jvm->memory, list + jvm->bias) : 0;
	for (unsigned i = 0; i < MAX_STUBS && *entry &&
			     process_memory_read(jvm->memory, *entry, entry, sizeof(entry));
	     i++) {
		struct stub_part part = { entry[3], entry[4] };
		if (part.start < blob->code || part.end > blob->start + blob->size)
			continue;
		g_autofree char *name = read_name(jvm, entry[2]);
		part.place = name ? name_stub(jvm, name) : blob->place;
		g_array_append_val(blob->parts, part);
		jvm->size += sizeof(part);
	}
}

uint32_t blob_stub_place(struct jvm *jvm, struct code_blob *blob, uint64_t address)
{
	if (blob->kind != BLOB_STUB || blob->frame_size)
		return blob->place;
	if (!blob->parts)
		read_parts(jvm, blob);
	for (unsigned i = 0; i < blob->parts->len; i++) {
		const struct stub_part *part = &g_array_index(blob->parts, struct stub_part, i);
		if (address >= part->start && address < part->end)
			return part->place;
	}
	return blob->place;
}
