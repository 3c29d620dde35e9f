#include "archive/symbols/object_contents.h"

#include "archive/model/blobs.h"
#include "archive/symbols/object_files.h"
#include "archive/symbols/resolve.h"
#include "base/error.h"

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
	const struct object_facts *facts = object_facts_at(all, object);
	if (!object_has_files(facts))
		return fail(error, ERROR_NOT_FOUND, "its file is not stored");
	struct resolve_request request = { profile, object, facts, .nr_threads = 1 };
	struct sandbox_job job = resolve_job(resolve_code, &request);
	g_autoptr(GBytes) reply = sandbox_run(&job, feedback, error);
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
