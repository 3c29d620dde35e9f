#include "capture/runtimes/hotspot/nmethod.h"

#include "base/sorted.h"
#include "capture/runtimes/hotspot/spelling.h"

#define MAX_POINTS_SIZE (4 * MIB)
#define MAX_SCOPE_HEAD 15 // three numbers

struct code_point {
	uint64_t offset;
	uint32_t scope;
	struct java_site site; // without a place until it has been sampled
};

/** The first and the last in the JVM's list only stand guard, and have no scope. */
static bool read_points(struct jvm *jvm, struct code_blob *blob, uint64_t start, uint64_t end)
{
	const struct hotspot_layout *layout = &jvm->layout;
	blob->points = g_array_new(false, false, sizeof(struct code_point));
	uint64_t size = end - start;
	if (!size || size > MAX_POINTS_SIZE)
		return !size;
	g_autofree uint8_t *bytes = g_malloc(size);
	if (!process_memory_read(jvm->memory, start, bytes, size))
		return false;
	int32_t last = -1;
	for (uint64_t at = 0; size - at >= layout->sizeof_pc; at += layout->sizeof_pc) {
		int32_t offset, scope;
		memcpy(&offset, bytes + at + layout->pc_offset.at, sizeof(offset));
		memcpy(&scope, bytes + at + layout->pc_scope.at, sizeof(scope));
		if (at ? offset < last || offset < 0 : offset != -1)
			return false;
		last = offset;
		if (at && scope > 0)
			g_array_append_vals(blob->points, &(struct code_point){ offset, scope }, 1);
	}
	jvm->size += blob->points->len * sizeof(struct code_point);
	return true;
}

static uint64_t address_of(struct jvm *jvm, uint64_t start, struct hotspot_field offset)
{
	return start + hotspot_get(jvm->memory, start, offset);
}

/** Up to version 22, all of a method is in its blob. */
static bool read_inside(struct jvm *jvm, struct code_blob *blob)
{
	const struct hotspot_layout *layout = &jvm->layout;
	uint64_t start = blob->start;
	blob->entry = hotspot_get(jvm->memory, start, layout->verified_entry);
	blob->deopt_handlers[0] = hotspot_get(jvm->memory, start, layout->deopt_begin);
	blob->deopt_handlers[1] = hotspot_get(jvm->memory, start, layout->deopt_handle_begin);
	blob->scopes = hotspot_get(jvm->memory, start, layout->scopes_begin);
	blob->metadata = address_of(jvm, start, layout->metadata_offset);
	return read_points(jvm, blob, address_of(jvm, start, layout->pcs_offset),
			   address_of(jvm, start, layout->dependencies_offset));
}

/** Version 23 moved the scopes out, and 25 the list of the methods that they refer to. */
static bool read_outside(struct jvm *jvm, struct code_blob *blob)
{
	struct process_memory *memory = jvm->memory;
	const struct hotspot_layout *layout = &jvm->layout;
	uint64_t start = blob->start, data = hotspot_get(memory, start, layout->immutable_data);
	blob->entry = blob->code + hotspot_get(memory, start, layout->verified_offset);
	blob->deopt_handlers[0] = address_of(jvm, start, layout->deopt_offset);
	blob->deopt_handlers[1] = address_of(jvm, start, layout->deopt_handle_offset);
	blob->scopes = data + hotspot_get(memory, start, layout->scopes_offset);
	blob->metadata = layout->mutable_data.size
				 ? hotspot_get(memory, start, layout->mutable_data) +
					   hotspot_get(memory, start, layout->relocation_size)
				 : address_of(jvm, start, layout->data_offset) +
					   hotspot_get(memory, start, layout->metadata_offset);
	return read_points(jvm, blob, data + hotspot_get(memory, start, layout->pcs_offset),
			   blob->scopes);
}

bool nmethod_read(struct jvm *jvm, struct code_blob *blob)
{
	const struct hotspot_layout *layout = &jvm->layout;
	blob->compile_id = hotspot_get(jvm->memory, blob->start, layout->compile_id);
	blob->original_pc = hotspot_get(jvm->memory, blob->start, layout->original_pc);
	blob->trampolines = address_of(jvm, blob->start, layout->stubs_offset);
	blob->trampolines_end = address_of(jvm, blob->start, layout->handler_offset);
	struct java_method *method =
		java_method_at(jvm, hotspot_get(jvm->memory, blob->start, layout->method));
	if (method) {
		blob->key = method->key;
		blob->place = java_method_site(jvm, method, -1, 0).place;
	}
	return layout->immutable_data.size ? read_outside(jvm, blob) : read_inside(jvm, blob);
}

/** A scope begins with the offset of its caller's, its method, and its bytecode index plus one. */
static struct java_site read_site(struct jvm *jvm, const struct code_blob *blob, uint32_t scope,
				  unsigned depth)
{
	uint8_t head[MAX_SCOPE_HEAD];
	if (depth == LIMIT_HOTSPOT_INLINING ||
	    !process_memory_read(jvm->memory, blob->scopes + scope, head, sizeof(head)))
		return (struct java_site){ 0 };
	struct cursor in = cursor_over(head, sizeof(head));
	uint32_t caller = hotspot_read_number(&in, jvm->layout.version);
	uint64_t number = hotspot_read_number(&in, jvm->layout.version);
	int32_t index = (int32_t)(hotspot_read_number(&in, jvm->layout.version) - 1);
	if (cursor_failed(&in) || !number)
		return (struct java_site){ 0 };
	uint32_t outer = caller ? read_site(jvm, blob, caller, depth + 1).place : 0;
	struct java_method *method = java_method_at(
		jvm, process_memory_word(jvm->memory, blob->metadata + (number - 1) * WORD));
	if (!method || (caller ? !outer : method->key != blob->key))
		return (struct java_site){ 0 };
	return java_method_site(jvm, method, index, outer);
}

struct java_site nmethod_site(struct jvm *jvm, struct code_blob *blob, uint64_t pc, bool is_return,
			      bool *is_exact)
{
	struct code_point *points = (struct code_point *)blob->points->data;
	size_t count = blob->points->len,
	       at = sorted_find(points, count, pc - blob->code + !is_return);
	*is_exact = is_return && at < count && points[at].offset == pc - blob->code;
	if (at == count)
		return (struct java_site){ blob->place };
	// The scopes of code that has been freed may be another's by now.
	if (!points[at].site.place && sightings_watch(jvm) &&
	    !sighting_is_due(jvm, &blob->sighting) && blob->sighting.last == blob->sighting.checked)
		points[at].site = read_site(jvm, blob, points[at].scope, 0);
	return (struct java_site){ points[at].site.place,
				   *is_exact ? points[at].site.call_key : 0 };
}
