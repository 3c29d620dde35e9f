// What a sandbox that has been taken over might reply.
#include "archive/symbols/name_batch.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_autoptr(GBytes) bytes = g_bytes_new(data, size);
	g_autoptr(NameSet) set = name_set_new();
	if (!name_set_add(set, bytes))
		return 0;
	g_autoptr(Profile) profile = profile_new();
	uint32_t object = profile_add_object(profile, &(struct object){ OBJECT_FILE });
	name_set_describe(set, profile, object, true, NULL);
	g_autoptr(GArray) offsets = name_set_offsets(set);
	for (size_t i = 0; i < offsets->len; i++)
		name_set_import(set, g_array_index(offsets, uint64_t, i), profile, object);
	return 0;
}
