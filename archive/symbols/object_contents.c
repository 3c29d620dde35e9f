#include "archive/symbols/object_contents.h"

#include "archive/model/blobs.h"
#include "archive/symbols/name_batch.h"
#include "archive/symbols/object_files.h"
#include "archive/symbols/resolve.h"
#include "base/error.h"

static GBytes *ask(const struct profile *profile, uint32_t object, const struct object_facts *facts,
		   sandbox_fn run, struct feedback *feedback, GError **error)
{
	if (!object_has_files(facts))
		return fail_null(error, ERROR_NOT_FOUND, "its file is not stored");
	struct resolve_request request = { profile, object, facts, .nr_threads = 1 };
	struct sandbox_job job = resolve_job(run, &request);
	return sandbox_run(&job, feedback, error);
}

GArray *object_list_symbols(struct profile *profile, uint32_t object, struct feedback *feedback,
			    GError **error)
{
	g_autoptr(GArray) all = object_facts_gather(profile);
	const struct object_facts *facts = object_facts_at(all, object);
	g_autoptr(GBytes) reply = ask(profile, object, facts, resolve_symbols, feedback, error);
	g_autoptr(NameSet) set = name_set_new();
	if (!reply)
		return NULL;
	if (!name_set_add(set, reply))
		return fail_null(error, ERROR_INVALID, "the sandbox's result is malformed");
	name_set_describe(set, profile, object, !facts->segments->len, feedback);
	g_autoptr(GArray) offsets = name_set_offsets(set);
	GArray *symbols = g_array_new(false, false, sizeof(uint32_t));
	for (size_t i = 0; i < offsets->len; i++) {
		struct frame_name name =
			name_set_import(set, g_array_index(offsets, uint64_t, i), profile, object);
		if (name.symbol)
			g_array_append_val(symbols, name.symbol);
	}
	return symbols;
}

static bool is_sound(const struct code_place *place, const struct profile *profile)
{
	if (!place->blob || place->blob >= profile_len(profile, TABLE_BLOB))
		return false;
	uint64_t size = profile_blob(profile, place->blob)->size;
	return place->start <= size && place->size <= size - place->start;
}

bool object_read_code(const struct profile *profile, uint32_t object, struct feedback *feedback,
		      struct object_code *code, GError **error)
{
	g_autoptr(GArray) all = object_facts_gather(profile);
	g_autoptr(GBytes) reply =
		ask(profile, object, object_facts_at(all, object), resolve_code, feedback, error);
	if (!reply)
		return false;
	const struct code_place *place = g_bytes_get_data(reply, NULL);
	if (g_bytes_get_size(reply) != sizeof(*place) || !is_sound(place, profile))
		return fail(error, ERROR_INVALID, "its stored file is malformed");
	g_autoptr(GBytes) file = blob_read(profile, place->blob, error);
	if (!file)
		return false;
	*code = (struct object_code){ g_bytes_new_from_bytes(file, place->start, place->size),
				      place->first_offset, place->machine, place->is_64_bit,
				      place->big_endian };
	return true;
}
