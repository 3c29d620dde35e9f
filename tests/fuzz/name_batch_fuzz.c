// What a sandbox that has been taken over might reply.
#include "archive/symbols/name_batch.h"
#include "base/cursor.h"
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
	// The answered offsets are among its words.
	struct cursor words = cursor_over(data, size);
	words.big_endian = G_BYTE_ORDER == G_BIG_ENDIAN;
	while (!cursor_at_end(&words))
		name_set_import(set, cursor_u64(&words), profile, object);
	return 0;
}
