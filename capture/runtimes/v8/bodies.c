#include "capture/runtimes/v8/bodies.h"

#include "base/hash.h"
#include "capture/runtimes/v8/owners.h"
#include "capture/shared/provider.h"

struct v8_bodies {
	struct v8_library library;
	struct v8_owners *owners;
	struct range_map *code;
	GHashTable *bytecode; // by its object
	size_t memory;	      // of all that has been added
};

static const struct range_item_type body_type = { g_rc_box_acquire, v8_body_unref };

struct v8_bodies *v8_bodies_new(struct v8_reader reader)
{
	struct v8_bodies *bodies = g_new(struct v8_bodies, 1);
	*bodies = (struct v8_bodies){
		.library = { reader, v8_scripts_new(), v8_heaps_new() },
		.owners = v8_owners_new(),
		.code = range_map_new(&body_type),
		.bytecode = g_hash_table_new_full(hash_int64, g_int64_equal, NULL, v8_body_unref),
	};
	return bodies;
}

void v8_bodies_free(struct v8_bodies *bodies)
{
	range_map_unref(bodies->code);
	g_hash_table_unref(bodies->bytecode);
	v8_owners_free(bodies->owners);
	g_hash_table_unref(bodies->library.scripts.table);
	g_hash_table_unref(bodies->library.heaps);
	g_free(bodies);
}

bool v8_bodies_are_full(const struct v8_bodies *bodies)
{
	return bodies->memory + bodies->library.scripts.memory >= LIMIT_V8_MEMORY ||
	       g_hash_table_size(bodies->library.heaps) >= LIMIT_V8_HEAPS;
}

/** Whether @body, which may be NULL, was in the heap at some time since the sample. */
static bool is_current(const struct v8_reader *reader, struct v8_body *body)
{
	if (!body)
		return false;
	v8_heap_follow(reader, body->heap);
	// What was read for an older sample may have been dead already, with its addresses on
	// offer.
	bool is_sure = reader->host->sample.time >= body->heap->stable_since;
	if (body->era != body->heap->era || (is_sure && !body->was_alive))
		return false;
	if (reader->host->sample.time <= body->checked_at)
		return true;
	// A thread that ends frees its heap with no collection, and the next gets its addresses.
	if (v8_body_is_in_place(reader, body) || process_memory_is_gone(reader->host->memory)) {
		body->checked_at = process_memory_since(reader->host->memory);
		return true;
	}
	v8_heap_doubt(reader, body->heap);
	return false;
}

/** Stamps a @body that was just read where @former, which may be NULL, had been. */
static void admit(struct v8_bodies *bodies, struct v8_body *body, const struct v8_body *former)
{
	const struct v8_reader *reader = &bodies->library.reader;
	// A collection that comes to light now may have run while the body was being read.
	body->era = body->heap->era;
	v8_heap_refresh(reader, body->heap);
	body->was_alive = reader->host->sample.time >= body->heap->stable_since;
	bool is_same = former && former->start == body->start && former->size == body->size &&
		       former->function.id == body->function.id &&
		       former->function.script == body->function.script;
	body->since = is_same ? former->since : provider_now(reader->host->provider);
	body->checked_at = reader->host->sample.now;
	bodies->memory += body->memory;
	if (body->function.script && body->function.script->is_module)
		v8_owners_add_script(bodies->owners, v8_script_of(reader, body->shared));
}

static bool is_what_was_sampled(const struct v8_reader *reader, const struct v8_body *body,
				const struct v8_slots *slots)
{
	uint64_t time = reader->host->sample.time;
	const struct v8_script *script = body->function.script;
	if (time >= body->heap->stable_since)
		return true;
	if (process_memory_is_gone(reader->host->memory))
		return !script || script->is_module;
	if (!script)
		return true;
	bool closure_agrees = v8_shared_of(reader, slots->closure) == body->shared;
	// Evaluated code comes and goes, and a successor that is made in the same way gets the same
	// addresses. A dead function may still point to them, too.
	if (!script->is_module)
		return (!body->bytecode && body->since <= time) ||
		       (closure_agrees && script->known_since <= time);
	// It was there both before and after.
	if (body->since <= time)
		return true;
	if (!body->heap->has_collected && reader->layout->heap_collections)
		return true;
	return (script->known_since <= time || !body->heap->has_collected) &&
	       (closure_agrees ||
		(body->code && body->bytecode && body->bytecode == slots->bytecode));
}

static uint64_t find_owner(struct v8_bodies *bodies, uint64_t bytecode, uint64_t closure,
			   const struct v8_body *former)
{
	const struct v8_reader *reader = &bodies->library.reader;
	if (v8_type(reader, bytecode) != reader->layout->is.bytecode_type)
		return 0;
	// A closure is often young, and then soon moved.
	uint64_t shared = v8_shared_of(reader, closure);
	if (v8_bytecode_of(reader, shared) == bytecode)
		return shared;
	if (former && former->function.script && former->function.script->is_module &&
	    v8_bytecode_of(reader, former->shared) == bytecode)
		return former->shared;
	return v8_owners_find(bodies->owners, reader, bytecode);
}

struct v8_body *v8_bodies_find_code(struct v8_bodies *bodies, uint64_t address,
				    const struct v8_slots *slots)
{
	const struct v8_reader *reader = &bodies->library.reader;
	const struct range *range = range_map_find(bodies->code, address);
	struct v8_body *body = range ? range->item : NULL, *former = body;
	if (!is_current(reader, body)) {
		process_memory_forget(reader->host->memory);
		uint64_t code = v8_code_at(reader, address);
		uint64_t bytecode = v8_code_bytecode(reader, code);
		uint64_t shared = find_owner(bodies, bytecode, slots->closure, former);
		body = code ? v8_body_read_code(&bodies->library, code, shared) : NULL;
		if (!body)
			return NULL;
		admit(bodies, body, former);
		bool is_kept = address - body->start < body->size;
		if (is_kept)
			range_map_add(&bodies->code, body->start, body->size, 0, body);
		v8_body_unref(body);
		if (!is_kept)
			return NULL;
	}
	return is_what_was_sampled(reader, body, slots) ? body : NULL;
}

struct v8_body *v8_bodies_find_bytecode(struct v8_bodies *bodies, const struct v8_slots *slots)
{
	const struct v8_reader *reader = &bodies->library.reader;
	struct v8_body *body = g_hash_table_lookup(bodies->bytecode, &slots->bytecode);
	if (!is_current(reader, body)) {
		const struct v8_body *former = body;
		process_memory_forget(reader->host->memory);
		uint64_t shared = find_owner(bodies, slots->bytecode, slots->closure, former);
		body = shared ? v8_body_read_bytecode(&bodies->library, slots->bytecode, shared)
			      : NULL;
		if (!body)
			return NULL;
		admit(bodies, body, former);
		g_hash_table_replace(bodies->bytecode, &body->start, body);
	}
	return is_what_was_sampled(reader, body, slots) ? body : NULL;
}
