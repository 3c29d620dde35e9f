#include "analyze/views/annotate/listing.h"

#include "base/sorted.h"
#include "base/text.h"

static int compare_ranges(const void *left, const void *right)
{
	const struct decode_range *a = left, *b = right;
	return COMPARE(a->offset, b->offset) ?: (a->first_only - b->first_only) ?: COMPARE(b->size, a->size);
}

/** Sorts the ranges, cuts them so that none overlap, and gives them their addresses. */
static void prepare_ranges(GArray *ranges, const struct object_facts *facts)
{
	g_array_sort(ranges, compare_ranges);
	struct decode_range *all = (struct decode_range *)(void *)ranges->data;
	uint64_t covered = 0;
	guint kept = 0;
	for (guint i = 0; i < ranges->len; i++) {
		struct decode_range range = all[i];
		uint64_t end = range.offset + (range.first_only ? 1 : range.size);
		if (end <= covered || end <= range.offset)
			continue;
		if (range.offset < covered) {
			range.size = end - covered;
			range.offset = covered;
		}
		covered = end;
		if (!object_facts_address(facts, range.offset, &range.address))
			range.address = range.offset;
		if (kept)
			all[kept - 1].size =
				MIN(all[kept - 1].size, range.offset - all[kept - 1].offset);
		all[kept++] = range;
	}
	g_array_set_size(ranges, kept);
}

// In a module's file, a jump to another section leads to itself or to the next instruction, until
// the kernel relocates it.
static void drop_unrelocated_targets(GArray *instructions)
{
	for (guint i = 0; i < instructions->len; i++) {
		struct disassembled *jump = &g_array_index(instructions, struct disassembled, i);
		if (jump->target == jump->address || jump->target == jump->address + jump->size)
			jump->has_target = false;
	}
}

static void name_instructions(struct listing *listing, const struct analysis *analysis,
			      struct profile *decoded, uint32_t object)
{
	const struct object_facts *facts = object_facts_at(analysis->objects, object);
	size_t count = listing->instructions->len;
	g_autofree uint32_t *frames = g_new(uint32_t, 2 * count + 1);
	listing->target_offsets = g_new0(uint64_t, count + 1);
	for (size_t i = 0; i < count; i++) {
		const struct disassembled *instruction = listing_at(listing, i);
		struct frame frame = { instruction->offset, object, FRAME_EXACT };
		frames[i] = profile_add_frame(decoded, &frame);
		if (instruction->has_target &&
		    !object_facts_offset(facts, instruction->target, &frame.offset))
			frame.offset =
				instruction->target - instruction->address + instruction->offset;
		listing->target_offsets[i] = frame.offset;
		frames[count + i] =
			instruction->has_target ? profile_add_frame(decoded, &frame) : frames[i];
	}
	listing->names = g_new0(struct frame_name, 2 * count + 1);
	listing->target_names = listing->names + count;
	symbolize(decoded, frames, 2 * count, &analysis->options->symbolize, analysis->feedback,
		  listing->names);
}

void listing_init(struct listing *listing, const struct analysis *analysis, struct profile *decoded,
		  uint32_t object, GArray *ranges, enum assembly_syntax syntax,
		  GStringChunk *strings)
{
	*listing = (struct listing){ g_array_new(false, false, sizeof(struct disassembled)),
				     .problem = "" };
	prepare_ranges(ranges, object_facts_at(analysis->objects, object));

	g_autoptr(GError) error = NULL;
	struct object_code code = { 0 };
	if (object_read_code(analysis->profile, object, analysis->feedback, &code, &error) &&
	    disassemble(&code, ranges, syntax, listing->instructions, strings, analysis->feedback,
			&error)) {
		if (profile_object(analysis->profile, object)->kind == OBJECT_MODULE)
			drop_unrelocated_targets(listing->instructions);
		name_instructions(listing, analysis, decoded, object);
	} else {
		g_autofree char *problem = text_clean(error->message);
		listing->problem = g_string_chunk_insert(strings, problem);
		g_array_set_size(listing->instructions, 0);
	}
	g_bytes_unref(code.bytes);
}

void listing_clear(struct listing *listing)
{
	g_array_unref(listing->instructions);
	g_free(listing->names);
	g_free(listing->target_offsets);
}

uint32_t listing_search(const struct listing *listing, uint64_t offset)
{
	const struct disassembled *all = (const void *)listing->instructions->data;
	uint32_t next = sorted_find(all, listing->instructions->len, offset);
	return next - (next && all[next - 1].offset + all[next - 1].size > offset);
}
